"""What the tests of pipeline health share."""

import json

from dq_assets.app.health import collect_health


def collect(world, **later):
    """The documents, by name."""
    world.timer.advance(**later or {"minutes": 30})
    return {each["name"]: each for each in collect_health(world.workspace)}


def failing(world):
    """The message of each unresolved incident."""
    return {f"{each.key.subject} {each.key.error_type}": each.issue.message for each in world.ledger.unresolved()}


def write_dbt(world, folder, *results, file="run_results.json", which="build"):
    """Each result is an id, a status and any other fields."""
    folder.mkdir(exist_ok=True)
    artifact = {
        "metadata": {"generated_at": world.timer.now().isoformat()},
        "args": {"which": which},
        "results": [{"unique_id": name, "status": status, **dict(*more)} for name, status, *more in results],
    }
    (folder / file).write_text(json.dumps(artifact))
    world.configure(DQ_DBT_TARGET=folder)
