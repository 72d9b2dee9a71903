"""Block Kit messages that keep within Slack's limits, and in which users' text stays text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from dq_assets.model.wording import one_line, shorten

LONGEST_LIST = 2500
# Slack refuses about 13,000 characters across a message's blocks.
LONGEST_MESSAGE = 10_000
LONGEST_HEADER = 150
RELATED_SHOWN = 8

Block = dict[str, Any]


@dataclass(frozen=True)
class Message:
    text: str
    """For notifications. Already escaped."""
    blocks: tuple[Block, ...]

    def signed(self, installation: str) -> "Message":
        """With the name of the installation, if it has one, at the start of its text and its header."""
        if not installation:
            return self
        blocks = tuple(
            header(f"[{installation}] {block['text']['text']}") if block["type"] == "header" else block
            for block in self.blocks
        )
        return Message(f"[{escape(installation)}] {self.text}", blocks)

    def as_markdown(self) -> str:
        texts = (block.get("text") or block["elements"][0] for block in self.blocks)
        return "\n\n".join(text["text"].replace("\n", "  \n") for text in texts)


def escape(text: str, limit: int = 200) -> str:
    """Cut before it is escaped, so never inside an entity."""
    return shorten(one_line(text), limit).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def code(text: str, limit: int = 80) -> str:
    """`*`, `_` and `~` have no escape, but do nothing between backticks."""
    return "`" + escape(text.replace("`", "'"), limit) + "`"


def link(url: str, label: str) -> str:
    return f"<{escape(url, 2000).replace('|', '%7C')}|{escape(label)}>"


def header(text: str) -> Block:
    return {"type": "header", "text": {"type": "plain_text", "text": shorten(text, LONGEST_HEADER)}}


def section(markup: str) -> Block:
    return {"type": "section", "text": _markup(markup)}


def footer(markup: str) -> Block:
    return {"type": "context", "elements": [_markup(markup)]}


@dataclass(frozen=True)
class Group:
    """An item, with those that are related to it indented below."""

    first: str
    related: Sequence[str] = ()


@dataclass(frozen=True)
class Listing:
    title: str
    items: Sequence[str | Group]


def listings(*lists: Listing) -> list[Block]:
    """Each with as many items as fit its share of a message, then how many more it has. Empty ones are left out."""
    filled = [each for each in lists if each.items]
    return [_listing(each, min(LONGEST_LIST, LONGEST_MESSAGE // len(filled))) for each in filled]


def _listing(listing: Listing, room: int) -> Block:
    groups = [Group(item) if isinstance(item, str) else item for item in listing.items]
    lines, hidden = [f"*{listing.title}*"], sum(1 + len(group.related) for group in groups)
    for group in groups:
        own = [f"• {group.first}", *(f"      ◦ {item}" for item in group.related[:RELATED_SHOWN])]
        shown = [line for line, end in zip(own, accumulate(len(line) + 1 for line in own), strict=True) if end <= room]
        if not shown:
            break
        if left_out := 1 + len(group.related) - len(shown):
            shown.append(f"      ◦ and {left_out:,} more related")
        lines += shown
        room -= sum(len(line) + 1 for line in shown)
        hidden -= 1 + len(group.related)
    return section("\n".join([*lines, f"• and {hidden:,} more"] if hidden else lines))


def _markup(text: str) -> dict[str, Any]:
    return {"type": "mrkdwn", "text": text, "verbatim": True}
