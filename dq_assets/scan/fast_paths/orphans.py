"""A fast path for `referential`: the scan returns whole keys, and NumPy looks each up among the parent's.

A hash could hide an orphan, so this is only for types whose values are equal exactly when their bytes are.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dq_assets.postgres.quoting import all_of
from dq_assets.postgres.slices import WHOLE, Slice, extent_of, same_partitions
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.postgres.tables import Column, Kind
from dq_assets.scan.fast_paths.keys import WORD_BYTES, Allowance, Keys, KeySet, packed, place_of, unpack
from dq_assets.scan.fast_paths.parent_bitmap import testing_bits
from dq_assets.scan.plan import Step
from dq_assets.scan.sweep import Place, Probe

LONGEST_TEXT_BYTES = 63
# A view cannot be sliced, so the server holds all its keys at once.
MOST_VIEW_WORDS = 8_000_000
# While the set is built, each key also needs room for a copy, its slots and intermediate results.
OVERHEAD_BYTES = 24
SENT_AS = {
    Kind.INTEGER: ("int8send({})", 1),
    Kind.UUID: ("uuid_send({})", 2),
    Kind.DATE: ("date_send({}) || int4send(0)", 1),
    Kind.TIMESTAMP: ("timestamp_send({})", 1),
    Kind.TIMESTAMPTZ: ("timestamptz_send({})", 1),
}


class Orphans(Probe):
    def __init__(self, step: Step, key_sql: str, words: int, parents: KeySet) -> None:
        super().__init__(step)
        self._key, self._words, self._parents = key_sql, words, parents
        self._places: dict[Slice, Place] = {}

    def aggregates(self, among: Slice) -> Sequence[str]:
        return (packed(self._key, self.step.judged_sql),)

    def take(self, among: Slice, values: Sequence[Any]) -> None:
        keys = unpack(values[0], self._words)
        if len(orphans := np.flatnonzero(~self._parents.contains(keys))):
            self._places[among] = place_of(among, keys, orphans, self._key, self.step.judged_sql)

    def places(self, slices: Sequence[Slice], snapshot: Snapshot) -> Sequence[Place] | None:
        return [self._places[among] for among in slices if among in self._places]


def looking_up_parents(step: Step, allowance: Allowance, snapshot: Snapshot) -> Probe | None:
    assert step.row_check.parent
    (parent, keys), columns = step.row_check.parent, step.row_check.shown
    if not all(map(equal_as_bytes, columns, keys)):
        return None
    has_free_sql = step.target.has_free_sql
    forms = []
    for key in keys:
        if key.kind in SENT_AS:
            forms.append(SENT_AS[key.kind])
            continue
        sql = f"SELECT coalesce(max(octet_length(textsend({key.sql}))), 0) FROM {parent.sql}"
        [(longest,)] = snapshot.query(sql, has_free_sql=has_free_sql)
        if longest > LONGEST_TEXT_BYTES:
            return None
        # Keys are padded with zero bytes, which text never holds. A child that is cut short has none, so cannot match.
        size = (longest // WORD_BYTES + 1) * WORD_BYTES
        forms.append((f"substr(textsend({{}}) || '\\x{'00' * size}'::bytea, 1, {size})", size // WORD_BYTES))
    words = sum(size for _, size in forms)
    extent, most = extent_of(parent, snapshot), MOST_VIEW_WORDS // words

    def key_of(parts: Sequence[Column]) -> str:
        return f"({' || '.join(form.format(part.sql) for (form, _), part in zip(forms, parts, strict=True))})"

    def read(among: Slice, reader: Snapshot) -> Keys:
        if allowance.has_refused(step):
            return unpack(None, words)
        condition = all_of(among.sql, *(key.is_not_null for key in keys))
        rows = f"SELECT {', '.join(dict.fromkeys(key.sql for key in keys))} FROM {parent.sql} WHERE {condition}"
        sql = f"SELECT {packed(key_of(keys), 'true')} FROM ({rows}{'' if extent else f' LIMIT {most}'}) AS dq_parent"
        [(data,)] = reader.query(sql, has_free_sql=has_free_sql, in_order=True, binary=True)
        found = unpack(data, words)
        allowance.grant(step, found.nbytes + len(found) * OVERHEAD_BYTES)
        return found

    slices = extent.slices() if extent else WHOLE
    with same_partitions(parent, snapshot):
        parents = np.concatenate(snapshot.share([partial(read, among) for among in slices]))
    if allowance.has_refused(step) or (not extent and len(parents) >= most):
        return None
    return testing_bits(step, parents) or Orphans(step, key_of(columns), words, KeySet(parents))


def equal_as_bytes(child: Column, key: Column) -> bool:
    return child.kind is key.kind if key.kind in SENT_AS else child.is_plain_text and key.is_plain_text
