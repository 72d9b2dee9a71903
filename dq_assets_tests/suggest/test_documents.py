import json

import pytest

from dq_assets.suggest.sheet import as_csv
from dq_assets_tests.suggest.tables import DICE, suggested
from dq_assets_tests.support import dq

EVENTS = """
CREATE TABLE events AS
SELECT i AS id, CASE WHEN i % 2 = 0 THEN 'sale' ELSE 'view' END AS kind,
       ARRAY['red', (ARRAY['new', 'old'])[1 + i % 2]] AS tags,
       CASE WHEN i % 5 > 0 THEN jsonb_strip_nulls(jsonb_build_object(
           'user', jsonb_build_object('age', 18 + dice(i, 1) % 60, 'email', i || '@example.com'),
           'channel', (ARRAY['web', 'app'])[1 + dice(i, 2) % 2], 'total', CASE WHEN i % 2 = 0 THEN dice(i, 3) END,
           'hint', CASE WHEN dice(i, 4) < 800 THEN md5(i::text) END,
           'scores', jsonb_build_object('zelda_' || i % 90, 1),
           'lines', jsonb_build_array(jsonb_build_object('qty', 1 + dice(i, 5) % 9)))) END AS payload
FROM generate_series(1, 1000) i"""


@pytest.mark.parametrize("stored", ["json", "jsonb"])
def test_faults_inside_documents_are_flagged_and_nothing_else(db, stored):
    db.sql(f"{DICE}; {EVENTS}")
    faults = {
        (1, "payload.user.age"): "payload = payload #- '{user,age}'",
        (2, "payload.user.age"): """payload = jsonb_set(payload, '{user,age}', '"old"')""",
        (3, "payload.user.age"): "payload = jsonb_set(payload, '{user,age}', '900')",
        (4, "payload.user.email"): """payload = jsonb_set(payload, '{user,email}', '"nobody"')""",
        (6, "payload.total"): "payload = payload - 'total'",
        (7, "payload.channel"): """payload = payload || '{"channel": "Web"}'""",
        (8, "payload.lines[].qty"): "payload = jsonb_set(payload, '{lines,0,qty}', '-3')",
        (9, "tags[]"): "tags = '{red,RED}'",
    }
    for (row, _), change in faults.items():
        db.sql(f"UPDATE events SET {change} WHERE id = {row}")
    db.sql(f"ALTER TABLE events ALTER payload TYPE {stored}")
    sheet = as_csv(suggested())
    db.sheet.write_text(sheet)
    flagged = [
        (row, each.key.field_name)
        for each in db.measure()
        for (row,) in db.sql(f"SELECT id FROM ({each.failing_rows_sql}) failing")
    ]
    assert sorted(flagged) == sorted(faults)
    assert "zelda" not in sheet


def test_a_second_run_leaves_out_the_rules_on_paths(db):
    db.sql(f"{DICE}; {EVENTS}")
    db.sheet.write_text(as_csv(suggested()))
    assert json.loads(dq("suggest", "--format", "json").stdout) == []
