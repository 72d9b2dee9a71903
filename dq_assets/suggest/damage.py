"""Finds text that was spoiled on its way in: decoded with the wrong character set, or rewritten by a spreadsheet."""

from dq_assets.postgres.tables import Kind
from dq_assets.suggest.draft import Draft
from dq_assets.suggest.profile import Field

# These patterns are written so that Python and PostgreSQL read them alike.
# A byte that continues a UTF-8 character, as Latin-1 or Windows-1252 shows it.
CONTINUATION = (
    r"[\u0080-\u00bf\u0152\u0153\u0160\u0161\u0178\u017d\u017e\u0192\u02c6\u02dc\u2013\u2014\u2018-\u201e"
    r"\u2020-\u2022\u2026\u2030\u2039\u203a\u20ac\u2122]"
)
MISDECODED = "|".join(
    (
        # The first byte of a Latin, Greek, Cyrillic, Hebrew or Arabic letter, and then of any longer character.
        rf"[\u00c2-\u00c5\u00c8\u00ce-\u00d1\u00d7-\u00d9]{CONTINUATION}",
        rf"[\u00e0-\u00f0]{CONTINUATION}{{2}}|\u00e2\u20ac",
        # The same read as Mac Roman, and the character that a decoder puts for bytes it cannot read.
        r"\u221a[\u00a1-\u00fc\u2020\u2122\u2260]|\u201a\u00c4|\ufffd",
    )
)
MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
# `3-4` and `SEPT2` become `4-Mar` and `2-Sep`, `1/50` becomes `Jan-50`, and a cell may show any of them in full.
DATE = (
    rf"[0-9]{{1,2}}-{MONTH}(?:-[0-9]{{2,4}})?|{MONTH}-[0-9]{{1,4}}|"
    r"(?:[0-9]{1,2}/[0-9]{1,2}/(?:19|20)?[0-9]{2}|[0-9]{2}\.[0-9]{2}\.(?:19|20)[0-9]{2}|"
    r"(?:19|20)[0-9]{2}-[01][0-9]-[0-3][0-9])(?:[ T]0?0:00(?::00)?)?"
)
ROUNDED_CODE = r"[0-9](?:\.[0-9]+)?E\+[0-9]{2}"
ERROR = r"#(?:REF!|VALUE!|DIV/0!|NUM!|NAME\?)"
MOST_REWRITTEN = 0.4


def find_damage(field: Field) -> Draft | None:
    """Drafts a rule against the kinds of damage that the column shows."""
    if field.column.kind is not Kind.TEXT:
        return None
    found: dict[str, str] = {}
    # The damage may be too rare for the sample, so any column with more than ASCII is tried on every row.
    if not all(map(str.isascii, field.counts)):
        found["were decoded with the wrong character set"] = f".*(?:{MISDECODED})"
    if 0 < field.share_matching(f"{DATE}|{ROUNDED_CODE}|{ERROR}") <= MOST_REWRITTEN:
        # In a column of dates in many layouts, or of measurements, these shapes are meant.
        shapes = {DATE: not field.is_about_time, ROUNDED_CODE: not field.is_measure, ERROR: True}
        if seen := [shape for shape, is_odd in shapes.items() if is_odd and field.share_matching(shape)]:
            found["were rewritten by a spreadsheet"] = f"(?:{'|'.join(seen)})$"
    if not found:
        return None
    reason = f"It flags values that {' or '.join(found)}."
    pattern = f"^(?!{'|'.join(found.values())})"
    return Draft((field.column,), "format", reason, pattern, most_failing=1, needs_failure=True)
