"""Brings each outside service into line with the ledger."""
