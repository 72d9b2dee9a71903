"""Each kind of fault is planted in a clean table. The suggested sheet must flag those rows and no others."""

import pytest

from dq_assets.suggest import profile
from dq_assets.suggest.sheet import as_csv
from dq_assets_tests.suggest.tables import DICE, constraints, suggested

WORD = "initcap(translate(left(md5(({})::text), 8), '0123456789', 'ghiklmnopr'))"


@pytest.fixture
def db(db):
    db.sql(DICE)
    return db


def make(db, columns, rows=1200):
    db.sql(f"CREATE TABLE t AS SELECT i AS id, {columns} FROM generate_series(1, {rows}) i")


def spoil(db, change, where):
    return {row for (row,) in db.sql(f"UPDATE t SET {change} WHERE {where} RETURNING id")}


def flagged(db):
    db.sheet.write_text(as_csv(suggested()))
    failing = [each for each in db.measure() if each.affected_row_count]
    return {row for each in failing for (row,) in db.sql(f"SELECT id FROM ({each.failing_rows_sql}) failing")}


@pytest.mark.parametrize("per_mille", [150, 300, 600])
@pytest.mark.parametrize(
    "wrong",
    [WORD.format("dice(id, 3) % 40"), "overlay(town PLACING 'x' FROM 1 + dice(id, 3) % 3)"],
    ids=["other", "typo"],
)
def test_a_column_that_should_agree_in_groups_though_much_of_it_is_wrong(db, per_mille, wrong):
    make(db, f"dice(i, 1) % 40 AS shop_id, {WORD.format('dice(i, 1) % 40')} AS town", rows=2000)
    spoiled = spoil(db, f"town = {wrong}", f"dice(id, 2) < {per_mille} AND town <> {wrong}")
    # In a group or two, a wrong value may tie with the right one.
    assert len(flagged(db) ^ spoiled) <= 0.05 * len(spoiled)


@pytest.mark.parametrize(("third", "is_found"), [("source", True), ("week", False)])
def test_a_second_value_is_wrong_only_where_sources_report_on_the_same_thing(db, third, is_found):
    def report(salt):
        return WORD.format(f"i / 20 || '/{salt}/' || (dice(i, {salt}) < 250)")

    make(db, f"'S' || i / 20 AS ship_code, 'n' || i % 20 AS {third}, {report(1)} AS berth, {report(2)} AS pilot")
    minority = {row for (row,) in db.sql("SELECT id FROM t WHERE dice(id, 1) < 250 OR dice(id, 2) < 250")}
    found = flagged(db)
    assert len(found & minority) >= 0.9 * len(found | minority) if is_found else not found


def test_a_mere_preference_is_no_dependency(db):
    usual = "CASE WHEN dice(i, 2) < 650 THEN 0 ELSE 1 + dice(i, 3) % 2 END"
    make(db, f"dice(i, 1) % 40 AS product_id, 5 + dice(i, 1) % 40 * 3 + {usual} AS price")
    assert flagged(db) == set()


def test_a_usual_quantity_is_no_dependency(db):
    make(
        db,
        "dice(i, 1) % 40 AS product_id, 1 + CASE WHEN dice(i, 2) < 500 THEN dice(i, 1) ELSE dice(i, 3) END % 8 AS qty",
    )
    assert flagged(db) == set()


def test_a_field_that_whole_groups_lack_is_optional(db):
    make(db, f"i / 6 AS order_no, CASE WHEN i / 6 % 5 > 0 THEN {WORD.format('i / 6')} ELSE '' END AS buyer")
    assert flagged(db) == set()


@pytest.mark.parametrize("nothing", ["''", "' '", "NULL"])
def test_blanks_in_a_mostly_filled_column(db, nothing):
    make(db, f"{WORD.format('i')} AS title")
    assert spoil(db, f"title = {nothing}", "dice(id, 1) < 200") == flagged(db)


def test_a_gap_that_its_group_can_fill_is_a_fault_however_common(db):
    make(db, "i % 40 AS shop_id, i % 40 * 7 AS seats")
    assert spoil(db, "seats = NULL", "dice(id, 1) < 450") == flagged(db)


