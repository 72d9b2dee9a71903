"""The real `dq up`, with Dagster's own daemon, web server and code server."""

import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import requests

from dq_assets.app.import_table import Cursor
from dq_assets.demo.postgres import free_port
from dq_assets_tests.defs.driving import IMPORT_LOG, LOG, readable_by_others, wait_for
from dq_assets_tests.support import DQ, dq


def children(parent):
    """Each one's id, by the module that it runs."""
    listing = subprocess.run(["ps", "-Awwo", "ppid=,pid=,args="], capture_output=True, text=True, check=True).stdout
    own = (line.split() for line in listing.splitlines() if line.split()[0] == str(parent))
    return {words[words.index("-m") + 1]: int(words[1]) for words in own if "-m" in words}


def assets(port):
    query = {"query": "{ assetNodes { assetKey { path } } }"}
    with suppress(requests.ConnectionError):
        return requests.post(f"http://127.0.0.1:{port}/graphql", json=query, timeout=60).json()["data"]["assetNodes"]
    return []


def test_an_import_reaches_slack_on_the_settings_of_dq_run_after_two_servers_were_killed(connected, tmp_path):
    world, port = connected, free_port()
    # The environment overrides `.env`, whose values are taken as written, and paths start from this folder.
    world.slack.token = "xoxb-${x}"
    world.configure(DQ_SLACK_TOKEN=None, DQ_RULES="rules.csv")
    (tmp_path / ".env").write_text("DQ_SLACK_TOKEN=xoxb-${x}\nDQ_RULES=missing.csv\nDAGSTER_HOME=/missing\n")
    world.db.sql(IMPORT_LOG)
    for service in (world.airtable, world.jira, world.slack):
        service.clock = time.time

    web_port = free_port()
    command = [DQ, "up", "--port", str(web_port), "--dagster-port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as up:
        try:
            assert [up.stdout.readline() for _ in range(2)][1] == f"Dagster: http://127.0.0.1:{port}\n"
            for module in ("dagster_webserver", "dagster._daemon"):
                os.kill(children(up.pid)[module], signal.SIGKILL)
            wait_for(lambda: world.ledger.documents("import table", Cursor).get("seen"))
            world.nulls(a=30)
            world.db.sql(LOG.format("t", 30))
            wait_for(lambda: world.slack.messages)
            assert "DQ-1" in world.last_message
            assert "30 rows" in world.last_message
            declared = {"assetKey": {"path": ["watched", "t"]}}
            wait_for(lambda: declared in assets(port))
            wait_for(lambda: requests.get(f"http://127.0.0.1:{web_port}/healthz", timeout=60).ok)
            servers = children(up.pid)
        finally:
            up.terminate()
            output = up.stdout.read()
    assert (up.returncode, output.count("will be started again"), len(servers)) == (0, 2, 3)
    assert not any(Path(f"/proc/{pid}").exists() for pid in servers.values())
    assert readable_by_others(tmp_path / "home") == []


def test_a_port_that_another_process_holds_is_refused_and_never_printed(world):
    with socket.create_server(("127.0.0.1", 0)) as held:
        done = dq("up", "--port", str(free_port()), "--dagster-port", str(held.getsockname()[1]))
    assert (done.returncode, done.stdout, "Choose another --dagster-port" in done.stderr) == (2, "", True)
