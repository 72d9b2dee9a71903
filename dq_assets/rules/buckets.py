"""Records spread over buckets in a temporary file, so that two large sets can be compared one bucket at a time."""

import marshal
import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import Any

BUCKETS = 256
RECORDS_IN_MEMORY = 100_000


class Buckets:
    """Equal keys land in the same bucket. The file has no name, so it goes with the process at the latest."""

    def __init__(self) -> None:
        self.count = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def close(self) -> None:
        self._file.close()

    def fill(self, keyed: Iterable[tuple[Hashable, Any]]) -> None:
        """Records may be made of text, None and tuples."""
        rest = iter(keyed)
        while True:
            batch = defaultdict(list)
            for key, record in islice(rest, RECORDS_IN_MEMORY):
                batch[hash(key) % BUCKETS].append(record)
            if not batch:
                return
            for bucket, records in batch.items():
                self._pieces[bucket].append((self._file.tell(), self._file.write(marshal.dumps(records))))
                self.count += len(records)

    def read(self, bucket: int) -> Iterator[Any]:
        for start, length in self._pieces[bucket]:
            self._file.seek(start)
            yield from marshal.loads(self._file.read(length))

    def __iter__(self) -> Iterator[Any]:
        return (record for bucket in range(BUCKETS) for record in self.read(bucket))
