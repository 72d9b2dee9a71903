"""Waits for what a scan does on the server."""

import time

OURS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'dq-assets%'"


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("The condition was never met.")


def wait_for(db, condition):
    wait_until(lambda: db.sql(f"SELECT pid {OURS} AND {condition}"))


def alter(db):
    """Raises if the scan keeps its lock. On the connection that holds the gate, a deadlock would end the wait."""
    with db.connect() as migration:
        migration.execute("SET lock_timeout = '30s'; ALTER TABLE t ADD COLUMN added int")
