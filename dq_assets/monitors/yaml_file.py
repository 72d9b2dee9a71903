"""Reads the monitors file into fields of text, so that it is then read just as a tab is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from dq_assets.model.errors import DqError
from dq_assets.model.wording import did_you_mean, keyword, quoted, storable
from dq_assets.monitors.monitor import LAYOUT

FIELDS = {keyword(word): field for field, synonyms in LAYOUT.synonyms.items() for word in (field, *synonyms)}
# Text pasted from a web page may have no-break spaces in its indents and after its keys.
LINE_START = re.compile(rb"^(?:[ -]|\xc2\xa0)*(?:\w+:\xc2\xa0)?", re.M)
NULL = "tag:yaml.org,2002:null"


@dataclass(frozen=True)
class Entry:
    where: str
    fields: dict[str, str]
    problem: str = ""


def read_yaml(path: Path) -> list[Entry]:
    """Nodes are never turned into values, so `no`, `06:00` and `1.10` stay as they were typed."""
    try:
        content = LINE_START.sub(lambda start: start[0].replace(b"\xc2\xa0", b" "), path.read_bytes())
        documents = list(yaml.compose_all(content, yaml.SafeLoader))
    except OSError as error:
        raise DqError(f"Cannot read the monitors in {path} (DQ_MONITORS): {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = 'Indent with spaces, and put quotes around a value that starts with * or @, or holds ": "'
        raise DqError(f"{path.name}{line} is not YAML: {error.problem}. {advice}.") from None
    except (yaml.YAMLError, RecursionError):
        raise DqError(f"{path.name} is not YAML text. Save it as UTF-8.") from None
    return [_entry(node, path) for document in documents for node in _items(document, path)]


def _items(node: yaml.Node, path: Path) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.SequenceNode):
        yield from node.value
    elif isinstance(node, yaml.MappingNode):
        lists = [value for name, value in node.value if keyword(str(name.value)) == "monitors" and value is not node]
        yield from (item for value in lists for item in _items(value, path)) if lists else [node]
    elif node.tag != NULL:
        raise DqError(f'{path.name} must hold a list of monitors, each starting with "- name:".')


def _entry(node: yaml.Node, path: Path) -> Entry:
    where = f"{path.name}, line {node.start_mark.line + 1}"
    if not isinstance(node, yaml.MappingNode):
        return Entry(where, {}, 'A monitor is a set of fields, starting with "- name:".')
    fields: dict[str, str] = {}
    problems = []
    for key, value in node.value:
        name = storable(key.value) if isinstance(key, yaml.ScalarNode) else "?"
        field = FIELDS.get(keyword(name))
        if field is None:
            problems.append(f"{quoted(name)} is not a field of a monitor.{did_you_mean(name, LAYOUT.synonyms)}")
        elif field in fields:
            problems.append(f'{field} is given twice. Start each monitor with "- ".')
        elif not isinstance(value, yaml.ScalarNode):
            problems.append(f"{field} must be one piece of text.")
        else:
            fields[field] = "" if value.tag == NULL else storable(value.value)
    return Entry(where, fields, next(iter(problems), ""))
