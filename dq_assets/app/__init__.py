"""What the product does, each use written once. The command, the web app and Dagster all call these."""
