"""Alembic's revisions of the ledger, in `versions/`, and the frozen code that they use."""
