"""Finds the format that nearly all of a text column's values have: a named one, else a pattern of its own."""

import re
from collections import Counter
from collections.abc import Mapping

from dq_assets.postgres.tables import Kind
from dq_assets.rules.types.format import FORMATS
from dq_assets.rules.values import NUMBER
from dq_assets.suggest import names
from dq_assets.suggest.dates import ISO, find_layout
from dq_assets.suggest.draft import MOST_FAILING, Draft
from dq_assets.suggest.profile import Field

DOMINANT = 1 - MOST_FAILING
# Lengths vary for good reasons, so fixing one takes more agreement.
SAME_LENGTH = 0.99
MOST_RUNS = 13
FEWEST_FOR_A_WORD = 10
LONGEST_CODE = 4
RUN = re.compile(r"[0-9]+|[A-Za-z]+|.", re.DOTALL)
# No column holds one of these in most rows by chance, so more of it may be wrong.
UNMISTAKABLE, LEAST_UNMISTAKABLE = ("email", "url", "uuid", "date"), 0.65
QUANTITY = re.compile(r"[0-9]+(?:\.[0-9]+)?( ?[A-Za-z]{1,12}\.?)(?: .*)?")
LEAST_RESPELLED = 0.02
LONGEST_ABBREVIATION = 3
NUMBER_WITH_UNIT = rf"[$€£]? ?{NUMBER} ?(?:%|[$€£]|[A-Za-z]{{1,6}}\.?)?"
SERIAL = "[A-Z0-9]+"
LETTERED = "[A-Z][0-9]+|[0-9]+[A-Z]"


def find_format(field: Field) -> Draft | None:
    if field.column.kind is not Kind.TEXT:
        return None
    if dated := _dates(field):
        return dated
    if spellings := _unit_spellings(field):
        reason = "The same unit is spelled in several ways, and this is the commonest."
        spelled = rf"^[0-9]+(?:\.[0-9]+)?(?:{'|'.join(spellings)})$"
        return Draft((field.column,), "format", reason, spelled, field.filter, most_failing=0.8)
    name = _named_format(field)
    pattern = _pattern(field) if name is None or (name in ("integer", "number") and field.is_code) else None
    # Ids such as C1042 or 1042B among plain ones are a second series.
    if name == "integer" and names.ends_in(field.name, names.KEY) and field.share_matching(LETTERED) > 0.01:
        name, pattern = None, f"^(?:[0-9]+|{LETTERED})$"
    if pattern and (name is None or "+" not in pattern):
        return Draft((field.column,), "format", "Nearly all values have this shape.", pattern, field.filter)
    if name:
        most_failing = 1 - LEAST_UNMISTAKABLE if name in UNMISTAKABLE else MOST_FAILING
        how_many = (
            "Nearly every value is" if field.share_matching(FORMATS[name][1]) >= DOMINANT else "The usual value is"
        )
        return Draft((field.column,), "format", f"{how_many} {FORMATS[name][0]}.", name, field.filter, most_failing)
    if _has_stray_units(field):
        reason = "Most values are plain numbers, and the rest carry a unit."
        return Draft((field.column,), "format", reason, "number", field.filter, most_failing=0.5)
    return None


def skeleton(value: str) -> str:
    """`INV-0042` gives `a-9`."""
    return re.sub("[0-9]+", "9", re.sub("[A-Za-z]+", "a", value))


def _named_format(field: Field) -> str | None:
    # Dates and plain numbers pass for phone numbers too.
    candidates = ["phone"] if names.mentions(field.name, names.PHONE) else []
    for name in (*candidates, "email", "url", "uuid", "date", "number"):
        least = LEAST_UNMISTAKABLE if name in UNMISTAKABLE else DOMINANT
        if (share := field.share_matching(FORMATS[name][1])) >= least:
            is_whole = (
                name == "number"
                and field.share_matching(FORMATS["integer"][1]) >= (1 if field.is_measure else SAME_LENGTH) * share
            )
            # A column of nothing but zeros has not shown that it has no fractions.
            return "integer" if is_whole and len(field.counts) > 1 else name
    return None


def _dates(field: Field) -> Draft | None:
    layout = find_layout(field)
    if layout is None or (layout == ISO and field.share_matching(FORMATS["date"][1]) >= LEAST_UNMISTAKABLE):
        return None
    reason = "Most values are dates with their day, month and year in this order."
    return Draft((field.column,), "format", reason, f"^{layout.regex.pattern}", field.filter, most_failing=0.5)


