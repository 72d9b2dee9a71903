"""Webhooks: a signed call for each change of status."""
