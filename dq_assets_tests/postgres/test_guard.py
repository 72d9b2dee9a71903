import pytest
from hypothesis import given
from hypothesis import strategies as st

from dq_assets.model.errors import DqError
from dq_assets.postgres.quoting import literal
from dq_assets.postgres.tokens import tokenize
from dq_assets_tests.support import rule


@pytest.fixture
def table(db):
    db.sql("""
        CREATE TABLE t (id int, nextval int, tags jsonb); INSERT INTO t VALUES (1, 1, '{"a": 1}');
        CREATE FUNCTION mine() RETURNS bool LANGUAGE sql AS 'SELECT true'""")


@pytest.mark.parametrize(
    "condition",
    [
        "true; DELETE FROM t",
        "true) OR (true",
        "pg_sleep(0) IS NULL",
        'pg_catalog."pg_sleep"(0) IS NULL',
        "PG_SLEEP /* */ (0) IS NULL",
        "(1).pg_advisory_lock IS NULL",
        "nextval('s') > 0",
        "('s'::regclass).nextval > 0",
        'U&"pg\\005fsleep"(0) IS NULL',
        "query_to_xml('SELECT 1', true, true, '') IS NULL",
        "txid_current() > 0",
        "mine()",
        "E'a'\n'\\'' = '' OR pg_sleep(0) IS NULL --'",
        "'a' = 'b",
        "true /* /* */",
        "(" * 101 + "true" + ")" * 101,
        "EXISTS (SELECT FROM t FOR UPDATE)",
    ],
)
@pytest.mark.usefixtures("table")
def test_refused_as_an_expression_and_as_a_filter(db, condition):
    measured = db.measure(rule("t", "x", "expression", condition), rule("t", "id", "null", filter=condition))
    assert [each.status for each in measured] == ["error", "error"]


@pytest.mark.parametrize(
    "condition",
    [
        "t.nextval = 1 AND nextval = 1",
        "'pg_sleep(1); --' <> $x$it's; ($x$",
        "E'\\'' = '''' /* pg_sleep(1); /* nested */ */",
        "tags ? 'a' AND tags @> '{}' AND tags #>> '{a}' LIKE '%1%'",
        "random() < 2;",
        "WHERE id IN (SELECT id FROM t)",
    ],
)
@pytest.mark.usefixtures("table")
def test_allowed(db, condition):
    [measurement] = db.measure(rule("t", "x", "expression", condition))
    assert (measurement.status, measurement.checked_row_count) == ("pass", 1), measurement.message


@pytest.mark.usefixtures("table")
def test_under_a_superuser_free_sql_runs_as_a_reader(db):
    [measurement] = db.measure(rule("t", "x", "expression", "current_user = 'pg_read_all_data'"))
    assert measurement.status == "pass"


@given(st.text(st.characters(exclude_characters="\0")))
def test_any_quoted_value_is_one_token(value):
    assert [token.kind for token in tokenize(literal(value))] == ["string"]


@given(st.text("ab1 '\"$\\eU&-/*();.\n", max_size=12))
def test_any_text_gives_tokens_from_it_or_a_sentence(text):
    try:
        tokens = list(tokenize(text))
    except DqError:
        return
    assert all(token.text in text for token in tokens)
