"""Fails when any column of the last day's rows, or the last load's, is unlike the table's own earlier ones."""

from collections.abc import Sequence
from datetime import date

from dq_assets.model import Dimension, Memory
from dq_assets.rules import values
from dq_assets.rules.calendars import split_calendar
from dq_assets.rules.check import Evidence, Judgement, RuleType, TableCheck, Target
from dq_assets.rules.drift.columns import watched_columns
from dq_assets.rules.drift.days import days_sql, judge_days
from dq_assets.rules.drift.history import History
from dq_assets.rules.drift.profiles import Profiles, read_profiles
from dq_assets.rules.drift.report import judgement_of


def build(target: Target) -> TableCheck:
    target.refuse_threshold()
    typed, calendar = split_calendar(target.rule.constraint)
    field = target.column()
    day_sql = values.as_day(field, target.clock)
    columns = watched_columns(typed, target.table, [field.name])
    names = {column.name for column in columns}
    personal: set[str] = set()

    def judge(evidence: Evidence) -> Judgement:
        def read(days: Sequence[date]) -> dict[date, Profiles]:
            found = read_profiles(evidence.aggregate, columns, personal, days_sql(days, field, day_sql), [day_sql])
            return {day: profiles for (day,), profiles in found.items()}

        last = calendar.last_to_judge(target.clock.now.astimezone(target.clock.timezone))
        # Under `--as-of`, the memory may be of days that have not come yet.
        history = History(evidence.memory if (evidence.memory.last_day or last) <= last else Memory(), names, personal)
        latest = judge_days(history, last, calendar, read)
        kept = history.memory(last)
        return judgement_of(history, latest, kept, "day", personal, shares_values=target.rule.share_values)

    shown = ", ".join(column.sql for column in columns if column.name not in personal)
    description = f"the rows of a day, by {field.name}{calendar.words}, must be like those of earlier days"
    return TableCheck(description, judge, (f"SELECT {shown} FROM {target.table.sql}",))


TYPE = RuleType("drift", ("data drift", "distribution", "anomaly"), build, Dimension.CONSISTENCY, remembers=True)
