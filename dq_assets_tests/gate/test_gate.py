"""`dq check --fail-on`, `--new` and the reports for CI."""

import json
from datetime import timedelta
from functools import partial
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dq_assets.model.wording import one_line
from dq_assets.reports.pull_request import code
from dq_assets_tests.gate.gating import check, gate
from dq_assets_tests.support import dq, rule


def test_it_fails_only_from_a_severity_and_never_passes_what_did_not_run(world):
    assert gate() == 0
    world.nulls(a=5)
    assert [gate("--fail-on", each) for each in ("low", "high", "Critical")] == [1, 1, 0]
    done = dq("check", "--fail-on", "critical")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Passed, with 1 issue not counted.")
    assert not json.loads(check("--fail-on", "critical", "--format", "json").stdout)["issues"][0]["is_counted"]
    world.db.write_rules(rule("t", "b", "null"), rule("t", "gone", "null", severity_weight=1))
    assert (gate("--fail-on", "critical"), gate("--rules", "missing.csv")) == (2, 2)
    assert "Incomplete" in check("--fail-on", "critical", "--format", "markdown").stdout


@pytest.mark.parametrize("held", ["open", "baseline", "accepted"])
def test_new_counts_only_what_the_ledger_does_not_hold_or_what_got_worse(either_ledger, world, held):
    world.nulls(a=10)
    assert (gate("--new"), "There is no ledger" in check("--new").stderr) == (1, True)
    world.run(baseline=held == "baseline")
    if held == "accepted":
        world.act(world.person().accept)
    assert (gate("--new"), gate()) == (0, int(held != "accepted"))
    world.nulls(b=1)
    assert (gate("--new"), gate("--new", "--fail-on", "critical")) == (1, 0)
    world.nulls(b=0)
    # Neither the count nor the share doubles, but the whole load is bad.
    world.db.sql("INSERT INTO t SELECT id, NULL, 1, 1 FROM generate_series(101, 108) AS id")
    assert gate("--new") == 1


def test_a_resolved_incident_and_a_mute_that_ran_out_excuse_nothing(world):
    world.run(a=10)
    world.act(partial(world.person().mute, world.timer.now() + timedelta(days=1)))
    assert gate("--new") == 1
    world.act(world.person().resolve)
    assert gate("--new") == 1


def test_another_column_is_news_although_as_many_have_changed(world):
    world.db.write_rules(rule("t", "", "schema"))
    world.run()
    world.db.sql("ALTER TABLE t DROP a")
    world.run()
    assert gate("--new") == 0
    world.db.sql("ALTER TABLE t ADD a int, DROP b")
    assert gate("--new") == 1


def test_a_known_empty_table_or_broken_rule_still_stops_the_build(world):
    world.db.sql("TRUNCATE t")
    world.run()
    assert gate("--new", "--fail-on", "critical") == 1
    world.db.sql("INSERT INTO t VALUES (1, 1, 1, 1); ALTER TABLE t DROP a")
    world.run()
    assert gate("--new") == 2


def test_an_unreadable_ledger_is_exit_2_and_that_of_another_database_excuses_nothing(world, server, tmp_path):
    world.run(a=10)
    with type(world.db)(server, f"{world.db.name}_ci", world.db.sheet) as other:
        other.sql(
            "CREATE TABLE t AS SELECT id, CASE WHEN id > 10 THEN 1 END a, 1 b, 1 c FROM generate_series(1, 100) id"
        )
        world.configure(DQ_DATABASE_URL=other.url)
        assert gate("--new") == 1
    (tmp_path / "broken.sqlite").write_text("This is not a database." * 100)
    world.configure(DQ_DATABASE_URL=world.db.url, DQ_LEDGER_URL=f"sqlite:///{tmp_path}/broken.sqlite")
    world.nulls(a=0)
    assert (gate(), gate("--new")) == (0, 2)


def test_junit_has_a_case_for_each_rule_and_only_a_pass_is_green(world):
    field = ']]><x a="\x01é">&'
    world.nulls(a=30, b=1)
    world.db.write_rules(*(rule("t", each, "null") for each in ("a", "b", "c", field)), rule("t", "", "schema"))
    root = ElementTree.fromstring(check("--fail-on", "critical", "--format", "junit").stdout_bytes)
    assert [(case.get("name"), case[0].tag) for case in root.iter("testcase")] == [
        ("a null (row 2)", "failure"),
        ("b null (row 3)", "skipped"),
        ("c null (row 4)", "system-out"),
        (']]><x a="\ufffdé">& null (row 5)', "error"),
        ("schema (row 6)", "skipped"),
    ]


@pytest.mark.parametrize("output", ["junit", "markdown"])
def test_values_leave_only_if_their_rule_shares_them(db, output):
    db.sql(
        "CREATE TABLE p AS SELECT 'secret-id' || n AS id, CASE WHEN n <= 100 THEN 'secret-kind' ELSE 'ok' END AS kind, "
        "CASE WHEN n <= 100 THEN 'secret-partner' ELSE 'p' || n % 3 END AS partner, 987654 AS amount, "
        "'secret@example.com' AS email FROM generate_series(1, 1000) AS n"
    )
    rules = [
        rule("p", "kind", "accepted_values", "ok"),
        rule("p", "rows", "sql", "SELECT kind FROM p WHERE kind <> 'ok'"),
        rule("p", "groups", "sql", "SELECT partner FROM p WHERE kind <> 'ok'", by="partner"),
        rule("p", "cast", "expression", "kind::int > 0"),
        rule("p", "total", "reconcile", "SELECT max(amount) FROM p vs SELECT min(amount) * 2 FROM p"),
        rule("p", "email", "pii"),
        rule("p", "email", "length", "0..3", share_values="yes"),
    ]
    db.write_rules(*rules)
    text = check("--format", output).stdout
    assert ("one value of `partner`" in text, "secret" in text, "987" in text) == (True, False, False)
    db.write_rules(rules[0] | {"share_values": "yes"})
    text = check("--format", output).stdout
    assert ("secret-kind" in text, "secret-partner" in text) == (True, False)


def test_markdown_keeps_text_text_and_fits_in_a_comment(world):
    world.db.write_rules(*(rule("t", f"`` <b>[x](y) @ana |\n# {n} " + "x" * 500, "null") for n in range(80)))
    text = check("--format", "markdown").stdout
    inline = [child for token in MarkdownIt().parse(text) for child in token.children or ()]
    assert {each.type for each in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not any("@ana" in each.content for each in inline if each.type == "text")
    assert (len(text) < 65_536, text.endswith(" more.\n")) == (True, True)


@given(st.text("`\\ \n*<>a|", min_size=1).filter(str.strip))
def test_a_code_span_holds_any_text(text):
    [span] = MarkdownIt().parseInline(code(text))[0].children
    assert (span.type, span.content) == ("code_inline", one_line(text))
