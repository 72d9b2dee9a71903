"""A monitor with a database, a ledger and a stand-in for each service, all on one fake clock."""

from contextlib import ExitStack

from dq_assets.app.check import CheckRequest, check, scan_tables
from dq_assets.app.deliver import Services
from dq_assets.app.follow_up import do_chores
from dq_assets.app.record import record
from dq_assets.defs.launch import Launcher
from dq_assets.incidents.actions import Person
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import TriggerType
from dq_assets.scoring.issues import score_scan
from dq_assets.services.inputs import load_rules, load_sources
from dq_assets.settings import load_settings
from dq_assets_tests.standins.airtable import Airtable
from dq_assets_tests.standins.jira import Jira
from dq_assets_tests.standins.slack import Slack
from dq_assets_tests.support import FakeTimer, rule

FIELDS = ("a", "b", "c")


class World(ExitStack):
    """Watches `t`, whose 100 rows have a null rule on each of `a`, `b` and `c`."""

    def __init__(self, db, monkeypatch, timer=None):
        super().__init__()
        self.db, self.monkeypatch, self.timer = db, monkeypatch, timer or FakeTimer()
        self.workspace = None
        db.sql("CREATE TABLE t AS SELECT id, 1 AS a, 1 AS b, 1 AS c FROM generate_series(1, 100) AS id")
        db.write_rules(*(rule("t", field, "null") for field in FIELDS))
        self.configure()

    def configure(self, **variables):
        """Sets DQ_ variables, or removes those given as None."""
        for name, value in variables.items():
            self.monkeypatch.delenv(name) if value is None else self.monkeypatch.setenv(name, str(value))
        self.workspace = self.enter_context(Workspace(load_settings(), self.timer))

    def add(self, standin):
        self.enter_context(standin)
        standin.clock = lambda: self.timer.now().timestamp()
        self.configure(**getattr(standin, "env", {}))
        return standin

    def add_services(self, cloud=True):
        self.airtable, self.jira, self.slack = self.add(Airtable()), self.add(Jira(cloud=cloud)), self.add(Slack())
        return self

    @property
    def ledger(self):
        return self.workspace.ledger

    def nulls(self, **counts):
        """Makes so many rows NULL in each field: 1 is Moderate, 5 High and 25 Critical."""
        self.db.sql(
            "UPDATE t SET " + ", ".join(f"{name} = CASE WHEN id > {n} THEN 1 END" for name, n in counts.items())
        )

    def scan(self, *tables):
        """A check that has come as far as its scores. `record` finishes it."""
        workspace = self.workspace
        found = scan_tables(workspace, load_rules(workspace), load_sources(workspace), CheckRequest(tables))
        return score_scan(found, workspace.settings)

    def record(self, scored):
        return record(self.workspace, scored)

    def run(self, hours=0.1, tables=(), trigger=TriggerType.MANUAL, baseline=False, **nulls):
        """So many hours on, with so many NULLs. The errors of the services that failed."""
        self.timer.advance(hours=hours)
        if nulls:
            self.nulls(**nulls)
        self.scored = check(self.workspace, CheckRequest(tables, trigger, baseline))
        return [report.error for report in Services(self.workspace).to_all() if report.error]

    def run_in_dagster(self, hours=0.1, **options):
        self.timer.advance(hours=hours)
        with Launcher.open(self.workspace) as launcher:
            return launcher.check(**options)

    def follow_up(self, minutes=5):
        self.timer.advance(minutes=minutes)
        return do_chores(Services(self.workspace))

    def incident(self, field="a"):
        """The newest on this field."""
        return max(
            (each for each in self.ledger.select() if each.key.field_name == field), key=lambda each: each.first_seen
        )

    def changes(self, field="a"):
        """Without the reminders."""
        name = self.incident(field).incident_id
        return [event.change.value for event in self.ledger.events_of([name])[name] if event.change != "overdue"]

    def person(self, note=""):
        self.timer.advance(minutes=1)
        return Person("ana", self.timer.now(), note)

    def act(self, action, field="a"):
        return self.ledger.act(self.incident(field).incident_id, action)

    @property
    def rows(self):
        return self.airtable.rows("IssuesLog")

    @property
    def last_message(self):
        return self.slack.text_of(self.slack.messages[-1])
