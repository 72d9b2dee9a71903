"""Lets a model group and word the digest's findings, and checks that it kept them all."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from dq_assets.health.language_model import LanguageModel
from dq_assets.incidents.incident import Incident
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.model.wording import count_of

MOST_GROUPS = 10

Groups = dict[str, list[tuple[Incident, str]]]
"""By title, each finding with its line."""


class Line(BaseModel):
    id: int
    text: str


class Group(BaseModel):
    title: str
    lines: list[Line]


class Report(BaseModel):
    groups: list[Group]


def phrase(workspace: Workspace, incidents: Sequence[Incident]) -> Groups:
    """Raises unless each finding has exactly one line."""
    numbered = dict(enumerate(incidents, start=1))
    findings = [
        {
            "id": number,
            "name": each.key.subject,
            "kind": each.key.error_type,
            "severity": each.issue.severity,
            "message": each.issue.message,
        }
        for number, each in numbered.items()
    ]
    instructions = Path(__file__).with_name("digest_prompt.md").read_text(encoding="utf-8")
    report = LanguageModel(workspace).ask(instructions, json.dumps(findings, ensure_ascii=False), Report)
    lines = [(group.title.strip() or "Other", line) for group in report.groups for line in group.lines]
    if dropped := set(numbered) - {line.id for _, line in lines if line.text.strip()}:
        raise DqError(f"The model dropped {count_of(len(dropped), 'finding')}.")
    if len(lines) > len(numbered):
        raise DqError("The model repeated or invented a finding.")
    groups: Groups = {}
    for title, line in lines:
        groups.setdefault(title, []).append((numbered[line.id], line.text))
    if len(groups) > MOST_GROUPS:
        raise DqError(f"The model made more than {MOST_GROUPS} groups.")
    return groups
