"""The keys of format 0002, worked out from what format 0001 stored.

Format 0001 ignored all spacing, also inside quotes, and gave no key to a metric's figure or to a rule's error. This
is a frozen copy of the logic of both formats, so that later changes to the product cannot change the migration.
"""

import hashlib
import json
import re
from collections import defaultdict
from typing import Any

Document = dict[str, Any]
QUOTED = re.compile(
    r"""(--[^\n]*|/\*.*?\*/)|\b[eE]'(?:[^'\\]|\\.|'')*+'|'[^']*'|"[^"]*"|(\$\w*\$).*?\2|(?P<space>\s+)""", re.DOTALL
)
METRIC = re.compile(
    r"(.+\))(?: (?:by|per) (.+?))?,?(?: within [0-9.,]+ ?%)?(?:,? ignoring (?:below|under) \S+)?", re.IGNORECASE
)
KEY_FIELDS = ("source_table", "field_name", "error_type", "filter")


class Rekeying:
    """Changes the documents that it is given, in place."""

    def __init__(self, documents: dict[str, dict[str, Any]]) -> None:
        self._documents = documents
        self._results: dict[str, list[Document]] = defaultdict(list)
        self._renamed: dict[str, tuple[str, str]] = {}
        for table, results in documents["rule results"].items():
            for result in results:
                self._rekey_result(table, result)

    def rekey(self, incident: Document) -> str:
        """Gives the incident the key of the rule that leads it, and returns the new fingerprint."""
        issue = incident["issue"]
        key, results = issue["key"], self._results[issue["key"]["source_table"]]
        alike = [
            each
            for each in results
            if (each["field_name"], " ".join(each["filter"].split())) == (key["field_name"], key["filter"])
        ]
        if incident["origin"] == "rules" and issue["failing_rules"]:
            key["variant"] = _variant(key["error_type"], issue["failing_rules"][0]["constraint"])
            key["filter"] = next(
                (each["filter"] for each in alike if each["rule_type"] == key["error_type"]), key["filter"]
            )
        elif incident["origin"] == "rules" and key["error_type"] == "check_error":
            broken = [
                each for each in alike if each["status"] == "error" and (issue["sheet_rows"] or key["field_name"])
            ]
            broken.sort(key=lambda each: each["row"] not in issue["sheet_rows"][:1])
            if broken:
                key |= {
                    "filter": broken[0]["filter"],
                    "variant": f"{broken[0]['rule_type']} {broken[0]['variant']}".strip(),
                }
        return _fingerprint(key)

    def rename_documents(self) -> None:
        """The rules' memories and the monitors' states are stored under names that come from their keys."""
        documents, memories = self._documents, {}
        for name, remembered in documents["rule memories"].items():
            new_name, fingerprint = self._renamed.get(name, (name, remembered["fingerprint"]))
            memories[new_name] = remembered | {"fingerprint": fingerprint}
        documents["rule memories"] = memories
        for table in documents["table slas"].values():
            parts = {name: name.partition(" ") for name in table["results"]}
            table["results"] = {
                self._renamed.get(head, (head,))[0] + space + tail: table["results"][name]
                for name, (head, space, tail) in parts.items()
            }
        names = {each["name"] for copy in documents["monitor rosters"].values() for each in copy["roster"]["monitors"]}
        keys = [dict(zip(KEY_FIELDS, ("monitor", name, "deviation", ""), strict=True)) for name in names]
        renamed = {_old_fingerprint(key): _fingerprint(key) for key in keys}
        documents["monitors"] = {renamed.get(old, old): state for old, state in documents["monitors"].items()}

    def _rekey_result(self, table: str, result: Document) -> None:
        cells, rule_type = result["cells"], result["rule_type"]
        constraint, old_fingerprint = cells.get("constraint", ""), result["fingerprint"]
        result |= {"filter": _respaced(cells.get("filter", ""), " "), "variant": _variant(rule_type, constraint)}
        result["fingerprint"] = _fingerprint({**result, "source_table": table, "error_type": rule_type})
        decisive = (cells.get(column, "") for column in ("constraint", "threshold", "filter"))
        result["definition"] = _digest([re.sub(r"[\W_]+", "", result["field_name"].casefold()), rule_type, *decisive])
        new_name = _digest([result["fingerprint"], _respaced(constraint, "")])
        self._renamed[_digest([old_fingerprint, "".join(constraint.split())])] = (new_name, result["fingerprint"])
        self._results[table].append(result)


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _respaced(sql: str, space: str) -> str:
    return QUOTED.sub(
        lambda each: space if each["space"] else space.join(each[1].split()) if each[1] else each[0], sql.strip()
    )


def _variant(rule_type: str, constraint: str) -> str:
    if rule_type != "metric":
        return ""
    match = METRIC.fullmatch(_respaced(constraint, " "))
    return " by ".join(filter(None, match.groups())) if match else _respaced(constraint, " ")


def _old_fingerprint(key: Document) -> str:
    return _digest(["".join(key[name].split()) for name in KEY_FIELDS])


def _fingerprint(key: Document) -> str:
    parts = [key["source_table"], key["field_name"].replace(", ", ","), key["error_type"], _respaced(key["filter"], "")]
    return _digest([*parts, _respaced(key["variant"], "")] if key.get("variant") else parts)
