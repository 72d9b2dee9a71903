import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from dq_assets.demo.postgres import free_port, unprivileged
from dq_assets_tests.postgres.waiting import wait_until


@pytest.fixture
def background(db):
    with ThreadPoolExecutor() as pool:
        yield pool
        db.sql("SELECT pg_advisory_unlock_all()")


@pytest.fixture
def gate(db):
    """`gate()` holds a statement on the table `t` until the test calls this fixture's value."""
    db.fill("int", [None, 1])
    db.sql("""
        CREATE FUNCTION gate() RETURNS bool STABLE LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL';
        SELECT pg_advisory_lock(1)""")
    return lambda: db.sql("SELECT pg_advisory_unlock_all()")


@pytest.fixture
def pgbouncer(db, server):
    """Starts a real PgBouncer in front of the test's database, and returns its URL."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no pgbouncer on PATH.")

    def start(pool_size, mode="transaction"):
        port, config = free_port(), server.folder / f"{db.name}.ini"
        config.write_text(
            f"[databases]\n{db.name} = host=127.0.0.1 port={server.port} user=postgres password={server.password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            f"pool_mode = {mode}\ndefault_pool_size = {pool_size}\n"
        )
        process = stack.enter_context(subprocess.Popen([program, config], cwd=server.folder, **unprivileged()))
        stack.callback(process.kill)

        def is_listening():
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        wait_until(is_listening)
        return f"postgresql://postgres@127.0.0.1:{port}/{db.name}"

    with ExitStack() as stack:
        yield start
