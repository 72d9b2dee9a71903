"""A gate as JUnit XML. It leaves the machine, so it holds only the values that a rule shares."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from dq_assets.incidents.gate import Gate
from dq_assets.model import CHECK_ERROR, Issue, Measurement, Status, cause_text
from dq_assets.model.wording import one_line

# XML cannot hold these, even escaped.
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Case:
    suite: str
    name: str
    outcome: Literal["failure", "error", "skipped"] | None
    message: str
    details: tuple[str, ...] = ()


def junit(gate: Gate, trial: str = "") -> str:
    """`trial` is a sentence that says which table was tried in place of which."""
    cases, suites = list(_cases(gate)), defaultdict(list)
    for case in cases:
        suites[case.suite].append(case)
    root = ElementTree.Element("testsuites", _totals(cases), name=f"dq check. {trial}" if trial else "dq check")
    for name, own in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", _totals(own), name=name)
        for case in own:
            element = ElementTree.SubElement(suite, "testcase", classname=name, name=case.name)
            note = ElementTree.SubElement(element, case.outcome or "system-out")
            note.text = "\n".join([case.message, *case.details])
            if case.outcome:
                note.set("message", case.message)
    ElementTree.indent(root)
    text = NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", ElementTree.tostring(root, encoding="unicode"))
    # As ASCII it is right whatever encoding standard output has.
    return '<?xml version="1.0" encoding="utf-8"?>\n' + text.encode("ascii", "xmlcharrefreplace").decode()


def _totals(cases: list[Case]) -> dict[str, str]:
    counts = Counter(case.outcome for case in cases)
    totals = {
        "tests": len(cases),
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": counts["skipped"],
    }
    return {name: str(number) for name, number in totals.items()}


def _cases(gate: Gate) -> Iterator[Case]:
    scan = gate.scored.scan
    issues = {issue.key.fingerprint: issue for issue in gate.scored.issues}
    for each in scan.measurements:
        yield _of_rule(each, issues.get(each.key.fingerprint), gate)
    for fault in scan.faults:
        # Such a fault always counts: it is Critical, or it is an error.
        outcome: Literal["error", "failure"] = "error" if fault.key.error_type == CHECK_ERROR else "failure"
        yield Case(fault.key.source_table, fault.key.kind, outcome, fault.message)
    if gate.remarks:
        is_missing_input = gate.problems or scan.stale
        yield Case("(check)", "inputs", "error" if is_missing_input else "skipped", " ".join(gate.remarks))


def _of_rule(found: Measurement, issue: Issue | None, gate: Gate) -> Case:
    rule, key = found.rule, found.key
    name = one_line(f"{key.field_name} {key.kind} ({'source' if rule.row is None else f'row {rule.row}'})")
    suite = key.source_table or "(rules)"
    if found.status is not Status.FAIL:
        outcomes: dict[Status, Literal["error"] | None] = {Status.PASS: None, Status.ERROR: "error"}
        return Case(suite, name, outcomes.get(found.status, "skipped"), found.message)
    details = [found.description, *(f"{cause_text.outside(cause)}." for cause in found.causes)]
    if found.shares_values:
        details += [f"Sample: {each.field_value}" for each in found.samples if each.field_value is not None]
    message = f"{issue.severity}: {found.message}" if issue else found.message
    if issue and (excuse := gate.excuse(issue)):
        return Case(suite, name, "skipped", f"The rule fails, and is not counted. {excuse} {message}", tuple(details))
    return Case(suite, name, "failure", message, tuple(details))
