"""Splits SQL into tokens where PostgreSQL's own scanner does, given `standard_conforming_strings`."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

from dq_assets.model.errors import DqError

LONGEST_NAME_BYTES = 63
# Anything outside ASCII is a letter. As a range up to U+10FFFF it would take ten milliseconds to compile.
LETTER = r"(?:[A-Za-z_]|[^\x00-\x7f])"
STRING = (
    r"""[eE]'(?:[^'\\]|\\.|'')*+'|'(?:[^']|'')*+'"""
    rf"|(?P<tag>\$(?:{LETTER}(?:{LETTER}|[0-9])*)?\$).*?(?P=tag)"
)
QUOTED = r'"(?:[^"]|"")++"'
WORD = rf"{LETTER}(?:{LETTER}|[0-9$])*"
TOKEN = re.compile(
    rf"""(?P<space>[ \t\n\r\f\v]+|--[^\n\r]*)
      | (?P<comment>/\*)
      | (?P<unicode>[uU]&["'])
      | (?P<string>{STRING})
      | (?P<quoted>{QUOTED})
      | (?P<unclosed>[eE]?'|["$])
      | (?P<word>{WORD})
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?+(?!{LETTER}))
      | (?P<junk>[0-9])
      | (?P<symbol>.)""",
    re.VERBOSE | re.DOTALL,
)
REFUSALS = {
    "unicode": "U& escapes are not allowed. Type the characters themselves.",
    "unclosed": "A quote is opened and never closed.",
    "junk": "A number runs into a word. Put a space between them, or double quotes around a column's name.",
}
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    follows_space: bool

    @property
    def name(self) -> str | None:
        """The identifier or keyword that PostgreSQL reads here, if it is one."""
        if self.kind not in ("word", "quoted"):
            return None
        name = self.text.translate(ASCII_LOWER) if self.kind == "word" else self.text[1:-1].replace('""', '"')
        return name.encode()[:LONGEST_NAME_BYTES].decode(errors="ignore")


def tokenize(sql: str) -> Iterator[Token]:
    """Yields the tokens, leaving out spaces and comments."""
    position, follows_space = 0, False
    while match := TOKEN.match(sql, position):
        kind, position = str(match.lastgroup), match.end()
        if kind in REFUSALS:
            raise DqError(REFUSALS[kind])
        if kind == "comment":
            position = _end_of_comment(sql, position)
        if kind in ("space", "comment"):
            follows_space = True
        else:
            yield Token(kind, match.group(), follows_space)
            follows_space = False


def _end_of_comment(sql: str, position: int) -> int:
    depth = 1
    for mark in re.compile(r"/\*|\*/").finditer(sql, position):
        depth += 1 if mark.group() == "/*" else -1
        if depth == 0:
            return mark.end()
    raise DqError("A /* comment is opened and never closed.")


def join(tokens: list[Token]) -> str:
    """Writes tokens on one line. Across a line break, PostgreSQL would extend an E'' string with the next string."""
    return "".join(" " * token.follows_space + token.text for token in tokens).strip()
