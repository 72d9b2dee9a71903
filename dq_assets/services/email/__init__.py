"""Email: a message for each change of status."""
