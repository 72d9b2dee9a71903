"""Which incidents probably have one origin. Pure: no clock, no storage."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from dq_assets.incidents.incident import RULES_ORIGIN, Incident, State

SHORTAGES = ("freshness", "volume", "row_count")
"""The types of incident that say that a table is late, short or empty."""


def may_be_related(incident: Incident) -> bool:
    issue = incident.issue
    has_a_tie = bool(issue.bad_load or issue.parent_table) or issue.key.error_type in SHORTAGES
    return has_a_tie and incident.origin == RULES_ORIGIN and incident.status is not State.RESOLVED


def find_related(incidents: Sequence[Incident]) -> dict[str, list[Incident]]:
    """For each of these that has any, by its id, the others that are related to it, in the order given.

    Two unresolved incidents are related when one check found a bad load of the same table for both, or when the
    orphans of one point at a table that the other says is late, short or empty.
    """
    candidates = list(filter(may_be_related, incidents))
    loads, orphans, shortages = defaultdict(set), defaultdict(set), defaultdict(set)
    for place, incident in enumerate(candidates):
        issue = incident.issue
        if issue.bad_load:
            for found_at in filter(None, (incident.first_load_at, issue.bad_load.until)):
                loads[issue.key.source_table, found_at].add(place)
        if issue.parent_table:
            orphans[issue.parent_table].add(place)
        if issue.key.error_type in SHORTAGES:
            shortages[issue.key.source_table].add(place)

    ties = [(places, places) for places in loads.values()]
    for table in orphans.keys() & shortages.keys():
        ties += [(orphans[table], shortages[table]), (shortages[table], orphans[table])]
    others: dict[int, set[int]] = defaultdict(set)
    for these, those in ties:
        for place in these:
            others[place] |= those - {place}
    return {
        candidates[place].incident_id: [candidates[other] for other in sorted(found)]
        for place, found in others.items()
        if found
    }


def group_of(incident: Incident, related: Mapping[str, Sequence[Incident]]) -> Iterator[Incident]:
    """The others that are related to it, directly or through one another, the nearest first."""
    seen, waiting = {incident.incident_id}, [incident]
    for current in waiting:
        for other in related.get(current.incident_id, ()):
            if other.incident_id not in seen:
                seen.add(other.incident_id)
                waiting.append(other)
                yield other
