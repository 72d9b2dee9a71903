"""What the product stores: typed tables, their queries and their migrations."""
