"""Set operations on the addresses of rows."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from dq_assets.postgres.slices import Slice
from dq_assets.scan.row_sets import Addressing, RowsAt


def as_array(addressing: Addressing, addresses: bytes) -> NDArray[np.bytes_]:
    return np.frombuffer(addresses, f"S{addressing.size}")


def union(addressing: Addressing, parts: Iterable[bytes]) -> RowsAt:
    """Each row once, in the order of storage."""
    addresses = np.sort(as_array(addressing, b"".join(parts)), kind="stable")
    is_first = np.ones(len(addresses), np.bool_)
    is_first[1:] = addresses[1:] != addresses[:-1]
    return RowsAt(addressing, addresses[is_first].tobytes())


def look_up(wanted: NDArray[np.bytes_], among: NDArray[np.bytes_]) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which of the wanted addresses are among the others, and where each of those is."""
    order = np.argsort(among, kind="stable")
    if not len(order):
        return np.zeros(len(wanted), np.bool_), order
    places = order[np.searchsorted(among[order], wanted).clip(max=len(order) - 1)]
    is_found = among[places] == wanted
    return is_found, places[is_found]


def slices_of(rows: RowsAt) -> list[Slice]:
    return [Slice(part) for part in rows.parts()]
