"""Jira: a ticket for each serious incident."""
