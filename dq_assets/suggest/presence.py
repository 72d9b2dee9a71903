"""Finds required fields, fields that are required in some rows only, and fields that are left out together."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import combinations

import numpy as np

from dq_assets.postgres.quoting import all_of, literal
from dq_assets.postgres.tables import Kind
from dq_assets.suggest import names
from dq_assets.suggest.dependencies import MANY_GROUPS, Dependency
from dq_assets.suggest.documents import Elements, Inner
from dq_assets.suggest.draft import Draft, list_cell
from dq_assets.suggest.exemptions import NEARLY_ALL, Exemption, find_exemption, find_states
from dq_assets.suggest.profile import Field, Profile, folded

MOST_MISSING = 0.05
MOST_BLANK = 1 / 3
# Where the table declares NOT NULL on other columns, a column without it was probably left optional on purpose.
MOST_MISSING_IF_OPTIONAL = 0.01
MOST_MISSING_IF_KNOWN = 0.65
FEWEST_GAPS = 10
MOST_EXEMPTIONS = 2


def find_presence(profile: Profile, dependencies: Mapping[Field, Dependency]) -> list[Draft]:
    states = find_states(profile)
    fields = [field for field in profile.fields if field.values and not isinstance(field, Elements)]
    known = {field for field in fields if _is_known_from_its_group(field, dependencies.get(field))}
    groups = _left_out_together([field for field in fields if field not in known], states)
    drafts = list(map(_together_draft, groups))
    for field in fields:
        if conditional := _required_in_some_rows(field, states):
            drafts.append(conditional)
        elif field in known:
            reason = f"Where it is left out, other rows with the same {dependencies[field].determinant.name} have it."
            drafts.append(_required(field, reason, most_failing=MOST_MISSING_IF_KNOWN))
        elif not any(field in group for group in groups) and _is_mostly_filled(field, profile, dependencies.get(field)):
            is_nearly_full = len(field.gaps) <= MOST_MISSING * len(field.cells)
            reason = "Nearly every row has a value." if is_nearly_full else "Most rows have a value."
            drafts.append(_required(field, reason, most_failing=2 * (MOST_MISSING if is_nearly_full else MOST_BLANK)))
        elif markers := _markers(field):
            reason = "It may be left out, but a marker hides that from queries: store NULL."
            drafts.append(Draft((field.column,), "blank", reason, markers, f"trim({field.column.sql}) <> ''", 1))
    return drafts


def _markers(field: Field) -> str:
    return list_cell(sorted(set(map(folded, field.absences)) - {""}))


def _required(field: Field, reason: str, most_failing: float, condition: str = "") -> Draft:
    rule_type = "blank" if field.column.kind is Kind.TEXT else "null"
    return Draft((field.column,), rule_type, reason, _markers(field), condition, most_failing)


def _is_mostly_filled(field: Field, profile: Profile, dependency: Dependency | None) -> bool:
    required = profile.guarantees.required
    if field.name in required:
        return field.column.kind is Kind.TEXT and len(field.gaps) <= MOST_BLANK * len(field.cells)
    if names.is_optional(field.name):
        return False
    # A document may leave a key out, and so may whole groups, such as all the lines of a guest's order.
    is_left_out_by_group = dependency and dependency.group_count >= MANY_GROUPS
    if isinstance(field.column, Inner) or is_left_out_by_group:
        return len(field.gaps) <= MOST_MISSING * len(field.cells)
    # A NULL is the proper way to leave a value out, so it is less suspect than a blank.
    is_declared_optional = bool(required.difference(profile.table.primary_key))
    is_free_text = field.column.kind is Kind.TEXT and not names.mentions(field.name, names.CONTACT)
    most_nulls = MOST_MISSING_IF_OPTIONAL if is_declared_optional else MOST_BLANK if is_free_text else MOST_MISSING
    return field.tally[None] <= most_nulls * len(field.cells) and len(field.gaps) <= MOST_BLANK * len(field.cells)


def _is_known_from_its_group(field: Field, dependency: Dependency | None) -> bool:
    if not dependency or dependency.group_count < MANY_GROUPS:
        return False
    keys = dependency.determinant.real
    filled = {key for key, value in zip(keys, field.real, strict=True) if value is not None} - {None}
    is_known = sum(keys[row] in filled for row in field.gaps) > NEARLY_ALL * len(field.gaps)
    return is_known and len(field.gaps) <= MOST_MISSING_IF_KNOWN * len(field.cells)


def _required_in_some_rows(field: Field, states: Sequence[Field]) -> Draft | None:
    others = [state for state in states if state is not field]
    exemptions: list[Exemption] = []
    exempt: set[int] = set()
    while len(exemptions) < MOST_EXEMPTIONS and (exemption := find_exemption(field.gaps - exempt, others)):
        exemptions.append(exemption)
        exempt |= exemption.rows
    left = len(field.cells) - len(exempt)
    if not exemptions or left < 2 * FEWEST_GAPS or len(field.gaps - exempt) > MOST_MISSING * left:
        return None
    reason = f"Whether it has a value depends on {' and '.join(each.state.name for each in exemptions)}."
    return _required(field, reason, 2 * MOST_MISSING, all_of(*(each.filter for each in exemptions)))


def _left_out_together(fields: Sequence[Field], states: Sequence[Field]) -> list[list[Field]]:
    """Joins each field to the one whose gaps are most like its own."""
    optional = [field for field in fields if FEWEST_GAPS <= len(field.gaps) <= len(field.cells) - FEWEST_GAPS]
    groups: dict[Field, list[Field]] = {}
    for _, one, other in sorted(_pairs_with_like_gaps(optional), key=lambda pair: pair[0]):
        # Steps such as paid and shipped differ in the rows that are between the two.
        if (one not in groups or other not in groups) and not find_exemption(one.gaps ^ other.gaps, states):
            group = groups.get(one) or groups.get(other) or []
            group += [each for each in (one, other) if each not in group]
            groups[one] = groups[other] = group
    return [sorted(group, key=fields.index) for field, group in groups.items() if field is group[0]]


def _pairs_with_like_gaps(fields: Sequence[Field]) -> Iterator[tuple[int, Field, Field]]:
    masks = {field: _as_bits(field.gaps, len(field.cells)) for field in fields}
    for one, other in combinations(fields, 2):
        both, apart = (masks[one] & masks[other]).bit_count(), (masks[one] ^ masks[other]).bit_count()
        neither = len(one.cells) - both - apart
        if min(both, neither) >= max(FEWEST_GAPS, 2 * apart) and apart <= 2 * MOST_MISSING * len(one.cells):
            yield apart, one, other


def _as_bits(rows: Set[int], row_count: int) -> int:
    flags = np.zeros(row_count, dtype=bool)
    flags[list(rows)] = True
    return int.from_bytes(np.packbits(flags).tobytes())


def _together_draft(group: Sequence[Field]) -> Draft:
    def value(field: Field) -> str:
        listed = ", ".join(literal(each) for each in sorted(field.absences) if each.isprintable())
        return f"CASE WHEN {field.column.sql} NOT IN ({listed}) THEN 1 END" if listed else field.column.sql

    condition = f"num_nulls({', '.join(map(value, group))}) IN (0, {len(group)})"
    reason = "These columns are nearly always filled together or left out together."
    return Draft(tuple(field.column for field in group), "expression", reason, condition)
