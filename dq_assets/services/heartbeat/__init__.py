"""The heartbeat URL, which tells something outside that checks still run."""
