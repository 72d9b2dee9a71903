"""Alembic runs this with the connection that `database.py` hands it."""

from alembic import context

from dq_assets.ledger.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
