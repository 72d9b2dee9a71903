"""What falls due between scans: rechecks, monitors, deadlines, polling Jira, and catching up with a service."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from dq_assets.app.deliver import Services, catch_up
from dq_assets.app.health import collect_health, run_due_monitors
from dq_assets.app.rechecks import recheck, tables_to_recheck
from dq_assets.app.weekly import retry_week, undelivered_week
from dq_assets.health.collect import has_deadline_passed
from dq_assets.health.digest import digest_is_behind, publish
from dq_assets.ledger.deadlines import overdue, remind_of_missed
from dq_assets.monitors.running import monitors_have_work
from dq_assets.services.delivery import is_due


@dataclass(frozen=True)
class Chore:
    name: str
    is_due: Callable[[], object]
    do: Callable[[], object]


def chores(services: Services) -> list[Chore]:
    """In the order that they are done. Each may make a later one due."""
    workspace = services.workspace
    ledger, settings, now = workspace.ledger, workspace.settings, workspace.now
    return [
        Chore("rechecks", partial(tables_to_recheck, workspace), partial(recheck, workspace)),
        Chore("pipeline SLAs", partial(has_deadline_passed, workspace), partial(collect_health, workspace)),
        Chore("monitors", partial(monitors_have_work, workspace), partial(run_due_monitors, services)),
        Chore("deadlines", lambda: overdue(ledger, settings, now()), lambda: remind_of_missed(ledger, settings, now())),
        *(
            Chore(service.title, partial(is_due, service), partial(catch_up, service))
            for service in services.in_order()
        ),
        Chore(
            "the health digest",
            partial(digest_is_behind, workspace),
            lambda: publish(workspace, services.slack_channel()),
        ),
        Chore("the weekly report", partial(undelivered_week, workspace), partial(retry_week, services)),
    ]


def do_chores(services: Services) -> list[str]:
    """The names of those that were due. One that fails holds up no other, and then fails the run."""
    done, errors = [], []
    for chore in chores(services):
        try:
            if chore.is_due():
                chore.do()
                done.append(chore.name)
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return done
