import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dq_assets.ledger import schema
from dq_assets.ledger.database import Database
from dq_assets.model.errors import DqError
from dq_assets.settings import load_settings

HOLD = """
from dq_assets.ledger.database import Database
from dq_assets.settings import load_settings
with Database(load_settings()).lock("run"):
    print(flush=True)
    input()
"""


def test_the_migrations_build_the_schema_that_the_code_uses(either_ledger):
    with Database(load_settings()).transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_a_ledger_from_a_later_release_is_refused(either_ledger):
    with Database(load_settings()).transaction() as connection:
        connection.execute(sa.text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(DqError, match="newer release"):
        Database(load_settings())


def test_a_killed_process_lets_go_of_its_lock(either_ledger):
    database = Database(load_settings())
    with subprocess.Popen([sys.executable, "-c", HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert database.is_locked("run")
        holder.kill()
    with database.lock("run"):
        assert not database.is_locked("other")


def test_a_file_that_is_no_ledger_is_a_sentence_and_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("my notes, " * 100)
    with pytest.raises(DqError, match="not a database"):
        Database(load_settings(ledger_url="sqlite:///notes"))
    assert (tmp_path / "notes").read_text() == "my notes, " * 100
