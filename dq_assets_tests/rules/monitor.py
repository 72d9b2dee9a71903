"""A monitor with a ledger and a clock that tests move, for rules that depend on earlier scans."""

from dq_assets.app.check import CheckRequest, check
from dq_assets.incidents.actions import Person
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import TriggerType
from dq_assets.settings import load_settings
from dq_assets_tests.support import FakeTimer


class Monitor(Workspace):
    def __init__(self, start="2026-03-10T06:00:00Z"):
        super().__init__(load_settings(), FakeTimer(start))

    def scan(self, *tables, with_referrers=False, **later):
        self.timer.advance(**later or {"minutes": 1})
        return check(self, CheckRequest(tables, TriggerType.IMPORT if with_referrers else TriggerType.RECHECK)).scan

    def measure(self, **later):
        [measurement] = self.scan(**later).measurements
        assert measurement.status != "error", measurement.message
        return measurement

    def accept(self, action="resolve"):
        [incident] = self.ledger.unresolved()
        self.ledger.act(incident.incident_id, getattr(Person("ann", self.now()), action))

    def resolutions(self):
        return [each.resolution for each in sorted(self.ledger.select(), key=lambda each: each.first_seen)]


def daily_rows(db, counts, last="2026-03-09"):
    """A table `t` whose days, up to `last`, have these numbers of rows."""
    db.sql("DROP TABLE IF EXISTS t; CREATE TABLE t (day date)")
    db.sql(
        "INSERT INTO t SELECT %s::date - (%s - place)::int "
        "FROM unnest(%s::int[]) WITH ORDINALITY AS days (n, place), generate_series(1, n)",
        [last, len(counts), counts],
    )


def add_rows(db, day, count):
    db.sql("INSERT INTO t SELECT %s::date FROM generate_series(1, %s)", [day, count])
