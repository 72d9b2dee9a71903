import pytest
import requests

from dq_assets.cli.serve import web_app
from dq_assets.demo.postgres import free_port
from dq_assets.model.errors import DqError

GOOD = {"source_table": "t", "row_count": 5, "timestamp": "2026-03-02T06:00:00Z"}


@pytest.fixture
def post(world):
    world.configure(DQ_API_TOKEN="sesame")
    port = free_port()
    with web_app(world.workspace, "127.0.0.1", port):
        yield lambda token="sesame", **body: requests.post(
            f"http://127.0.0.1:{port}/api/imports", headers={"Authorization": f"Bearer {token}"}, timeout=30, **body
        )


def test_an_import_is_stored_before_it_is_answered_and_safe_to_repeat(world, post):
    assert post(json=GOOD).status_code == 202
    queue = world.ledger.imports
    assert [event.row_count for event in queue.all().values()] == [5]
    queue.remove(*queue.all())
    assert post(json=GOOD | {"timestamp": "2026-03-02T07:00:00+01:00"}).json() == {"status": "already received"}
    assert not queue.all()


def test_bad_requests_are_refused_and_store_nothing(world, post):
    changes = [
        {"row_count": -1},
        {"row_count": True},
        {"source_table": " "},
        {"source_table": "a\0"},
        {"timestamp": "soon"},
    ]
    assert {post(json=GOOD | change).status_code for change in changes} == {422}
    assert {post(data=body).status_code for body in (b"", b"\xff", b"[]", b"[" * 5000)} == {422}
    assert post(data=b" " * 70_000).status_code == 413
    assert {post(token, json=GOOD).status_code for token in ("", "sesam", "é")} == {401}
    assert not world.ledger.imports.all()


def test_it_is_not_served_beyond_loopback_without_a_token(world):
    with pytest.raises(DqError, match="DQ_API_TOKEN"), web_app(world.workspace, "0.0.0.0", free_port()):
        pass
