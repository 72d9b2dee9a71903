"""A gate as Markdown for a pull request. It leaves the machine, so it holds only the values that a rule shares."""

import re
from collections.abc import Sequence

from dq_assets.incidents.gate import Gate
from dq_assets.model import CHECK_ERROR, Issue, Key, Status, cause_text
from dq_assets.model.wording import one_line, shorten
from dq_assets.reports.check_text import summary

# GitHub refuses a comment of more than 65,536 characters, and there are five sections.
LONGEST_SECTION = 12_000
LONGEST_TEXT = 600


def markdown(gate: Gate, trial: str = "") -> str:
    """`trial` is a sentence that says which table was tried in place of which."""
    scored = gate.scored
    undecided = [each for each in scored.scan.measurements if each.status is Status.UNJUDGED]
    sections = {
        "Could not be checked": [_item(each) for each in gate.counted if each.key.error_type == CHECK_ERROR],
        "Issues": [_item(each) for each in gate.counted if each.key.error_type != CHECK_ERROR],
        "Issues that are not counted": [_item(each, excuse) for each in scored.issues if (excuse := gate.excuse(each))],
        "Not judged": [f"- {_where(each.key)}: {code(each.message)}" for each in undecided],
        "Notes": [f"- {code(remark)}" for remark in gate.remarks],
    }
    parts = [f"### Data quality. {gate.verdict}", *[code(trial)] * bool(trial), f"{summary(scored)}."]
    return "\n\n".join(parts + [f"#### {title}\n\n{_listed(items)}" for title, items in sections.items() if items])


def code(text: str) -> str:
    """Only in a code span is text safe from links and mentions, which a backslash does not stop on GitHub."""
    text = shorten(one_line(text), LONGEST_TEXT)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 or not text else f"`{text}`"


def _where(key: Key) -> str:
    return code(f"{key.subject} ({key.kind})")


def _item(issue: Issue, excuse: str = "") -> str:
    lines = [code(issue.message), *(cause_text.outside(cause, code) for cause in issue.causes[:1])]
    if values := [each.field_value for each in issue.shareable_samples if each.field_value is not None]:
        lines.append(f"Samples: {', '.join(map(code, values))}")
    return "\n  - ".join([f"- **{issue.severity}** {_where(issue.key)} {excuse}".rstrip(), *lines])


def _listed(items: Sequence[str]) -> str:
    shown: list[str] = []
    room = LONGEST_SECTION
    for item in items:
        if (room := room - len(item) - 1) < 0:
            return "\n".join([*shown, f"- And {len(items) - len(shown):,} more."])
        shown.append(item)
    return "\n".join(shown)
