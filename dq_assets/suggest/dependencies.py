"""Finds columns that another column determines, such as a city by its postcode."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from dq_assets.postgres.quoting import all_of
from dq_assets.postgres.tables import Kind
from dq_assets.suggest.draft import MOST_FAILING, Draft, name_cell
from dq_assets.suggest.profile import Field, Profile

DETERMINANTS = (Kind.TEXT, Kind.INTEGER, Kind.UUID, Kind.ENUM)
FEWEST_CONFIRMED = 30
FEWEST_GROUPS = 3
# With fewer groups, a mere tendency looks like a law, so hardly any exception is allowed.
MANY_GROUPS, MOST_FAILING_IN_FEW_GROUPS = 10, 0.01
LEAST_REPEATED = 0.25
GLANCE_PAIRS = 200
# A dissenting value with this share of the winner's rows is a second truth, as with two towns of one name.
RIVAL = 0.25


@dataclass(frozen=True)
class Dependency:
    field: Field
    determinant: Field
    confirmed: int
    """Rows that agree with an earlier row of their group."""
    dissent: Counter[str]

    @property
    def agreement(self) -> float:
        return self.confirmed / (self.confirmed + self.dissent.total())

    @property
    def outvoted(self) -> set[str]:
        return {value for value, count in self.dissent.items() if count > self.field.counts[value] / 2}

    @property
    def draft(self) -> Draft:
        filters = (self.determinant.filter, self.field.filter)
        reason = f"Rows with the same {self.determinant.name} nearly always agree on it."
        condition = all_of(*filters) if any(filters) else ""
        return Draft((self.field.column,), "consistent", reason, name_cell(self.determinant.name), condition)


def find_dependencies(profile: Profile) -> dict[Field, Dependency]:
    """Finds, for each column that others determine, the one that determines it best."""
    found: dict[Field, list[Dependency]] = defaultdict(list)
    for determinant in profile.fields:
        if determinant.column.kind not in DETERMINANTS or determinant.is_measure:
            continue
        pairs = _pairs_of_rows(determinant)
        if len(pairs) < max(FEWEST_CONFIRMED, LEAST_REPEATED * len(determinant.values)):
            continue
        glance = pairs[:: len(pairs) // GLANCE_PAIRS + 1]
        for field in profile.fields:
            is_worth_a_vote = field is not determinant and len(field.counts) > 1 and _mostly_agree(field, glance)
            if is_worth_a_vote and (dependency := _vote(field, determinant)):
                found[field].append(dependency)
    return {field: max(each, key=lambda one: (one.agreement, one.confirmed)) for field, each in found.items()}


def _pairs_of_rows(determinant: Field) -> list[tuple[int, int]]:
    """Pairs each row with the previous row of its group."""
    latest: dict[str, int] = {}
    pairs = []
    for row, value in enumerate(determinant.real):
        if value is not None:
            if value in latest:
                pairs.append((latest[value], row))
            latest[value] = row
    return pairs


def _mostly_agree(field: Field, pairs: list[tuple[int, int]]) -> bool:
    """Rules out most of a wide table's pairs of columns at a glance."""
    cells = field.real
    agreements = [cells[one] == cells[other] for one, other in pairs if cells[one] and cells[other]]
    return sum(agreements) > (1 - 3 * MOST_FAILING) * len(agreements)


def _vote(field: Field, determinant: Field) -> Dependency | None:
    groups: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for (key, value), count in Counter(zip(determinant.real, field.real, strict=True)).most_common():
        if key is not None and value is not None:
            groups[key].append((count, value))
    [(usual, _)] = field.counts.most_common(1)
    dissent: Counter[str] = Counter()
    confirmed = rivals = repeated_groups = unusual_confirmed = unusual_dissent = 0
    for (votes, winner), *losers in groups.values():
        confirmed += votes - 1
        repeated_groups += votes > 1
        dissent.update({value: count for count, value in losers})
        rivals += sum(count for count, _ in losers if count > 1 and count >= RIVAL * votes)
        if winner != usual:
            unusual_confirmed += votes - 1
            unusual_dissent += sum(count for count, _ in losers)
    most_failing = MOST_FAILING if repeated_groups >= MANY_GROUPS else MOST_FAILING_IN_FEW_GROUPS
    holds = (
        confirmed >= FEWEST_CONFIRMED
        and repeated_groups >= FEWEST_GROUPS
        and dissent.total() <= most_failing * confirmed
        and rivals <= dissent.total() / 3
        # Anything "determines" a column that is nearly constant, unless it also predicts the other values.
        and unusual_confirmed >= max(FEWEST_CONFIRMED / 3, unusual_dissent / (2 * MOST_FAILING))
    )
    return Dependency(field, determinant, confirmed, dissent) if holds else None
