"""The week's few lines in Slack."""

from collections.abc import Sequence

from dq_assets.model import Severity
from dq_assets.model.weeks import Figures
from dq_assets.reports.weekly import WeeklyReport
from dq_assets.services.slack.blocks import Listing, Message, code, header, listings, section


def weekly_message(report: WeeklyReport, before: Figures, errors: Sequence[str]) -> Message:
    figures = report.figures

    def changed(name: str) -> str:
        now, then = getattr(figures, name), getattr(before, name)
        return f"{now:,} ({now - then:+,} on last week)" if now != then else f"{now:,} (same as last week)"

    by_severity = ", ".join(f"{getattr(figures, f'{each.lower()}_count'):,} {each}" for each in Severity)
    average = "" if figures.avg_resolution_hours is None else f", in {figures.avg_resolution_hours:g} h on average"
    lines = [
        f"*Detected* {changed('total_detected')}: {by_severity}",
        f"*Resolved* {changed('resolved_count')}: {figures.resolved_within_sla:,} within SLA{average}",
        f"*Open* {changed('open_count')}: {figures.carry_over_count:,} carried over, {figures.muted_count:,} muted",
    ]
    title = f"Data Quality — week ending {report.week_ending}"
    problems = listings(
        Listing("Incomplete", [code(gap, 250) for gap in report.gaps]),
        Listing("Not delivered", [code(error, 250) for error in errors]),
    )
    text = f"{title}: {figures.total_detected:,} detected, {figures.resolved_count:,} resolved"
    return Message(text, (header(title), section("\n".join(lines)), *problems))
