"""A fast path for `referential` on integers that lie close together: the parent's keys go to the server as bits."""

import numpy as np

from dq_assets.postgres.tables import Kind
from dq_assets.scan.fast_paths.keys import Keys
from dq_assets.scan.plan import Step
from dq_assets.scan.sweep import Tally

# The bitmap is sent with every slice's statement. A larger one would cost more than fetching the slice's keys.
MOST_BITS = 2**21


def testing_bits(step: Step, parents: Keys) -> Tally | None:
    column, *others = step.row_check.shown
    if others or column.kind is not Kind.INTEGER or not len(parents):
        return None
    numbers = parents.view(">i8")[:, 0]
    low, high = int(numbers.min()), int(numbers.max())
    if high - low >= MOST_BITS:
        return None
    exists = np.zeros(high - low + 1, np.bool_)
    exists[numbers - low] = True
    bits = np.packbits(exists, bitorder="little").tobytes().hex()
    is_within = f"{column.sql} BETWEEN '{low}'::bigint AND '{high}'::bigint"
    is_gap = "false" if exists.all() else f"get_bit('\\x{bits}'::bytea, {column.sql} - '{low}'::bigint) = 0"
    return Tally(step, broken=f"CASE WHEN {is_within} THEN {is_gap} ELSE true END")
