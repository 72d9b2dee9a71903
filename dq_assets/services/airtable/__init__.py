"""Airtable: the log of incidents, the sources and the weekly rows."""
