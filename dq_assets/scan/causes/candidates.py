"""Compares a sample of the failing rows with one of their population, and suggests causes to count exactly."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from dq_assets.scan.causes.conditions import DAY, TIME, TIME_PREFERENCES, Attribute, Condition
from dq_assets.scan.causes.evidence import (
    BEYOND_CHANCE,
    FEWEST_ROWS,
    LEAST_COVERED,
    LEAST_GAIN,
    Split,
    log_tries,
    merit,
)
from dq_assets.scan.causes.sampling import Sample
from dq_assets.scan.causes.search import Search

MOST_CAUSES = 3
MOST_CONDITIONS = 3
MOST_COMBINED = 24
# A sample may understate a cause, so it has to show only this part of what the exact counts must.
SLACK = 0.75
# Candidates with this part of the best one's merit are too close for a sample to tell apart.
CLOSE = 0.85
MOST_CLOSE = 5
MOST_NARROWER = 2

Values = Sequence[str | None]


@dataclass(frozen=True)
class Candidate:
    conditions: tuple[Condition, ...]
    tries: float
    failing: int
    """One bit for each sampled failing row that meets the conditions."""
    population: int
    """The same for the sample of the population."""

    def __and__(self, other: "Candidate") -> "Candidate":
        return Candidate(
            self.conditions + other.conditions,
            self.tries + other.tries,
            self.failing & other.failing,
            self.population & other.population,
        )


@dataclass(frozen=True)
class Lead:
    """A single condition that is commoner among the failing rows."""

    condition: Condition
    value: str | None
    """What a sampled value equals, or for "from then on" the least that it may be."""
    evidence: float
    tries: float


def independent_share(search: Search) -> float:
    """Duplicates fail in pairs that are alike, and a pair is no more evidence than one row."""
    return 0.5 if search.step.row_check.is_unique_key else 1


class Comparison:
    def __init__(self, search: Search, failing: Sample, population: Sample) -> None:
        self._search, self._failing, self._population = search, failing, population
        own = {column.name for column in search.step.columns_read}
        self._attributes = [each for each in failing.values if each.column.name not in own and population.size]
        self._fewest = max(FEWEST_ROWS, SLACK * LEAST_COVERED * failing.size)

    def is_promising(self) -> bool:
        """Whether any one condition stands out enough to read larger samples."""
        return any(lead.evidence - lead.tries > BEYOND_CHANCE / 2 for lead in self._leads(SLACK * LEAST_GAIN))

    def rivals(self) -> Iterator[list[Candidate]]:
        """For each distinct cause, the ways to state it. A later cause must stand out among the rows left over."""
        candidates = self._combinations()
        failing_left, population_left = (1 << self._failing.size) - 1, (1 << self._population.size) - 1
        for _ in range(MOST_CAUSES):
            ranked = self._ranked(candidates, failing_left, population_left)
            if not ranked:
                return
            best_merit, best = ranked[0]
            alike = [(value, each) for value, each in ranked if _overlap(each.failing, best.failing, failing_left)]
            close = [each for value, each in alike if value >= CLOSE * best_merit]
            # If few sampled rows meet a cause, only exact counts can show that a further condition helps.
            narrower = [each for _, each in alike if set(best.conditions) < set(each.conditions)]
            yield list(dict.fromkeys(close[:MOST_CLOSE] + narrower[:MOST_NARROWER]))
            failing_left &= ~best.failing
            population_left &= ~best.population

    def _ranked(self, candidates: Sequence[Candidate], failing: int, population: int) -> list[tuple[float, Candidate]]:
        """Those that stand out among these sampled rows, each after its merit, the best first."""
        ranked, size, population_size = [], failing.bit_count(), population.bit_count()
        for each in candidates:
            inside, population_inside = (each.failing & failing).bit_count(), (each.population & population).bit_count()
            if inside >= self._fewest and population_size:
                evidence = self._evidence(inside, size, population_inside, population_size)
                gain = inside / size - population_inside / population_size
                if evidence - each.tries > BEYOND_CHANCE / 2 and gain >= SLACK * LEAST_GAIN:
                    ranked.append((merit(each.conditions, evidence, each.tries), each))
        return sorted(ranked, key=itemgetter(0), reverse=True)

    def _combinations(self) -> list[Candidate]:
        """The best single conditions, and all their combinations that cover enough failing rows."""
        leads = sorted(
            self._leads(LEAST_GAIN / 2), key=lambda each: -merit([each.condition], each.evidence, each.tries)
        )
        found: list[Candidate] = []
        for lead in leads[:MOST_COMBINED]:
            attribute = lead.condition.attribute
            masks = (_mask(lead, sample.values[attribute]) for sample in (self._failing, self._population))
            single = Candidate((lead.condition,), lead.tries, *masks)
            found += [single] + [
                each & single
                for each in found
                if len(each.conditions) < MOST_CONDITIONS
                and (each.failing & single.failing).bit_count() >= self._fewest
                if all(condition.attribute is not attribute for condition in each.conditions)
            ]
        return found

    def _leads(self, least_gain: float) -> Iterator[Lead]:
        for attribute in self._attributes:
            failing, population = self._failing.values[attribute], self._population.values[attribute]
            if attribute.is_time:
                yield from self._starts(attribute, failing, population, least_gain)
            counts = Counter(_days(failing) if attribute.is_time else failing)
            common = [(value, count) for value, count in counts.items() if count >= self._fewest]
            if common and attribute.is_time:
                population = _days(population)
            # Sorted, so that the order in which rows were read decides no tie.
            for value, inside in sorted(common, key=repr):
                population_inside = population.count(value)
                if self._gain(inside, population_inside) >= least_gain and (condition := attribute.equal_to(value)):
                    yield self._lead(condition, value, inside, population_inside)

    def _starts(self, attribute: Attribute, failing: Values, population: Values, least_gain: float) -> Iterator[Lead]:
        """The best start for "from then on" among whole days, and among hours, minutes and seconds if it differs."""
        times, population_times = sorted(filter(None, failing)), sorted(filter(None, population))
        seen = set()
        for length in TIME_PREFERENCES:
            leads = []
            for start in dict.fromkeys(time[:length] for time in times):
                inside = len(times) - bisect_left(times, start)
                population_inside = len(population_times) - bisect_left(population_times, start)
                is_enough = inside >= self._fewest and self._gain(inside, population_inside) >= least_gain
                if is_enough and len(start) == length and TIME.fullmatch(start):
                    evidence = self._evidence(inside, self._failing.size, population_inside, self._population.size)
                    leads.append((evidence, start, (inside, population_inside)))
            if leads:
                _, start, counts = max(leads)
                if counts not in seen:
                    seen.add(counts)
                    yield self._lead(attribute.since(start), start, *counts)

    def _lead(self, condition: Condition, value: str | None, inside: int, population_inside: int) -> Lead:
        evidence = self._evidence(inside, self._failing.size, population_inside, self._population.size)
        # A rare value may be missing from the population's sample, yet its failing rows are in the population.
        least_share = inside / self._failing.size * self._search.failing.count / self._search.checked
        share = max(population_inside / self._population.size, least_share)
        return Lead(condition, value, evidence, log_tries(condition, share, len(self._attributes)))

    def _gain(self, inside: int, population_inside: int) -> float:
        return inside / self._failing.size - population_inside / self._population.size

    def _evidence(self, inside: int, size: int, population_inside: int, population_size: int) -> float:
        # The population holds the failing rows too. If all of those are known, their part of its sample is taken out.
        is_whole = self._failing.size == self._search.failing.count
        sampled = self._population.size / self._search.checked if is_whole else 0
        others = max(population_size - size * sampled, 0)
        others_inside = min(max(population_inside - inside * sampled, 0), others)
        weight = self._population.independent_size / self._population.size
        return Split(inside, size, others_inside * weight, others * weight).evidence * independent_share(self._search)


def _days(times: Values) -> Values:
    return [time and time[:DAY] for time in times]


def _mask(lead: Lead, values: Values) -> int:
    if lead.condition.is_onward:
        meets = [value is not None and value >= str(lead.value) for value in values]
    else:
        meets = [value == lead.value for value in (_days(values) if lead.condition.attribute.is_time else values)]
    return int("".join("01"[each] for each in meets), 2)


def _overlap(one: int, other: int, among: int) -> bool:
    """Whether two masks are mostly the same rows."""
    return 2 * (one & other & among).bit_count() > ((one | other) & among).bit_count()
