"""The asset that grades each table against its promises."""

import dagster as dg
import pandas as pd

from dq_assets.defs.checking import GROUP
from dq_assets.defs.metadata import describe
from dq_assets.defs.resources import Monitor, plain_failures
from dq_assets.reports.sla_rates import read_slas
from dq_assets.reports.slas import Grade


@dg.asset(deps=["incidents"], group_name=GROUP, kinds={"pandas"})
def table_slas(workspace: Monitor) -> dg.MaterializeResult[pd.DataFrame]:
    """One row for each table checked today: PASS or FAIL by dimension, the rates, and 30-day availability."""
    with plain_failures():
        rows = read_slas(workspace.ledger, since=workspace.local(workspace.now()).date())
    failing = int((rows["overall_status"] == Grade.FAIL).sum())
    metadata = {
        **describe(rows, "slas"),
        "tables_failing": failing,
        "tables_passing": int((rows["overall_status"] == Grade.PASS).sum()),
    }
    return dg.MaterializeResult(value=rows, metadata=metadata)
