"""Paths and expressions give the same counts and samples by the fast paths as by their plain SQL."""

from dq_assets_tests.scan.test_fast_paths import assert_agrees, no_falling_back  # noqa: F401
from dq_assets_tests.support import rule

TABLES = """
CREATE TABLE t WITH (fillfactor = 25) AS SELECT id, 'K' || id % 580 AS kind, jsonb_build_object(
    'n', CASE WHEN id % 7 = 0 THEN id % 400 + 0.0 ELSE id END, 'kind', 'k' || id % 40, 'tags', ARRAY[id, id % 9],
    'email', CASE WHEN id % 50 <> 0 THEN id || CASE WHEN id % 31 = 0 THEN '' ELSE '@x.org' END END) AS v,
    (date '2026-01-01' + id)::text || CASE WHEN id % 41 = 0 THEN '0' ELSE '' END AS day
FROM generate_series(1, 600) id;
CREATE TABLE parent AS SELECT id, 'k' || id AS kind FROM generate_series(3, 550) id"""


def test_keys(db, probes):
    db.sql(TABLES)
    results = assert_agrees(
        db,
        rule("t", "v.n", "duplicate"),
        rule("t", "lower(kind)", "duplicate"),
        rule("t", "id / 2", "duplicate"),
        rule("t", "lower(kind)", "referential", "parent.kind"),
        rule("t", "v.kind", "referential", "parent.kind"),
        rule("t", "id + 1", "referential", "parent.id"),
        rule("t", "v.tags[]", "referential", "parent.id"),
        rule("t", "v.tags[]", "out_of_range", "1.."),
    )
    assert all(each.affected_row_count for each in results)
    assert (probes["Repeats"], probes["Orphans"]) == (3, 2)


def test_a_key_within_groups(db, probes):
    db.sql(f"{TABLES}; ALTER TABLE t ADD g int; UPDATE t SET g = nullif(id % 4, 0), kind = nullif(kind, 'K1')")
    [result] = db.measure(rule("t", "kind", "duplicate", by="g"))
    assert (result.affected_row_count, probes["Repeats"]) == (38, 1)


def test_a_layout(db, probes):
    db.sql(TABLES)
    [result] = assert_agrees(db, rule("t", "day", "format", "YYYY-MM-DD"))
    assert (result.affected_row_count, probes["LineBatch"]) == (14, 1)


def test_text(db, probes):
    db.sql(TABLES)
    results = assert_agrees(
        db,
        rule("t", "v.email", "format", "email"),
        rule("t", "v.email", "blank", filter="id > 60"),
        rule("t", "lower(day)", "format", "YYYY-MM-DD", filter="id > 60"),
        rule("t", "lower(kind)", "format", "^(lower(kind))|k..?$|k[1-4]..$|k5[0-5].$"),
        rule("t", "v.kind", "blank", "k7"),
    )
    assert all(each.affected_row_count for each in results)
    assert (probes["LineBatch"], probes["Tally"]) == (4, 1)
