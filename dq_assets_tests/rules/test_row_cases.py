"""Cases of row rules that other tools got wrong. In `cases.json`, `after` is the public report that prompted each."""

import json
from pathlib import Path

import pytest

from dq_assets_tests.scan import test_cases

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case_gives_its_stated_answer(db, case):
    test_cases.test_case_gives_its_stated_answer(db, case)
