"""A conversation with a model about one incident. It starts from the finding, and can only look."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from dq_assets.health.language_model import LanguageModel
from dq_assets.incidents.incident import MONITORS_ORIGIN, Incident
from dq_assets.incidents.records import incident_record
from dq_assets.ledger.store import Store
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import cause_text
from dq_assets.model.errors import DqError
from dq_assets.model.records import iso
from dq_assets.model.wording import storable
from dq_assets.monitors.monitor import DataSource
from dq_assets.monitors.roster import load_roster
from dq_assets.monitors.tools import Look, Tools
from dq_assets.monitors.verdicts import RETRIES

TURNS_REMEMBERED = 10
TURNS_KEPT = 100
FINDING_FIELDS = (
    *("source_table", "field_name", "error_type", "filter", "message", "failing_rows_sql"),
    *("status", "severity", "affected_row_count", "checked_row_count", "first_seen", "last_seen"),
    *("variant", "load", "accepted_row_count"),
)


@dataclass(frozen=True)
class Turn:
    at: datetime
    question: str
    answer: str
    looks: tuple[Look, ...]
    has_failed: bool
    """`answer` then says why."""


def turns_of(workspace: Workspace, incident: Incident) -> list[Turn]:
    return _conversations(workspace).get(incident.incident_id) or []


def may_read_values(workspace: Workspace, incident: Incident) -> bool:
    """A rule's `share_values` covers its samples. Only a monitor's covers whatever a model asks for."""
    return incident.origin == MONITORS_ORIGIN and any(
        monitor.share_values and monitor.key.fingerprint == incident.key.fingerprint
        for monitor in load_roster(workspace, is_polling=True).monitors
    )


def ask(workspace: Workspace, incident: Incident, question: str) -> None:
    model, issue, record = LanguageModel(workspace), incident.issue, incident_record(incident, None)
    earlier = [turn for turn in turns_of(workspace, incident) if not turn.has_failed][-TURNS_REMEMBERED:]
    prompt = {
        "now": iso(workspace.now()),
        "finding": {name: record[name] for name in FINDING_FIELDS}
        | {
            "rule": issue.description,
            "samples": [sample.field_value for sample in issue.shareable_samples],
            "causes": [cause_text.outside(cause) for cause in issue.causes],
        },
        "conversation": [{"question": turn.question, "answer": turn.answer} for turn in earlier],
        "question": question,
    }
    instructions = Path(__file__).with_name("conversation_prompt.md").read_text(encoding="utf-8")
    tools, has_failed = Tools(workspace, share_values=may_read_values(workspace, incident)), False
    try:
        answer = model.ask(instructions, json.dumps(prompt, ensure_ascii=False), str, tools.of(*DataSource), RETRIES)
    except DqError as error:
        answer, has_failed = str(error), True
    turn = Turn(workspace.now(), question, storable(answer), tuple(tools.looks), has_failed)
    with workspace.ledger.lock("conversations"):
        _conversations(workspace).put(incident.incident_id, [*turns_of(workspace, incident), turn][-TURNS_KEPT:])


def _conversations(workspace: Workspace) -> Store[list[Turn]]:
    return workspace.ledger.documents("conversations", list[Turn])
