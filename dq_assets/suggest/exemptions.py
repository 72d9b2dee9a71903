"""Finds the status or kind of row that explains why some rows are unlike the rest, as a refund explains a minus."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass

from dq_assets.postgres.quoting import literal
from dq_assets.postgres.tables import MOMENTS, Kind
from dq_assets.suggest import names
from dq_assets.suggest.profile import Field, Profile
from dq_assets.suggest.value_sets import FEWEST_ROWS, is_quotable

MOST_STATES = 12
MOST_STATELESS = 0.05
NEARLY_ALL = 0.8
FEWEST_EXPLAINED, LEAST_EXPLAINED = 5, 0.1


@dataclass(frozen=True)
class Exemption:
    """The values of another column, such as a status, whose rows are nearly all unusual in the same way."""

    state: Field
    values: frozenset[str]

    @property
    def rows(self) -> set[int]:
        return {row for row, cell in enumerate(self.state.cells) if cell in self.values}

    @property
    def filter(self) -> str:
        # Listing the other values keeps a new status from failing the rule.
        others = sorted(value for value, count in self.state.counts.items() if count >= FEWEST_ROWS)
        listed = ", ".join(literal(value) for value in others if value not in self.values)
        return f"{self.state.column.sql} IN ({listed})"


def find_states(profile: Profile) -> list[Field]:
    return list(filter(_is_state, profile.fields))


def _is_state(field: Field) -> bool:
    """A sender or a period with unusual rows is a fault in the feed, so neither can excuse them."""
    return (
        1 < len(field.counts) <= MOST_STATES
        and field.column.kind not in (*MOMENTS, Kind.JSON, Kind.ARRAY, Kind.COMPOSITE, Kind.FLOAT)
        and len(field.gaps) <= MOST_STATELESS * len(field.cells)
        and not names.mentions(field.name, names.SENDER | names.CALENDAR)
        and not field.may_be_personal
        and all(map(is_quotable, field.counts))
    )


def find_exemption(rows: Set[int], states: Sequence[Field]) -> Exemption | None:
    """Finds the values of one column that account for most of these rows, and for hardly any others."""
    best, most = None, max(FEWEST_EXPLAINED - 1, LEAST_EXPLAINED * len(rows))
    for state in states:
        found = Counter(map(state.cells.__getitem__, rows))
        usual = [value for value, count in state.counts.items() if count >= FEWEST_ROWS]
        values = frozenset(value for value in usual if found[value] >= NEARLY_ALL * state.counts[value])
        if len(values) < len(usual) and (covered := sum(found[value] for value in values)) > most:
            best, most = Exemption(state, values), covered
    return best
