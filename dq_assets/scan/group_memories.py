"""Keeps the memories of a rule's groups inside the rule's one memory, so that accepting it accepts them all.

Each entry of a group is stored under the group's digest, a space, and its own name. The digest alone is about the
group itself: in `baseline` it describes the group, and in `failing` and `accepted` it marks a silence.
"""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

from dq_assets.model import Memory


@dataclass(frozen=True)
class Silent:
    newest: datetime | None
    """The group's newest row, if it has any."""
    is_accepted: bool

    def is_broken_by(self, newest: datetime | None) -> bool:
        return newest is not None and (self.newest is None or newest > self.newest)


@dataclass(frozen=True)
class GroupMemory:
    label: str
    was_judged: bool = False
    memory: Memory = field(default_factory=Memory)
    silent: Silent | None = None


def pack(groups: Mapping[str, GroupMemory]) -> Memory:
    baseline: dict[str, str] = {}
    failing: dict[str, str] = {}
    accepted: dict[str, str] = {}
    for name, group in groups.items():
        own = group.memory
        baseline[name] = json.dumps([group.label, group.was_judged, own.last_day and own.last_day.isoformat()])
        if silent := group.silent:
            (accepted if silent.is_accepted else failing)[name] = silent.newest.isoformat() if silent.newest else ""
        for whole, part in ((baseline, own.baseline), (failing, own.failing), (accepted, own.accepted)):
            whole.update({f"{name} {key}": text for key, text in part.items()})
    return Memory(baseline, failing, accepted, can_fade=any(group.memory.can_fade for group in groups.values()))


def unpack(memory: Memory) -> dict[str, GroupMemory]:
    baseline, failing, accepted = map(_by_group, (memory.baseline, memory.failing, memory.accepted))
    groups = {}
    for name, text in memory.baseline.items():
        if " " in name:
            continue
        label, was_judged, last_day = json.loads(text)
        own = Memory(
            baseline[name], failing[name], accepted[name], last_day and date.fromisoformat(last_day), memory.can_fade
        )
        mark = memory.accepted.get(name, memory.failing.get(name))
        silent = (
            None if mark is None else Silent(datetime.fromisoformat(mark) if mark else None, name in memory.accepted)
        )
        groups[name] = GroupMemory(label, was_judged, own, silent)
    return groups


def _by_group(entries: Mapping[str, str]) -> dict[str, dict[str, str]]:
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for key, text in entries.items():
        name, space, own_key = key.partition(" ")
        if space:
            groups[name][own_key] = text
    return groups
