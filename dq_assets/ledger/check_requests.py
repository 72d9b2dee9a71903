"""Tables that someone asked to have checked again, until a scan has done so."""

from datetime import datetime

import sqlalchemy as sa

from dq_assets.incidents.outcomes import covers
from dq_assets.ledger.ledger import Ledger
from dq_assets.ledger.shelf import Shelf
from dq_assets.model import Scan


def check_requests(ledger: Ledger) -> Shelf[datetime]:
    """When each was last asked for, by table."""
    return ledger.shelf("check requests", datetime)


def request_check(ledger: Ledger, source_table: str, at: datetime) -> None:
    with ledger.writing() as writer:
        check_requests(ledger).put_many({source_table: at}, writer.connection)


def settle_requests(ledger: Ledger, scan: Scan, connection: sa.Connection) -> None:
    """A scan that was already under way may have read the table before it was mended, so it settles nothing."""
    shelf = check_requests(ledger)
    done = [table for table, at in shelf.all().items() if at <= scan.started_at and covers(scan.only_tables, table)]
    shelf.remove(*done, connection=connection)
