"""A week's report as it is stored: its figures, and how far it was delivered."""

from dataclasses import dataclass
from datetime import date, datetime

from dq_assets.ledger import schema
from dq_assets.ledger.ledger import Ledger
from dq_assets.ledger.store import Store
from dq_assets.model.records import Record
from dq_assets.model.weeks import Figures


@dataclass(frozen=True)
class WeeklyReport:
    week_ending: date
    figures: Figures
    gaps: tuple[str, ...] = ()
    """Why the figures may be incomplete."""
    pushed_to_datadog: bool = False
    datadog_note: str = ""
    errors: tuple[str, ...] = ()
    tried_at: datetime | None = None
    is_announced: bool = False
    """It is meant for Slack, which a backfill is not."""

    @property
    def note(self) -> str:
        return " ".join(part for part in (*(f"Incomplete: {gap}" for gap in self.gaps), self.datadog_note) if part)


def stored_reports(ledger: Ledger) -> Store[WeeklyReport]:
    """By the key of their week."""
    return ledger.store(schema.weekly_reports, WeeklyReport)


def report_record(report: WeeklyReport) -> Record:
    figures = report.figures
    numbers = {"avg_resolution_hours": None, **figures.numbers()}
    return {
        "week_ending": report.week_ending.isoformat(),
        "total_resolved": figures.resolved_count,
        **numbers,
        "issues_by_source": figures.issues_by_source,
        "complete": not report.gaps,
        "pushed_to_datadog": report.pushed_to_datadog,
        "note": report.note,
    }
