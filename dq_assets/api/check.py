"""`dq_assets.check`: a check for a script, a pipeline or a notebook."""

import os
from collections.abc import Iterable, Mapping

from dq_assets.api.report import Report
from dq_assets.app import check as checking
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Ruleset
from dq_assets.model.errors import DqError
from dq_assets.rules.dicts import parse_dicts
from dq_assets.settings import load_settings


class _WithoutLedger(Workspace):
    def existing_ledger(self) -> None:
        """What an installation on this machine has accepted must not change a script's answer."""


def check(
    database_url: str,
    rules: str | os.PathLike[str] | Iterable[Mapping[str, object]],
    tables: str | Iterable[str] | None = None,
) -> Report:
    """Checks every row against the rules. It stores nothing, sends nothing and reads no ledger.

    `rules` is the path of a CSV or xlsx file, a Google Sheets URL, or a list of dicts with the sheet's columns as keys.
    Raises DqError if there is no rule to run. A rule that could not run is in the report, with the status `error`.
    """
    for name, given in (("database_url", database_url), ("rules", rules)):
        # Otherwise a variable that was never set would fall back on DQ_DATABASE_URL, and check another database.
        if given is None or (isinstance(given, str) and not given.strip()):
            raise DqError(f"{name} is empty.")
    if isinstance(rules, str | os.PathLike):
        sheet, ruleset = os.fspath(rules), None
    else:
        sheet, ruleset = None, Ruleset(parse_dicts(rules))
    settings = load_settings(database_url=database_url, rules=sheet, rules_origin="rules", airtable_token="")
    request = checking.CheckRequest((tables,) if isinstance(tables, str) else tuple(tables or ()))
    with _WithoutLedger(settings, read_only=True) as workspace:
        scored = checking.check(workspace, request, ruleset=ruleset)
    if not scored.scan.measurements:
        raise DqError(" ".join(fault.message for fault in scored.scan.faults))
    return Report.of(scored)
