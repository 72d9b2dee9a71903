"""Row rules with `by`: the threshold holds for each group, and the rule makes one incident."""

import random
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import pairwise

import pytest

from dq_assets.model import Source
from dq_assets.scan.groups import MOST_GROUPS
from dq_assets_tests.support import rule

SENDERS = """
CREATE TABLE m AS SELECT id, CASE WHEN id <= 20 THEN 'tiny' ELSE 'big ' || id % 3 END AS sender,
    CASE WHEN id > 20 AND id % 500 <> 0 THEN 1 END AS v FROM generate_series(1, 6000) id"""


def broken_in(kind, rows):
    """The ids that break a rule, among the rows of one group."""
    filled = [(at, key, value) for at, key, value in rows if value is not None]
    if kind == "null":
        return {at for at, _, value in rows if value is None}
    if kind == "out_of_range":
        return {at for at, _, value in filled if value > 25}
    if kind == "duplicate":
        return {at for at, _, value in filled if sum(value == other for *_, other in filled) > 1}
    if kind == "increasing":
        return {row[0] for before, row in pairwise(filled) if row[2] < before[2]}
    votes = Counter((key, value) for _, key, value in filled)
    winners = dict(sorted(votes, key=lambda each: (votes[each], -each[1])))
    return {at for at, key, value in filled if winners[key] != value}


@pytest.mark.parametrize(("seed", "table"), [(1, "t"), (2, "t"), (3, "shown")])
def test_groups_agree_with_plain_python(db, seed, table):
    chance = random.Random(seed)
    labels = [None, "1", "1.0", "2", "3.50", "3.5", *map(str, range(4, 12))]
    rows = [
        (at, chance.choice(labels), chance.choice(["a", None]), chance.randrange(4), chance.choice([None, *range(30)]))
        for at in range(300)
    ]
    db.sql("CREATE TABLE t (id int, g numeric, h text, k int, v int); CREATE VIEW shown AS TABLE t")
    db.connection.cursor().executemany("INSERT INTO t VALUES (%s, %s, %s, %s, %s)", rows)
    groups = defaultdict(list)
    for at, g, h, *rest in rows:
        groups[g and Decimal(g), h].append((at, *rest))
    kinds = {"null": "", "out_of_range": "..25", "duplicate": "", "increasing": "id", "consistent": "k"}
    cases = [(kind, threshold) for kind in kinds for threshold in ("", "2", "30%")]
    rules = [rule(table, "v", kind, kinds[kind], threshold=threshold, by="g, h") for kind, threshold in cases]
    for (kind, threshold), result in zip(cases, db.measure(*rules), strict=True):
        every, failing = set(), []
        for own in groups.values():
            broken, checked = broken_in(kind, own), sum(kind == "null" or row[2] is not None for row in own)
            every |= broken
            if 10 * len(broken) > {"": 0, "2": 20, "30%": 3 * checked}[threshold]:
                failing.append(broken)
        assert result.status == ("fail" if failing else "pass"), result.message
        assert (result.affected_row_count, len(result.failing_groups)) == (len(every), len(failing))
        assert {at for (at,) in db.sql(f"SELECT id FROM ({result.failing_rows_sql}) failing")} == every
        assert {int(each.record_id) for each in result.samples} <= set().union(*failing)
        assert len(result.samples) == min(5, sum(map(len, failing)))


def test_one_small_sender_is_not_lost_among_large_ones(db):
    db.sql(SENDERS)
    whole, private, shared = db.measure(
        rule("m", "v", "null", threshold="2%"),
        rule("m", "v", "null", threshold="2%", by="sender"),
        rule("m", "v", "null", threshold="2%", by="sender", share_values="yes"),
    )
    assert whole.status == "pass"
    assert private.message == (
        "32 of 6,000 rows (0.53%) break the rule: v must not be NULL, for each sender. "
        "1 of 4 groups by sender fails. The worst: 20 of 20 rows (100%)."
    )
    assert '"tiny": 20 of 20 rows' in shared.message
    assert [each.field_value for each in private.samples] == ["tiny"] * 5


def test_a_personal_group_is_never_named(db):
    db.sql(SENDERS)
    db.sql("UPDATE m SET v = 0 WHERE v IS NULL")
    *results, _ = db.measure(
        rule("m", "v", "out_of_range", "1..", by="sender", share_values="yes"),
        rule("m", "v", "duplicate", by="sender", share_values="yes"),
        rule("m", "sender", "pii"),
    )
    for each in results:
        assert each.status == "fail"
        assert not any(label in f"{each.message} {each.samples} {each.causes}" for label in ("tiny", "big"))