def _unit_spellings(field: Field) -> list[str]:
    """Returns the commonest spelling of each unit as a regex, if the column spells some unit in several ways."""
    if field.may_be_personal or field.share_matching(QUANTITY.pattern) < DOMINANT:
        return []
    spellings = Counter(found[1] for value in field.values if (found := QUANTITY.fullmatch(value)))
    kept: dict[str, str] = {}
    respelled = 0
    for spelling, count in spellings.most_common():
        unit = spelling.strip(" .").lower()
        # `ounce` spells out `oz`, whereas `mg` and `ml` are different units, and `days` is the plural of `day`.
        is_spelled_out = any(
            min(len(unit), len(other)) <= LONGEST_ABBREVIATION < max(len(unit), len(other))
            and unit[0] == other[0]
            and unit.removesuffix("s") != other.removesuffix("s")
            for other in kept
        )
        if unit in kept:
            respelled += count
        elif not is_spelled_out and count >= FEWEST_FOR_A_WORD:
            kept[unit] = spelling
    is_respelled = respelled >= LEAST_RESPELLED * len(field.values) and len(kept) <= LONGEST_CODE
    return [spelling.replace(".", r"\.") for spelling in kept.values()] if is_respelled else []


def _has_stray_units(field: Field) -> bool:
    # Without decimals, `12a` is as likely a house or a seat.
    return field.share_matching(r"-?[0-9]*\.[0-9]+") > 0.5 and field.share_matching(NUMBER_WITH_UNIT) >= DOMINANT


def _pattern(field: Field) -> str | None:
    # Names and titles that share a shape today need not share it tomorrow.
    if names.ends_in(field.name, names.FREE_TEXT | names.OPEN_ENDED):
        return None
    skeletons = {value: skeleton(value) for value in field.counts}
    shape = _agreed(Counter(skeletons[value] for value in field.values), DOMINANT)
    if shape is None or len(shape) > MOST_RUNS or not (shape.isascii() and shape.isprintable()):
        return None
    split = [RUN.findall(value) for value in field.values if skeletons[value] == shape]
    may_quote = len(field.counts) >= FEWEST_FOR_A_WORD and not field.may_be_personal
    pieces = [_piece(kind, Counter(runs[at] for runs in split), may_quote) for at, kind in enumerate(shape)]
    has_free_words = any(kind == "a" and piece.endswith("+") for kind, piece in zip(shape, pieces, strict=True))
    is_short_code = not has_free_words and len(field.counts) > 1 and len("".join(split[0])) <= LONGEST_CODE
    # Names and addresses often share a shape by chance, and the others are no worse for it.
    is_prose = (has_free_words and " " in shape) if "9" in shape else not is_short_code
    pattern = "".join(pieces)
    # Serial numbers and plates mix capitals and digits in more ways than the commonest.
    is_other = re.compile(f"(?!{pattern}$){SERIAL}").fullmatch
    others = [count for value, count in field.counts.items() if is_other(value)] if "a" in shape else []
    is_serial = sum(others) > (1 - SAME_LENGTH) * len(field.values) or max(others, default=0) >= FEWEST_FOR_A_WORD
    if is_serial and field.share_matching(SERIAL) >= DOMINANT:
        pattern = SERIAL
    return f"^{pattern}$" if not is_prose and field.share_matching(pattern) >= DOMINANT else None


def _piece(kind: str, runs: Counter[str], may_quote: bool) -> str:
    if kind not in "a9":
        return f"\\{kind}" if kind in r"\.^$*+?()[]{}|" else "[=]" if kind == "=" else kind
    if kind == "a" and may_quote and (word := _word(runs)):
        return word
    cases: Counter[str] = Counter()
    lengths: Counter[str] = Counter()
    for run, count in runs.items():
        cases["0-9" if kind == "9" else "A-Z" if run.isupper() else "a-z" if run.islower() else "A-Za-z"] += count
        lengths[f"{{{len(run)}}}"] += count
    # A counter that is not padded with zeros will outgrow its width.
    can_grow = kind == "9" and len(lengths) > 1 and not any(len(run) > 1 and run[0] == "0" for run in runs)
    length = None if can_grow else _agreed(lengths, SAME_LENGTH)
    return f"[{_agreed(cases, DOMINANT) or 'A-Za-z'}]{length or '+'}".removesuffix("{1}")


def _word(runs: Counter[str]) -> str | None:
    """Looks for a fixed prefix or unit. A word is not fixed if another is too common in its place to be a typo."""
    word = _agreed(runs, DOMINANT)
    rivals = [count for run, count in runs.items() if run != word]
    return word if max(rivals, default=0) <= 0.02 * runs.total() else None


def _agreed(counts: Mapping[str, int], share: float) -> str | None:
    commonest = max(counts, key=counts.__getitem__)
    return commonest if counts[commonest] >= share * sum(counts.values()) else None
