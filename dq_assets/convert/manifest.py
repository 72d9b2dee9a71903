"""The parts of dbt's manifest.json that a conversion reads."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from dq_assets.model.errors import DqError
from dq_assets.postgres.tokens import join, tokenize

PERIOD_SECONDS = {"minute": 60, "hour": 3600, "day": 86_400}


class Age(BaseModel):
    count: int | None = None
    period: Literal["minute", "hour", "day"] | None = None

    @property
    def seconds(self) -> int | None:
        return self.count * PERIOD_SECONDS[self.period] if self.count is not None and self.period else None


class Freshness(BaseModel):
    warn_after: Age | None = None
    error_after: Age | None = None
    filter: str | None = None


class Config(BaseModel):
    enabled: bool = True
    severity: str = "error"
    warn_if: str = "!= 0"
    error_if: str = "!= 0"
    fail_calc: str = "count(*)"
    where: str | None = None
    limit: int | None = None


class Generic(BaseModel):
    name: str
    namespace: str | None = None
    arguments: Annotated[dict[str, Any], Field(alias="kwargs")] = {}


class Dependencies(BaseModel):
    nodes: list[str] = []


class Node(BaseModel):
    name: str
    resource_type: str = ""
    package_name: str = ""
    source_name: str = ""
    relation_name: str | None = None
    config: Config = Field(default_factory=Config)
    meta: dict[str, Any] = {}
    depends_on: Dependencies = Field(default_factory=Dependencies)
    attached_node: str | None = None
    test_metadata: Generic | None = None
    compiled_code: str | None = None
    freshness: Freshness | None = None
    loaded_at_field: str | None = None
    loaded_at_query: str | None = None

    @property
    def table(self) -> str:
        """Its schema and alias as SQL. It is empty for an ephemeral model, and for a test."""
        if not self.relation_name or self.resource_type == "test":
            return ""
        return join(list(tokenize(self.relation_name))[-3:])


class Macro(BaseModel):
    name: str
    package_name: str


class Metadata(BaseModel):
    dbt_schema_version: str = Field(pattern="/manifest/")
    adapter_type: str | None = None


class Manifest(BaseModel):
    metadata: Metadata
    nodes: dict[str, Node]
    sources: dict[str, Node] = {}
    macros: dict[str, Macro] = {}
    unit_tests: dict[str, Node] = {}
    disabled: dict[str, list[Node]] | None = None

    def node(self, unique_id: str) -> Node | None:
        return self.nodes.get(unique_id) or self.sources.get(unique_id)

    def parents(self, node: Node) -> list[Node]:
        return [parent for each in node.depends_on.nodes if (parent := self.node(each))]

    def tables_read(self, node: Node) -> Iterator[Node]:
        """The parents that are in the database, looking through ephemeral models."""
        for parent in self.parents(node):
            yield from [parent] if parent.table else self.tables_read(parent)

    def named_in(self, call: object, test: Node) -> Node | None:
        """The one parent that a `ref(...)` or `source(...)` among a test's arguments means."""
        words = re.findall(r"""['"]([^'"]+)['"]""", str(call))
        is_source = re.search(r"\bsource\s*\(", str(call)) is not None
        found = [
            parent
            for parent in self.parents(test)
            if (words == [parent.source_name, parent.name] if is_source else parent.name in words)
            and is_source == (parent.resource_type == "source")
        ]
        return found[0] if len({each.relation_name for each in found}) == 1 else None


def read_manifest(path: Path) -> Manifest:
    try:
        manifest = Manifest.model_validate_json(path.read_bytes())
    except OSError as error:
        raise DqError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        detail = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
        raise DqError(f"{path} is not a dbt manifest ({detail}). `dbt compile` writes target/manifest.json.") from None
    if manifest.metadata.adapter_type not in (None, "postgres"):
        raise DqError(f"{path} was compiled for {manifest.metadata.adapter_type}. Compile it for PostgreSQL.")
    return manifest
