"""Finds the line of another tool's error that says what went wrong, and hides the values that it quotes."""

import re

from dq_assets.model.wording import one_line, shorten

LONGEST_LINE = 300
HIDDEN = "***"
SECRET_NAME = r"(?:pass(?:word|wd|phrase)|pwd|secret|token|credential|(?:api|access|private)[-_]?key)"
COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
# Headings that say that something failed, above the line that says why.
HEADING = re.compile(
    r"(?:Database|Runtime|Compilation) Error(?: in \w+ \S+ \(.*\))?"
    r"|An error occurred while calling \S+|[\W_]*|(?:[\w.]+(?:Error|Exception):?\s*)"
)
FRAMES = re.compile(r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)*", re.M)
# The first group of each is kept, and the rest of the match is a secret or a value.
MASKS = tuple(
    re.compile(pattern, re.I)
    for pattern in (
        r"(://)[^/\s]*:[^\s]*(?=@)",
        rf"""(\b\w{{0,40}}{SECRET_NAME}\w{{0,40}}["']?\s*[=:]\s*)(?:"[^"]*"|'[^']*'|[^\s&;,]+)""",
        rf"""(--[\w-]{{0,40}}{SECRET_NAME}(?: |["'], ?))(?:"[^"]*"|'[^']*'|[^\s,]+)""",
        r"(\bhooks\.slack\.com/)\S+",
        r"(\b(?:Bearer|Basic) )[\w.~+/=-]{16,}",
        r"(\b(?:Signature|sig)=)[^\s&]+",
        r"(\bKey \(.*?\)=)\(.*\)",
        r"(\b(?:Failing row contains|Duplicate (?:entry|row)|Row Values:) ).*",
        r"""(\b(?:invalid|malformed|out of range|could not convert|cannot (?:cast|parse)|bad \w+ value)\b[^"']*?: )"""
        r"(?!\*\*\*).*",
        r"""(\b(?:value|time data|token|string) )(?:".*"|'.*')""",
        r"()[\w.+-]{1,64}@[\w-]+\.[A-Za-z][\w.-]*",
    )
)


def first_error_line(text: str) -> str:
    """Of a Python traceback, the exception that started it. Empty for an empty text."""
    text = COLOURS.sub("", text).replace("\\n", "\n")
    if frames := FRAMES.search(text):
        text = text[frames.end() :]
    lines = [one_line(line)[: 10 * LONGEST_LINE] for line in text.splitlines() if line.strip()]
    return masked(next((line for line in lines if not HEADING.fullmatch(line)), lines[0] if lines else ""))


def masked(line: str) -> str:
    """Hides credentials, addresses, and cells where databases and Python are known to quote them."""
    line = CONTROL_CODES.sub(" ", line[: 10 * LONGEST_LINE])
    for mask in MASKS:
        line = mask.sub(rf"\g<1>{HIDDEN}", line)
    return shorten(line, LONGEST_LINE)
