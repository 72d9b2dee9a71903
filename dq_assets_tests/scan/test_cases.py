"""Cases that other tools got wrong. In `cases.json`, `after` is the public report that prompted each."""

import json
from pathlib import Path

import pytest

from dq_assets.model.records import result_record

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case_gives_its_stated_answer(db, case):
    db.sql(case["sql"])
    rows = [{name: value for name, value in each.items() if name != "expect"} for each in case["rules"]]
    results = map(result_record, db.measure(*rows, as_of=case.get("as_of"), timezone=case.get("timezone")))
    for result, each in zip(results, case["rules"], strict=True):
        assert {name: result[name] for name in each["expect"]} == each["expect"], result["message"]