def test_a_field_is_required_only_under_the_statuses_that_have_it(db):
    make(db, "(ARRAY['open', 'paid', 'sent'])[1 + dice(i, 1) % 3] AS status, dice(i, 2) AS fee, dice(i, 3) AS postage")
    db.sql("UPDATE t SET fee = NULL WHERE status = 'open'; UPDATE t SET postage = NULL WHERE status <> 'sent'")
    assert spoil(db, "fee = NULL", "status = 'sent' AND id % 100 = 0") == flagged(db) != set()


def test_a_feed_that_lacks_a_field_is_not_excused(db):
    make(db, f"'feed ' || chr(97 + i % 5) AS source, {WORD.format('i')} AS title")
    assert spoil(db, "title = ''", "source = 'feed b'") == flagged(db)


@pytest.mark.parametrize(("per_mille", "nothing"), [(40, "NULL"), (500, "NULL"), (300, "''")])
def test_columns_that_are_left_out_together(db, per_mille, nothing):
    make(db, f"dice(i, 1) AS x, dice(i, 2) AS y, {WORD.format('i')} AS place")
    spoil(db, f"x = NULL, y = NULL, place = {nothing}", f"dice(id, 3) < {per_mille}")
    assert spoil(db, "y = NULL", "x IS NOT NULL AND id % 150 = 0") == flagged(db) != set()


@pytest.mark.parametrize(
    ("text", "encoding"), [("é", "LATIN1"), ("’", "WIN1252"), ("Жук", "WIN1252"), ("東", "LATIN1")]
)
def test_text_decoded_with_the_wrong_character_set(db, text, encoding):
    right = "(ARRAY['São Paulo', 'SÃO JOÃO', 'Âge d’or', 'Île-de-Ré', '«Ñandú»', 'Straße 5°', 'Москва'])[1 + i % 7]"
    make(db, f"{right} || ' ' || {WORD.format('i')} AS title")
    assert constraints(suggested(), "format") == {}
    garbled = f"convert_from(convert_to('{text}', 'UTF8'), '{encoding}')"
    assert spoil(db, f"title = {garbled} || title", "id % 300 = 0") == flagged(db)


def test_damage_is_never_listed_as_a_value_or_taken_for_a_code(db):
    part = "(ARRAY['Abc', 'Xyz', 'Klm'])[1 + i % 3] || '-' || 10 + i % 89"
    make(db, f"(ARRAY['Café', 'Bar'])[1 + i % 2] AS kind, {part} AS part")
    assert spoil(db, "kind = 'CafÃ©'", "id % 16 = 0") | spoil(db, "part = 'Sep-19'", "id % 33 = 0") == flagged(db)


def test_values_that_a_spreadsheet_rewrote(db):
    make(db, f"CASE WHEN i % 3 = 0 THEN i % 40 || '-' || i % 9 ELSE {WORD.format('i')} END AS label")
    rewritten = "(ARRAY['2-Sep', 'Mar-01', '3/4/2019', '2019-09-02 00:00:00', '1.23E+11', '#NAME?'])[1 + id / 50 % 6]"
    assert spoil(db, f"label = {rewritten}", "id % 50 = 0") == flagged(db)


@pytest.mark.parametrize(
    ("day", "other"),
    [
        ("DATE '2019-01-01' + i / 2", "0"),
        ("DATE '2015-01-01' + dice(i, 1)", "DATE '2015-01-01' + dice(i, 1) - dice(i, 2) % 5"),
        ("DATE '2019-05-01' + dice(i, 1) % 31", "0"),
    ],
    ids=["order", "another date", "span"],
)
@pytest.mark.parametrize(
    "stored", ["{}", "({}) + time '10:00'", "to_char({}, 'DD/MM/YYYY')", "to_char({}, 'FMMM/FMDD/YY')"]
)
def test_day_and_month_swapped(db, day, other, stored):
    make(db, f"{stored.format(day)} AS day, {other} AS other")
    assert flagged(db) == set()
    right = f"({day.replace('(i,', '(id,').replace('i /', 'id /')})"
    swapped = stored.format(f"to_date(to_char({right}, 'YYYYDDMM'), 'YYYYMMDD')")
    is_far = f"extract(day FROM {right}) <= 12 AND abs(extract(day FROM {right}) - extract(month FROM {right})) > 1"
    assert spoil(db, f"day = {swapped}", f"dice(id, 5) < 200 AND {is_far}") == flagged(db)


