"""How a step says that something is wrong: a check's result, or a failure in plain words."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import dagster as dg

from dq_assets.defs.tables import plain
from dq_assets.model.errors import DqError

T = TypeVar("T")
Events = Iterator[dg.Output[T] | dg.AssetCheckResult | dg.AssetMaterialization | dg.AssetCheckEvaluation]

WARN, ERROR = dg.AssetCheckSeverity.WARN, dg.AssetCheckSeverity.ERROR
DELIVERED = "delivered"
ALREADY_REPORTED = "already_reported"
PROBLEMS_SHOWN = 10


def check_result(
    name: str,
    problems: Iterable[str | None],
    severity: dg.AssetCheckSeverity = WARN,
    metadata: Mapping[str, Any] | None = None,
) -> dg.AssetCheckResult:
    """It passes if there are no problems."""
    found = list(dict.fromkeys(filter(None, problems)))
    more = [f"And {len(found) - PROBLEMS_SHOWN:,} more."] if len(found) > PROBLEMS_SHOWN else []
    description = "\n\n".join(map(plain, [*found[:PROBLEMS_SHOWN], *more])) or None
    return dg.AssetCheckResult(
        check_name=name, passed=not found, severity=severity, description=description, metadata=metadata
    )


def evaluation(key: dg.AssetKey, result: dg.AssetCheckResult) -> dg.AssetCheckEvaluation:
    """The same result, for a step to report on an asset that is not its own."""
    return dg.AssetCheckEvaluation(
        asset_key=key,
        check_name=str(result.check_name),
        passed=result.passed,
        severity=result.severity,
        description=result.description,
        metadata=result.metadata,
    )


def fail_for(problems: Iterable[str | None]) -> None:
    """Fails the step if there are problems. They are in the ledger and the summary, so they raise no second alert."""
    if text := " ".join(dict.fromkeys(filter(None, problems))):
        raise dg.Failure(text, metadata={ALREADY_REPORTED: True})


def require_delivered(errors: Iterable[str | None]) -> Iterator[dg.AssetCheckResult]:
    """Yields a failed `delivered` check and fails the step, if there are errors. The asset is then not materialized."""
    if found := list(filter(None, errors)):
        yield check_result(DELIVERED, found, ERROR)
        fail_for(found)


@contextmanager
def plain_failures() -> Iterator[None]:
    """What the user can mend is shown as its sentence."""
    try:
        yield
    except DqError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
