"""Converts the tests and the source freshness in a dbt manifest."""

import inspect
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from dq_assets.convert.dbt_tests import TESTS
from dq_assets.convert.manifest import Config, Generic, Manifest, Node
from dq_assets.convert.rows import (
    Cells,
    Converted,
    Failures,
    Figure,
    Level,
    Levels,
    Limit,
    NotConvertible,
    converted,
    freshness,
    left_out,
)
from dq_assets.convert.scope import Scope, both, field_cell, table_cell, tidy

COMPARISON = re.compile(r"(<=|>=|!=|<>|=|<|>)\s*([0-9]+)")
# The manifest holds a test's arguments as they were typed. dbt renders these only when it compiles.
TEMPLATE = re.compile(r"\{[{%#]|\b(?:env_var|var|ref|source|doc)\s*\(")


def convert_manifest(manifest: Manifest) -> list[Converted]:
    nodes = [*manifest.nodes.values(), *manifest.sources.values(), *manifest.unit_tests.values()]
    disabled = [node for versions in (manifest.disabled or {}).values() for node in versions]
    converter = Converter(manifest)
    found = [each for node in nodes for each in converter.convert(node, is_enabled=node.config.enabled)]
    found += [each for node in disabled for each in converter.convert(node, is_enabled=False)]
    return sorted(found, key=lambda each: (each.is_disabled, each.rows[0].source_table, each.name))


class Converter:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        # A project may redefine a package's macro, and then only the compiled SQL says what the test means.
        self._redefined = {
            macro.name.rpartition("__")[2]
            for macro in manifest.macros.values()
            if macro.package_name not in (*TESTS, "dbt_postgres")
            and macro.name.rpartition("__")[0] in ("", "default", "postgres")
        }

    def convert(self, node: Node, *, is_enabled: bool) -> Iterator[Converted]:
        if node.resource_type in ("test", "unit_test"):
            name, subject, build = node.name, self._subject(node), partial(self._test, node)
            origin = f"dbt test {name}."
        elif _ages(node):
            name, subject, build = f"{node.source_name}.{node.name}", node, partial(_source_freshness, node)
            origin = f"dbt source freshness {name}."
        else:
            return
        table = table_cell(subject.table) if subject else ""
        if is_enabled:
            owner = node.meta.get("owner") or (subject and subject.meta.get("owner"))
            yield converted(name, table, origin, build, owner if isinstance(owner, str) else "")
        else:
            yield left_out(name, table, origin, "It is disabled in dbt.", is_disabled=True)

    def _model(self, test: Node) -> Node | None:
        attached = self._manifest.node(test.attached_node or "")
        return attached or self._manifest.named_in(
            test.test_metadata and test.test_metadata.arguments.get("model"), test
        )

    def _subject(self, test: Node) -> Node | None:
        """The table that the test's rule is filed under."""
        model = self._model(test)
        return model if model and model.table else next(self._manifest.tables_read(model or test), None)

    def _test(self, test: Node) -> Levels:
        if test.resource_type == "unit_test":
            raise NotConvertible("A unit test checks a model's code on made-up rows, and not the data.")
        if self._subject(test) is None:
            raise NotConvertible("It names no model or source, so its table is unknown. Write it as a sql rule.")
        config, generic = test.config, test.test_metadata
        # A fail_calc may name columns that only dbt's own query has.
        known = self._known(test, generic) if generic and _counts_rows(config) else None
        failures = known or Failures(self._compiled(test))
        if config.limit is not None:
            rule = failures.rule if config.limit else None
            failures = Failures(f"SELECT * FROM ({failures.sql}) AS found LIMIT {config.limit}", rule, False)
        conditions = {Level.WARNING: config.warn_if}
        if config.severity.lower() == "error":
            conditions[Level.ERROR] = config.error_if
        return {level: _cells(failures, config, tidy(condition)) for level, condition in conditions.items()}

    def _known(self, test: Node, generic: Generic) -> Failures | None:
        build, model = TESTS.get(generic.namespace or "dbt", {}).get(generic.name), self._model(test)
        if (
            not build
            or not model
            or not model.table
            or self._redefined & {f"test_{generic.name}", "get_where_subquery"}
        ):
            return None
        arguments = {name: value for name, value in generic.arguments.items() if name not in ("model", "to")}
        if TEMPLATE.search(str([arguments, test.config.where])):
            return None
        if "to" in generic.arguments:
            parent = self._manifest.named_in(generic.arguments["to"], test)
            if not parent or not parent.table:
                return None
            arguments["to"] = parent.table
        scope = Scope(model.table, both(test.config.where, arguments.pop("row_condition", None)))
        try:
            inspect.signature(build).bind(scope, **arguments)
        except TypeError:
            return None
        return build(scope, **arguments)

    def _compiled(self, test: Node) -> str:
        if not test.compiled_code:
            raise NotConvertible("The manifest lacks its SQL. Run `dbt compile`, and convert again.")
        sql, tables = tidy(test.compiled_code), list(self._manifest.tables_read(test))
        for node in tables:
            # Without the database's name, the rule also runs on a copy that has another.
            sql = sql.replace(str(node.relation_name), node.table)
        if not any(node.table in sql for node in tables):
            raise NotConvertible("dbt works out its answer while compiling, so its SQL would never notice a change.")
        return sql


def _counts_rows(config: Config) -> bool:
    return "".join(config.fail_calc.lower().split()) == "count(*)"


def _cells(failures: Failures, config: Config, condition: str) -> Cells:
    if _counts_rows(config) and (match := COMPARISON.fullmatch(condition)):
        return failures.cells(Limit.of(match[1], match[2]))
    figure = Figure(f"SELECT {tidy(config.fail_calc)} FROM ({failures.sql}) AS dbt_internal_test")
    return figure.failing_when(f"figure {condition}")


def _ages(source: Node) -> dict[Level, int]:
    if source.freshness is None:
        return {}
    ages = {Level.WARNING: source.freshness.warn_after, Level.ERROR: source.freshness.error_after}
    return {level: age.seconds for level, age in ages.items() if age and age.seconds is not None}


def _source_freshness(source: Node) -> Levels:
    field, where = source.loaded_at_field, source.freshness and source.freshness.filter
    if not field or source.loaded_at_query:
        raise NotConvertible("It has no loaded_at_field, which a freshness rule needs.")
    if TEMPLATE.search(f"{field} {where}"):
        raise NotConvertible("Its loaded_at_field or filter is a template, which only dbt can fill in.")
    return {level: freshness(field_cell(field), Decimal(age), both(where)) for level, age in _ages(source).items()}
