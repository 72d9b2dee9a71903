"""Converts Soda's files, telling those of version 3 from those of version 4 by their keys."""

from collections.abc import Sequence
from pathlib import Path

from dq_assets.convert.rows import Converted
from dq_assets.convert.soda3 import CheckFiles
from dq_assets.convert.soda4 import convert_contract
from dq_assets.convert.soda_files import read_document
from dq_assets.model.errors import DqError


def convert_files(paths: Sequence[Path]) -> list[Converted]:
    found: list[Converted] = []
    check_files = []
    for path, document in ((path, read_document(path)) for path in paths):
        if "dataset" not in document:
            check_files.append(document)
            continue
        try:
            found += convert_contract(document)
        except DqError as error:
            raise DqError(f"{path}: {error}") from None
    return [*found, *CheckFiles(check_files).convert()]
