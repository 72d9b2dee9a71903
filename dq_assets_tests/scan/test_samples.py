import pytest

from dq_assets_tests.support import rule


def test_counting_and_sampling_stores_no_failing_rows_on_the_server(db):
    db.fill("text", ["a"], table="parent")
    # The failing rows come to 100 MB, which is more than a statement may keep in memory.
    # OFFSET makes PostgreSQL compute them before they are counted.
    db.sql(f"""
        CREATE VIEW t AS SELECT id, repeat('x', 2500) || id AS v FROM generate_series(10000, 49999) id OFFSET 0;
        ALTER DATABASE {db.name} SET temp_file_limit = 0""")
    [found] = db.measure(rule("t", "v", "referential", "parent.v"))
    assert found.affected_row_count == 40_000, found.message
    assert [each.record_id for each in found.samples] == ["10000", "10001", "10002", "10003", "10004"]


@pytest.mark.parametrize("rows", [2, 5, 6, 7, 30])
def test_the_samples_are_the_first_failing_rows_however_many_fail(db, rows):
    db.fill("text", ["a"] * rows)
    [found] = db.measure(rule("t", "v", "duplicate"))
    assert found.affected_row_count == rows
    assert [int(each.record_id) for each in found.samples] == list(range(rows))[:5]