def test_text_dates_in_the_other_order(db):
    make(db, "to_char(DATE '2001-01-01' + dice(i, 1) * 7, 'MM/DD/YYYY') AS day")
    change = "day = to_char(to_date(day, 'MM/DD/YYYY'), 'DD/MM/YYYY')"
    assert spoil(db, change, "id % 4 = 0 AND substr(day, 4, 2) > '12'") == flagged(db)


@pytest.mark.parametrize("sample_rows", [20_000, 300])
@pytest.mark.parametrize(("name", "outlier"), [("amount", 999_999), ("balance", -999_999)])
def test_one_impossible_value_in_a_long_tail(db, monkeypatch, sample_rows, name, outlier):
    monkeypatch.setattr(profile, "SAMPLE_ROWS", sample_rows)
    size = "exp((dice(i, 1) + dice(i, 2) + dice(i, 3)) / 350.0)::numeric(12, 2)"
    make(db, f"{size} * {'sign(dice(i, 4) - 499.5)' if outlier < 0 else 1} AS {name}", rows=4000)
    assert flagged(db) == set()
    assert spoil(db, f"{name} = {outlier}", "id = 77") == flagged(db)


def test_a_natural_key_of_four_columns_beside_a_surrogate(db):
    key = "DATE '2020-01-01' + i / 60 AS day, i % 5 AS shop_id, 'lane ' || i / 5 % 3 AS lane, i / 15 % 4 AS shift"
    make(db, f"{key}, dice(i, 1) AS takings")
    db.sql("ALTER TABLE t ADD PRIMARY KEY (id)")
    db.sql("INSERT INTO t SELECT id + 5000, day, shop_id, lane, shift, 1 FROM t LIMIT 4")
    assert constraints(suggested(), "duplicate") == {"day, shop_id, lane, shift": ""}
    assert flagged(db) == {1, 2, 3, 4, 5001, 5002, 5003, 5004}


def test_references_whose_names_differ_from_the_parents(db):
    for name, keys in {
        "users": "1, 300",
        "warehouses": "1, 40",
        "products": "1, 900",
        "tariffs": "700, 9000, 97",
    }.items():
        db.sql(f"CREATE TABLE {name} AS SELECT generate_series({keys}) AS id")
    make(
        db,
        "1 + dice(i, 1) % 12 AS approved_by, 1 + dice(i, 2) % 40 AS depot, 1 + dice(i, 3) % 200 AS prod_no, "
        "700 + dice(i, 4) % 30 * 97 AS plan, nullif(i / 9, 0) AS reports_to, "
        "1 + dice(i, 5) % 40 AS quantity, 1 + dice(i, 6) % 25 AS shelf",
    )
    spoiled = spoil(db, "depot = 4000 + id", "id % 100 = 0")
    assert constraints(suggested(), "referential") == {
        "approved_by": "users.id",
        "depot": "warehouses.id",
        "prod_no": "products.id",
        "plan": "tariffs.id",
        "reports_to": "t.id",
    }
    assert flagged(db) == spoiled


def test_numbers_that_fit_two_parents_get_neither(db):
    db.sql("CREATE TABLE bins AS SELECT generate_series(1, 40) AS id; CREATE TABLE vans AS TABLE bins")
    make(db, "1 + dice(i, 2) % 40 AS slot")
    assert constraints(suggested(), "referential") == {}


def test_a_unit_that_is_spelled_in_several_ways(db):
    make(db, "dice(i, 1) || ' kg' AS load")
    assert spoil(db, "load = dice(id, 1) || (ARRAY[' KG', ' kg.', ' kilos'])[1 + id % 3]", "id % 5 < 2") == flagged(db)
