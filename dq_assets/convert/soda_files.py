"""Reads Soda's YAML files as Soda does, and fills in their variables."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml

from dq_assets.convert.rows import NotConvertible
from dq_assets.model.errors import DqError

VARIABLE = re.compile(r"\$\{\s*(?:var\.)?([^}]*?)\s*\}")
Body = dict[str, Any]


class Loader(yaml.SafeLoader):
    """Soda reads YAML 1.2, where `NO` and `12:30` are text and `010` is ten. PyYAML reads 1.1."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # The last of two equal keys would silently take the place of the first one's checks.
        keys = [str(key.value) for key, _ in node.value]
        if repeated := next((key for key in keys if keys.count(key) > 1), None):
            raise yaml.MarkedYAMLError(problem=f"the key {repeated!r} is repeated", problem_mark=node.start_mark)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?[0-9]+",
    "float": r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)
Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))


def read_document(path: Path) -> Body:
    try:
        document = yaml.load(path.read_bytes(), Loader)
    except OSError as error:
        raise DqError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        # The error's own text quotes the line, which in a data source's file may hold a password.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else ""
        raise DqError(f"{path} is not valid YAML{where}.") from None
    if not isinstance(document, dict):
        raise DqError(f"{path} holds neither Soda checks nor a Soda contract.")
    return document


def filled(value: Any, variables: Mapping[str, object]) -> Any:
    """The value with every `${name}` in it replaced."""

    def look_up(match: re.Match[str]) -> Any:
        if variables.get(match[1]) is None:
            raise NotConvertible(f"The variable {match[1]} has no value in these files.")
        return variables[match[1]]

    if isinstance(value, dict):
        return {filled(key, variables): filled(each, variables) for key, each in value.items()}
    if isinstance(value, list):
        return [filled(each, variables) for each in value]
    if not isinstance(value, str):
        return value
    whole = VARIABLE.fullmatch(value)
    return look_up(whole) if whole else VARIABLE.sub(lambda match: str(look_up(match)), value)


def mapping(value: object, what: str) -> Body:
    if value is not None and not isinstance(value, dict):
        raise NotConvertible(f"{what} must hold keys and values.")
    return value or {}


def listing(value: object, what: str) -> list[Any]:
    if value is not None and not isinstance(value, list):
        raise NotConvertible(f"{what} must be a list.")
    return value or []


def required(body: Body, key: str) -> str:
    if not body.get(key):
        raise NotConvertible(f"It has no {key}.")
    return str(body[key])


def split_check(check: object) -> tuple[str, Any]:
    """A check is a line of text, or a line with its settings under it."""
    return next(iter(check.items())) if isinstance(check, dict) and len(check) == 1 else (str(check), None)


def refuse_unknown(body: Body, *known: str) -> None:
    """A setting that is not understood could change the verdict."""
    if unknown := [key for key in body if key not in known]:
        raise NotConvertible(f"The setting {unknown[0]!r} has no counterpart.")
