"""Paths as people type them."""

import os.path
from pathlib import Path


def local_path(typed: str | Path) -> Path:
    """`Path.expanduser` raises for `~rules.csv`. Left as it is, that is only a file that cannot be found."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111
