"""Times `referential` and `reconcile` between two databases, and gives the peak memory of `dq check`.

Usage: python benchmarks/across_databases.py [KEYS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg

from dq_assets.demo.postgres import private_postgres

RULES = {
    "referential": "crm:accounts.id",
    "reconcile": "SELECT id, cents FROM accounts vs crm: SELECT id, cents FROM accounts",
}
# The copy has 1,000 keys that its source lacks, lacks 1,000, and has 500 wrong figures.
TABLES = {
    "source": "SELECT id, id % 9973 AS cents FROM generate_series(1, {keys}) AS id",
    "copy": "SELECT id, id % 9973 + (id <= 1500)::int AS cents FROM generate_series(1001, {keys} + 1000) AS id",
}


def main(keys: int) -> None:
    with private_postgres() as server, tempfile.TemporaryDirectory() as folder:
        urls = {name: server.create_database(f"the_{name}") for name in TABLES}
        for name, rows in TABLES.items():
            with psycopg.connect(urls[name], autocommit=True) as connection:
                connection.execute(f"CREATE UNLOGGED TABLE accounts AS {rows.format(keys=keys)}; ANALYZE")
        sheet = Path(folder, "rules.csv")
        own = {"DQ_DATABASE_URL": urls["copy"], "DQ_DATABASE_URL_CRM": urls["source"], "DQ_HOME": folder}
        for rule_type, constraint in RULES.items():
            sheet.write_text(f'source_table,field_name,rule_type,constraint\naccounts,id,{rule_type},"{constraint}"\n')
            command = [str(Path(sys.executable).with_name("dq")), "check", "--rules", str(sheet), "--format", "json"]
            started = time.monotonic()
            with subprocess.Popen(command, env=os.environ | own, stdout=subprocess.PIPE) as process:
                assert process.stdout
                [result] = json.load(process.stdout)["results"]
                usage = os.wait4(process.pid, 0)[2]
            print(
                f"{rule_type}: {time.monotonic() - started:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, "
                f"{usage.ru_maxrss // 1024} MB. {result['message']}",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
