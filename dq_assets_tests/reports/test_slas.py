from datetime import date

import pytest

from dq_assets.app.rechecks import recheck
from dq_assets.reports.sla_rates import read_slas
from dq_assets.reports.slas import add_to_slas
from dq_assets_tests.rules.monitor import Monitor
from dq_assets_tests.support import rule


@pytest.fixture
def monitor(db):
    db.sql("""CREATE TABLE t (id int, at timestamptz, parent int); CREATE TABLE p AS SELECT 1 AS id;
              INSERT INTO t VALUES (1, '2026-03-10 04:01Z', 1), (2, NULL, 1), (3, NULL, 1), (3, NULL, 1)""")
    db.write_rules(
        rule("t", "at", "freshness", "3h"),
        rule("t", "at", "null", threshold="80%"),
        rule("t", "id", "duplicate"),
        rule("t", "parent", "referential", "p.id"),
        rule("p", "id", "null"),
    )
    with Monitor() as monitor:
        yield monitor


def graded(monitor, *tables, **options):
    monitor.scan(*tables, **options)
    return today(monitor)


def today(monitor):
    return read_slas(monitor.ledger, monitor.now().date()).set_index("source_table").to_dict("index")


def test_a_row_has_each_dimension_with_its_rate(monitor):
    assert read_slas(monitor.ledger, date(2026, 1, 1)).empty
    assert graded(monitor)["t"] == {
        "check_date": date(2026, 3, 10),
        "overall_status": "FAIL",
        "freshness_status": "PASS",
        "completeness_status": "PASS",
        "uniqueness_status": "FAIL",
        "validity_status": "NOT COVERED",
        "consistency_status": "PASS",
        "volume_status": "NOT COVERED",
        "row_count": 4,
        "hours_since_load": 2,
        "completeness_rate": 0.25,
        "duplicate_rate": 0.5,
        "validity_rate": None,
        "consistency_rate": 1,
        "volume_change": None,
        "availability": 1,
        "pass_rate": 0,
    }


def test_a_partial_or_older_scan_erases_nothing(db, monitor):
    old = monitor.scan()
    before = graded(monitor)["t"]
    db.sql("UPDATE p SET id = 2")
    after = graded(monitor, "p", with_referrers=True)["t"]
    assert after == before | {"consistency_status": "FAIL", "consistency_rate": 0}
    add_to_slas(monitor, old)
    assert today(monitor)["t"] == after
    assert len(read_slas(monitor.ledger, date(2026, 1, 1))) == 2


def test_a_fix_counts_the_same_day_but_late_data_was_still_late(db, monitor):
    graded(monitor, hours=2)
    db.sql("DELETE FROM t WHERE id = 3; UPDATE t SET at = '2026-03-10 08:00Z'")
    row = graded(monitor)["t"]
    assert (row["uniqueness_status"], row["freshness_status"], row["overall_status"]) == ("PASS", "FAIL", "FAIL")


def test_a_table_that_is_empty_missing_or_unchecked_fails_and_is_unavailable(db, monitor):
    graded(monitor)
    for statement in ("DELETE FROM p", "DROP TABLE p"):
        db.sql(statement)
        graded(monitor, days=1)
    db.write_rules()
    graded(monitor, days=1)
    rows = read_slas(monitor.ledger, date(2026, 1, 1)).query("source_table == 'p'")
    assert list(rows["overall_status"]) == ["PASS", "FAIL", "FAIL", "FAIL"]
    assert list(rows["completeness_status"])[:3] == ["PASS", "NOT JUDGED", "ERROR"]
    assert list(rows["availability"]) == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4])


def test_a_deadline_missed_after_the_mornings_run_fails_the_day(monitor):
    assert graded(monitor)["t"]["freshness_status"] == "PASS"
    monitor.timer.advance(hours=2)
    recheck(monitor)
    assert list(read_slas(monitor.ledger, date(2026, 1, 1))["freshness_status"]) == ["NOT COVERED", "FAIL"]
