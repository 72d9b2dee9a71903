"""Runs a converted sheet. A test's name in files/ begins with the verdict that its own tool gave on shop.sql."""

import csv
import io
import re
from pathlib import Path

from dq_assets.suggest.sheet import as_csv

FILES = Path(__file__).with_name("files")


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def verdicts(db, text):
    """Each test's verdict, by the start of its notes. An error's message takes the place of a verdict."""
    db.sheet.write_text(text, encoding="utf-8")
    found = {}
    for each in db.measure():
        name, level = re.fullmatch(r"(.*)\. Level: (\w+)\.", each.rule.notes).groups()
        if each.status == "pass":
            found.setdefault(name, "pass")
        elif found.get(name) != "fail":
            found[name] = {"warning": "warn", "error": "fail"}[level] if each.status == "fail" else each.message
    return found


def as_named(found):
    return {name: name.split()[2][:4] for name in found}


def sheet_of(tests):
    return as_csv(row for test in tests for row in test.rows)
