"""The files of one table's kept work. A zip file has checksums, so a damaged one is noticed and not believed."""

import shutil
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from pydantic import TypeAdapter

from dq_assets.model import Mark
from dq_assets.model.keys import digest
from dq_assets.model.paths import private_file, private_folder
from dq_assets.scan.kept.signatures import Signature

WORK, ABOUT = "work.zip", "about.json"
UNUSED_SECONDS = 30 * 86_400
DAMAGED = (OSError, BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


@dataclass(frozen=True)
class KeyFiles:
    """The hash and address of every key that a `duplicate` rule judged. Some may be of rows that are gone."""

    names: tuple[str, ...] = ()
    entries: int = 0


@dataclass(frozen=True)
class KeptWork:
    """All mappings are by `name_of` a condition."""

    mark: Mark
    """Without its highest value."""
    full_at: datetime
    """When every row was last judged."""
    signature: Signature
    rules: frozenset[str]
    parents: Mapping[str, tuple[Signature, int]]
    """For each `referential` rule, its parent and the number of rows there."""
    keys: Mapping[str, KeyFiles]
    rows: Mapping[str, bytes] = field(default_factory=dict)
    """The addresses of all the rows that met a condition."""
    hashes: Mapping[str, bytes] = field(default_factory=dict)


def name_of(condition: str) -> str:
    return digest([condition])


@cache
def _codec() -> TypeAdapter[KeptWork]:
    return TypeAdapter(KeptWork)


class Store:
    """Overlapping scans may remove each other's files, which costs the next scan only time."""

    def __init__(self, root: Path, names: Sequence[str], most_bytes: int) -> None:
        self._root, self._folder, self._most_bytes = root, root / digest(names), most_bytes

    def read(self) -> KeptWork | None:
        try:
            with ZipFile(self._folder / WORK) as file:
                work = _codec().validate_json(file.read(ABOUT))
                rows, hashes = ({name: file.read(name) for name in names} for names in (work.rows, work.hashes))
                return replace(work, rows=rows, hashes=hashes)
        except DAMAGED:
            return None

    def read_keys(self, files: KeyFiles) -> Iterator[bytes]:
        """Raises one of DAMAGED if any is lost."""
        for name in files.names:
            with ZipFile(self._folder / name) as file:
                yield from map(file.read, file.namelist())

    @contextmanager
    def writing_keys(self) -> Iterator[tuple[str, Callable[[bytes], None]]]:
        """A new file's name, and a function that any thread may call to add to it."""
        lock, path = threading.Lock(), self._new_file()
        with ZipFile(path, "w") as file:

            def add(entries: bytes) -> None:
                with lock:
                    file.writestr(str(len(file.filelist)), entries)

            yield path.name, add

    def write(self, work: KeptWork) -> None:
        path = self._new_file()
        with ZipFile(path, "w") as file:
            names = replace(work, rows=dict.fromkeys(work.rows, b""), hashes=dict.fromkeys(work.hashes, b""))
            file.writestr(ABOUT, _codec().dump_json(names))
            for name, data in {**work.rows, **work.hashes}.items():
                file.writestr(name, data)
        path.replace(self._folder / WORK)
        in_use = {WORK, *(name for files in work.keys.values() for name in files.names)}
        for path in self._folder.iterdir():
            if path.name not in in_use:
                path.unlink(missing_ok=True)

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def make_room(self) -> int:
        """Removes the work of tables that are no longer checked, and returns the bytes that this table may take."""
        others = [folder for folder in self._root.glob("*") if folder != self._folder]
        for folder in others:
            if time.time() - folder.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(folder)
        return self._most_bytes - _size(path for folder in others for path in folder.glob("*"))

    def _new_file(self) -> Path:
        private_folder(self._root)
        return private_file(self._folder / f"{uuid.uuid4().hex}.zip")


def _size(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths)
