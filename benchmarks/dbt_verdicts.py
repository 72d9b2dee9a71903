"""Compares dbt's verdict on each test of a built project with that of its converted rule, and times both.

    dbt_verdicts.py DBT PROJECT [--damage]     (DQ_DATABASE_URL names the database that the project was built in)

With --damage it first spoils rows of the tested tables for good, so use a database that you can throw away.
"""

import argparse
import csv
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psycopg

RUNS = 3


def damage(manifest):
    """Spoils one row for about a third of the tests. A view is spoiled through the seeds that it reads."""
    dice = random.Random(1)
    with psycopg.connect(os.environ["DQ_DATABASE_URL"], autocommit=True) as connection:
        for _, test in sorted(manifest["nodes"].items()):
            model = manifest["nodes"].get(test.get("attached_node"))
            if not model or not model["relation_name"] or dice.random() > 1 / 3:
                continue
            table, column = model["relation_name"], test["column_name"]
            one_row = f"WHERE ctid = (SELECT min(ctid) FROM {table})"
            if "unique" in test["name"] or not column:
                statement = f"INSERT INTO {table} SELECT * FROM {table} {one_row}"
            else:
                value = "NULL" if "null" in test["name"] else "'987654'"
                statement = f"UPDATE {table} SET {column} = {value} {one_row}"
            with suppress(psycopg.Error):
                connection.execute(statement)
        for _, seed in sorted(manifest["nodes"].items()):
            if seed["resource_type"] == "seed" and dice.random() < 1 / 2:
                table = seed["relation_name"]
                connection.execute(f"INSERT INTO {table} SELECT * FROM {table} LIMIT 1")
                connection.execute(f"INSERT INTO {table} DEFAULT VALUES")


def timed(*command, folder=None):
    seconds = []
    for _ in range(RUNS):
        started = time.monotonic()
        done = subprocess.run(command, cwd=folder, env=os.environ | {"DO_NOT_TRACK": "1"}, capture_output=True)
        seconds.append(time.monotonic() - started)
    print(f"{Path(command[0]).name} {command[1]}: median {statistics.median(seconds):.1f} s of {RUNS} runs")
    return done.stdout


def our_verdicts(manifest_path):
    with tempfile.TemporaryDirectory() as folder:
        sheet = Path(folder, "rules.csv")
        subprocess.run(["dq", "convert", "dbt", manifest_path, "--output", sheet], check=True)
        rows = [row for row in csv.DictReader(sheet.open(encoding="utf-8-sig")) if row["active"] == "yes"]
        results = json.loads(timed("dq", "check", "--rules", sheet, "--format", "json"))["results"]
    print("Rule types:", dict(Counter(row["rule_type"] for row in rows)))
    verdicts = {}
    for row, result in zip(rows, results, strict=True):
        name = row["notes"].removeprefix("dbt test ").partition(". Level")[0]
        status = "warn" if result["status"] == "fail" and not row["min_severity"] else result["status"]
        if status != "pass" or name not in verdicts:
            verdicts[name] = status
    return verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dbt")
    parser.add_argument("project", type=Path)
    parser.add_argument("--damage", action="store_true")
    options = parser.parse_args()
    manifest_path = options.project / "target/manifest.json"
    if options.damage:
        damage(json.loads(manifest_path.read_text()))
    timed(options.dbt, "test", "--no-version-check", folder=options.project)
    nodes = json.loads(manifest_path.read_text())["nodes"]
    results = json.loads((options.project / "target/run_results.json").read_text())["results"]
    theirs = {nodes[each["unique_id"]]["name"]: each["status"] for each in results if each["unique_id"] in nodes}
    ours = our_verdicts(manifest_path)
    pairs = {name: (status, ours.get(name, "not converted")) for name, status in theirs.items()}
    for (their, our), count in sorted(Counter(pairs.values()).items()):
        print(
            f"dbt {their}, dq {our}: {count}", *(name for name in pairs if their != our and pairs[name] == (their, our))
        )


if __name__ == "__main__":
    main()