def test_groups_are_of_the_latest_rows_under_a_row_limit(db):
    db.sql(SENDERS)
    [result] = db.measure(rule("m", "v", "null", by="sender"), sources=[Source("m", row_limit=400)])
    assert "1 of 3 groups" in result.message
    assert [(each.record_id, each.field_value) for each in result.samples] == [("6000", "big 0")]


def test_many_groups_work_and_too_many_are_an_error(db):
    db.sql(f"CREATE TABLE t AS SELECT id, id % 10000 g, nullif(id % 2, 0) v FROM generate_series(0, {MOST_GROUPS}) id")
    many, too_many, mistyped = db.measure(*(rule("t", "v", "null", by=by) for by in ("g", "id", "idd")))
    assert len(many.failing_groups) == 5000
    assert "(by): id makes more than 20,000 groups" in too_many.message
    assert '(by): t has no column "idd". Did you mean "id"?' in mistyped.message


def test_accepted_rows_do_not_count_in_their_group(world):
    world.db.sql(SENDERS)
    world.db.write_rules(rule("m", "v", "null", threshold="2%", by="sender"))
    world.run()
    world.act(world.person().accept, "v")
    world.run()
    [result] = world.scored.scan.measurements
    assert (result.status, result.accepted_row_count) == ("pass", 32)
    world.db.sql("UPDATE m SET v = NULL, sender = 'new' WHERE id = 21")
    world.run()
    [result] = world.scored.scan.measurements
    assert "1 of 5 groups by sender fails. The worst: 1 of 1 row" in result.message


@pytest.mark.parametrize(("threshold", "status"), [("10%", "fail"), ("150", "pass"), ("50", "fail")])
def test_a_bad_load_holds_unless_every_group_is_within_a_count(world, threshold, status):
    world.db.sql(SENDERS)
    world.db.write_rules(rule("m", "v", "null", threshold=threshold, by="sender", filter="id > 20"))
    world.run()
    world.db.sql("INSERT INTO m SELECT id, 'big ' || id % 3 FROM generate_series(6001, 6300) id")
    world.run()
    [result] = world.scored.scan.measurements
    assert result.status == status
    assert result.message.startswith("300 of the 300 rows loaded") == (status == "fail")


@pytest.mark.parametrize("field", ["v.a[]", "v.a[0]", "(v->'a'->0)::int"])
def test_a_field_is_accepted_until_what_fails_changes(world, field):
    def affected_after(document):
        world.db.sql("UPDATE m SET v = %s WHERE id = 0", [document])
        world.run()
        return world.scored.scan.measurements[0].affected_row_count

    world.db.fill("jsonb", ['{"a": [1]}'] * 50, table="m")
    world.db.write_rules(rule("m", field, "out_of_range", "0..9"))
    assert affected_after('{"a": [20]}') == 1
    world.act(world.person().accept, field)
    assert affected_after('{"a": [20, 1], "b": 1}') == 0
    assert affected_after('{"a": [30]}') == 1


def test_the_worst_group_is_scored_by_what_its_rows_prove(db):
    db.sql(SENDERS)
    by_sender = rule("m", "v", "null", threshold="2%", by="sender")
    [issue] = db.check(by_sender).issues
    assert issue.severity == "Critical"
    assert issue.score_reason.startswith("in the worst group")
    db.sql("DELETE FROM m WHERE id < 20")
    assert [issue.severity for issue in db.check(by_sender).issues] == ["Low"]


def test_a_path_makes_groups_and_figures(db):
    db.fill("jsonb", ['{"from": "a", "n": 1}', '{"from": "b", "n": 1}', '{"from": "b", "n": 1}', '{"n": "x"}'])
    shared = {"by": "v.from", "share_values": "yes"}
    rules = [rule("t", "v.n", "duplicate", **shared), rule("t", "", "row_count", "..1", **shared)]
    *grouped, metric = db.measure(*rules, rule("t", "", "metric", "sum(v.n) in 3..3"))
    assert all('1 of 3 groups by v.from fails. "b"' in each.message for each in grouped)
    assert metric.status == "pass"
    *grouped, _ = db.measure(*rules, rule("t", "v.email", "pii"))
    assert all("The worst" in each.message for each in grouped)
