"""Errors meant for people. Their text is a whole sentence and holds no secret and no cell value."""

from collections.abc import Iterator
from contextlib import contextmanager


class DqError(Exception):
    """Something the user can mend. Commands print it without a traceback."""


class LedgerError(DqError):
    """The ledger cannot be opened, read or written."""


class NoLedger(LedgerError):
    """A command that only looks found no ledger, and creates none."""


class CellError(DqError):
    """A fault in one cell of the sheet, named by its column."""

    def __init__(self, column: str, problem: str) -> None:
        super().__init__(problem)
        self.column = column


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Says what to install when a configured feature lacks its library."""
    try:
        yield
    except ImportError:
        raise DqError(
            f"{feature} needs the {extra} extra. In the project's folder: pip install '.[{extra}]'."
        ) from None
