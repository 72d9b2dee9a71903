"""Finds the rows that may share a key with a recent row, from stored hashes. PostgreSQL then compares the keys."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from dq_assets.scan.fast_paths.duplicates import hash_of
from dq_assets.scan.fast_paths.keys import packed
from dq_assets.scan.plan import Step
from dq_assets.scan.row_sets import Addressing

HASH_BYTES = 4
MOST_FILTER_BITS = 25


def entries_sql(step: Step, addressing: Addressing, hash_key: int) -> str:
    """An aggregate of a hash and an address for each key that the rule judges."""
    short_hash = f"(hashint8extended({hash_of(step.row_check.shown)}, {hash_key}) >> 32)::int"
    return packed(f"int4send({short_hash}) || {addressing.sql}", step.judged_sql)


def sharing_a_hash(recent: bytes, stored: Iterable[bytes], addressing: Addressing) -> bytes:
    """The addresses of the entries, recent or stored, whose hash a recent entry has too."""
    entry = np.dtype([("hash", "<u4"), ("address", f"V{addressing.size}")])
    found = [new := np.frombuffer(recent, entry)]
    # A table of bits rules out most stored entries at one look each, so the files need not be sorted.
    shift = 32 - min(len(new).bit_length() + 6, MOST_FILTER_BITS)
    may_match = np.zeros(2 ** (32 - shift), np.bool_)
    may_match[new["hash"] >> shift] = True
    for data in stored if len(new) else ():
        old = np.frombuffer(data, entry)
        found.append(old[np.flatnonzero(may_match.take(old["hash"] >> shift))])
    entries = np.concatenate(found)
    return entries["address"][_is_repeated(entries["hash"])].tobytes()


def _is_repeated(hashes: NDArray[np.uint32]) -> NDArray[np.bool_]:
    ordered = np.sort(hashes)
    return np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])
