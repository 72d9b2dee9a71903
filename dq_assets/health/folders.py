"""JSON files in a local folder or under an S3 prefix."""

import json
import uuid
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from dq_assets.health.aws import Aws
from dq_assets.model.errors import DqError
from dq_assets.model.paths import local_path
from dq_assets.model.timer import Timer
from dq_assets.services.http import ServiceError


class Folder(ABC):
    def read(self, name: str) -> dict[str, Any] | None:
        """None if there is no such file."""
        content = self._get(name)
        if content is None:
            return None
        try:
            document = json.loads(content)
        except ValueError:
            document = None
        if not isinstance(document, dict):
            raise DqError(f"{name} is not a whole JSON object. It may have been cut short.")
        return document

    def write(self, name: str, document: dict[str, Any]) -> None:
        self._put(name, json.dumps(document, indent=1).encode())

    @abstractmethod
    def _get(self, name: str) -> bytes | None: ...

    @abstractmethod
    def _put(self, name: str, content: bytes) -> None: ...


class LocalFolder(Folder):
    def __init__(self, path: Path) -> None:
        self._path = path

    def _get(self, name: str) -> bytes | None:
        try:
            return (self._path / name).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise DqError(f"Cannot read {self._path / name}: {error.strerror}.") from None

    def _put(self, name: str, content: bytes) -> None:
        path = self._path / name
        draft = path.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            draft.replace(path)
        except OSError as error:
            raise DqError(f"Cannot write {path}: {error.strerror}.") from None


class S3Folder(Folder):
    def __init__(self, place: str, timer: Timer) -> None:
        self._bucket, _, prefix = place.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._s3 = Aws("S3", timer)

    def _get(self, name: str) -> bytes | None:
        where = {"Bucket": self._bucket, "Key": self._prefix + name}
        try:
            return self._s3.call(lambda: bytes(self._s3.client.get_object(**where)["Body"].read()))
        except ServiceError as error:
            if error.body == "NoSuchKey":
                return None
            raise

    def _put(self, name: str, content: bytes) -> None:
        where = {"Bucket": self._bucket, "Key": self._prefix + name}
        self._s3.call(lambda: self._s3.client.put_object(**where, Body=content, ContentType="application/json"))


def open_folder(place: str, timer: Timer) -> Folder:
    if place.startswith("s3://"):
        return S3Folder(place, timer)
    if "://" in place:
        raise DqError(f"{place.partition('://')[0]}:// is not supported. Name a folder, or s3://bucket/prefix.")
    return LocalFolder(local_path(place))
