"""Paths as people type them, and files that only their owner may read."""

import os.path
from contextlib import suppress
from pathlib import Path


def local_path(typed: str | Path) -> Path:
    """`Path.expanduser` raises for `~rules.csv`. Left as it is, that is only a file that cannot be found."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111


def private_folder(path: Path) -> Path:
    """Makes the folder if need be, and closes it to other users. It may hold values from the watched rows."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.mkdir(mode=0o700, exist_ok=True)
    keep_private(path)
    return path


def private_file(path: Path) -> Path:
    """Makes the file if need be, and closes it to other users."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Opening a file that exists, and closing it, would drop this process's SQLite locks on it.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    keep_private(path)
    return path


def keep_private(path: Path) -> None:
    """Only a file's owner can change its mode, so one that is missing or another user's is left as it is."""
    with suppress(FileNotFoundError, PermissionError):
        path.chmod(path.stat().st_mode & 0o700)
