"""Tells a table rule which rows came after a mark. It reads nothing until it is asked."""

from datetime import datetime
from functools import cached_property

from dq_assets.model import Basis, Mark
from dq_assets.postgres.slices import extent_of
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.scan.loads.marks import Marking
from dq_assets.scan.loads.sizes import EVERY_ROW, can_tell
from dq_assets.scan.plan import Plan, Step


class TableLoads:
    def __init__(self, step: Step, plan: Plan, snapshot: Snapshot, rows: int, database: str, at: datetime) -> None:
        self._step, self._plan, self._snapshot = step, plan, snapshot
        self._rows, self._database, self._at = rows, database, at
        self._bases: dict[str, Basis] = {}

    @cached_property
    def mark(self) -> Mark:
        extras = self._marking.extras
        extras.by_slice = self._snapshot.query(f"SELECT {', '.join(extras.aggregates)} FROM {self._table_sql} LIMIT 1")
        return self._marking.new_mark(self._at, self._rows)

    def basis(self, mark: Mark) -> Basis:
        if mark.mark_id not in self._bases:
            self._bases[mark.mark_id] = self._find_basis(mark)
        return self._bases[mark.mark_id]

    def since(self, mark: Mark, basis: Basis) -> str | None:
        if basis is Basis.TABLE:
            return EVERY_ROW
        return self._marking.written_since(mark) if basis is Basis.WRITTEN else self._marking.above(mark)

    def _find_basis(self, mark: Mark) -> Basis:
        written = self._count(self._marking.written_since(mark))
        if written is not None and can_tell(written, self._rows, mark):
            return Basis.WRITTEN
        above = self._count(self._marking.above(mark))
        # A table that was rebuilt with the same ids has none above the mark, and has been loaded all the same.
        if above is not None and can_tell(above, self._rows, mark) and (above or not written):
            return Basis.COLUMN
        return Basis.TABLE

    def _count(self, condition: str | None) -> int | None:
        return (
            self._snapshot.query(f"SELECT count(*) FROM {self._table_sql} WHERE {condition}")[0][0]
            if condition
            else None
        )

    @cached_property
    def _marking(self) -> Marking:
        extent = extent_of(self._plan.scope.table, self._snapshot)
        return Marking(self._plan, extent, self._snapshot, self._step.target.clock, self._database)

    @property
    def _table_sql(self) -> str:
        return self._plan.scope.table.sql
