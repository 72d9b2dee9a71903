import json

import pytest

from dq_assets_tests.health.stack import collect, write_dbt
from dq_assets_tests.monitors.asking import NULLS, define, run, state
from dq_assets_tests.standins.model import ModelServer, call, says, verdict
from dq_assets_tests.support import rule

MARKUP = "<script>alert(1)</script>"


def test_the_gateway_serves_the_collected_documents_and_nothing_else(world, serve, tmp_path):
    world.configure(DQ_HEALTH_SINK=tmp_path / "sink", DQ_API_TOKEN="a-long-enough-token")
    write_dbt(world, tmp_path / "target", ("model.p.m", "error"))
    site = serve()
    assert site.get("/api/health/dbt").status_code == 401
    site.headers["Authorization"] = "Bearer a-long-enough-token"
    assert site.get("/api/health/dbt").status_code == 404
    documents = collect(world)
    assert {name: site.json(f"/api/health/{name}") for name in site.json("/api/health")} == documents
    for path in (tmp_path / "private.json", tmp_path / "sink/private.json"):
        path.write_text("{}")
    assert {site.get(f"/api/health/{name}").status_code for name in ("private", "..%2Fprivate", "airflow")} == {404}


def test_a_finding_is_shown_with_what_was_seen_and_a_monitor_can_be_switched_on(world, serve):
    model = world.add(ModelServer())
    define(world, {"task": MARKUP})
    site = serve()
    model.will(call("count_rows", sql=NULLS), verdict("deviation", MARKUP))
    run(world)
    here = f"/incidents/{world.incident('watch').incident_id}"
    assert f'href="{here}/conversation"' in site.text(here)
    for page in (site.text("/monitors"), site.text(f"{here}/conversation")):
        assert NULLS in page
        assert MARKUP not in page
    model.will(says(""))
    run(world), run(world), run(world)
    action = f"/monitors/{world.incident('watch').key.fingerprint}/enable"
    assert action in site.text("/monitors")
    assert action not in site.post(action).text
    assert (state(world).is_off, site.json("/api/monitors")[0]["enabled"]) == (False, True)


@pytest.mark.parametrize("shared", [False, True])
def test_a_conversation_starts_from_the_finding_remembers_and_only_looks(world, serve, shared):
    world.db.sql("UPDATE t SET a = 987654 WHERE id = 1")
    world.db.write_rules(rule("t", "a", "range", "0..9", share_values=shared))
    world.run()
    model = world.add(ModelServer())
    site, path = serve(), f"/incidents/{world.incident().incident_id}/conversation"
    model.will(call("count_rows", sql="DELETE FROM t"), call("count_rows", sql="TABLE t"), says(f"One. {MARKUP}"))
    site.post(path, data={"question": "Why?"})
    page = site.post(path, data={"question": "Sure?"}).text
    assert (page.count("One. &lt;script&gt;"), model.tool_results[-1]) == (2, '{"rows": 100}')
    prompt = json.loads(next(each for each in model.requests[-1].body["messages"] if each["role"] == "user")["content"])
    assert (prompt["finding"]["error_type"], prompt["conversation"][0]["question"]) == ("out_of_range", "Why?")
    assert ("987654" in model.everything_sent, "read_rows" in model.everything_sent) == (shared, False)
    assert site.post(path, data={"question": " "}).status_code == 422
    model.key = "rotated"
    assert "did not accept DQ_MODEL_API_KEY" in site.post(path, data={"question": "And?"}).text
