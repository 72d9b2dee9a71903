"""Decides which columns hold personal data: those with a `pii` rule, and all that show the same values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial

from dq_assets.model import Rule
from dq_assets.model.databases import split_database
from dq_assets.model.errors import DqError
from dq_assets.postgres.catalog import Catalog
from dq_assets.postgres.guard import guard_condition
from dq_assets.postgres.lineage import UNKNOWN, ColumnId
from dq_assets.postgres.tables import Column, Table, folded
from dq_assets.postgres.tokens import tokenize
from dq_assets.postgres.whole_rows import may_read_whole_rows
from dq_assets.rules.fields import read_fields
from dq_assets.rules.types.referential import find_parent

WORD = re.compile(r"\w+")
# These system views list the commonest values of every column.
STATISTICS = frozenset({"pg_stats", "pg_stats_ext", "pg_stats_ext_exprs", "pg_statistic", "pg_statistic_ext_data"})


@dataclass(frozen=True)
class PrivacyRules:
    """The cells of the whole sheet that bear on privacy, as typed. Empty if the sheet has no `pii` rule."""

    personal: tuple[tuple[str, str], ...] = ()
    """The table and field of each `pii` rule."""
    references: tuple[tuple[str, str, str], ...] = ()
    """The table, field and parent of each `referential` rule."""

    @classmethod
    def of(cls, rules: Iterable[Rule]) -> "PrivacyRules":
        rules = list(rules)
        personal = tuple((rule.source_table, rule.field_name) for rule in rules if rule.rule_type == "pii")
        references = tuple(
            (rule.source_table, rule.field_name, rule.constraint) for rule in rules if rule.rule_type == "referential"
        )
        return cls(personal, references) if personal else cls()


class PersonalData:
    """Answers for one catalog. Without a `pii` rule, it asks the database nothing."""

    def __init__(self, rules: PrivacyRules, catalog: Catalog) -> None:
        self._catalog = catalog
        self._references: dict[int, list[tuple[str, str, str]]] = defaultdict(list)
        self._parent_keys: dict[ColumnId, set[ColumnId]] = defaultdict(set)
        for reference in rules.references:
            with suppress(DqError):
                if relation := catalog.find(reference[0]):
                    self._references[relation.oid].append(reference)
        marked = [
            ColumnId(table.oid, column.name)
            for name, field in rules.personal
            for table in catalog.tables_matching(name)
            for column in _marked_columns(table, field, catalog)
        ]
        marked += _linked_elsewhere(rules, catalog)
        self._personal = self._with_sources(marked) | {UNKNOWN} if marked else set()

    def columns_of(self, table: Table) -> frozenset[Column]:
        if not self._personal:
            return frozenset()
        return frozenset(
            column
            for column in table.columns
            if self._personal & self._with_sources([ColumnId(table.oid, column.name)])
        )

    def fields_among(self, fields: Iterable[Column], table: Table) -> frozenset[Column]:
        """The paths and expressions that may hold a value of a personal column."""
        computed = [each for each in fields if each.expression]
        if not self._personal or not computed:
            return frozenset()
        personal, functions = self.columns_of(table), set(self._catalog.lineage.reading_functions.values())
        return frozenset(
            each
            for each in computed
            if not personal.isdisjoint(each.stored) or any(token.name in functions for token in tokenize(each.sql))
        )

    def may_be_shown_by(self, query: str) -> bool:
        """Whether the result of a query that passed the guard may hold a value of a personal column."""
        if not self._personal:
            return False
        tokens = list(tokenize(query))
        names = {token.name for token in tokens if token.name}
        if names & STATISTICS.union(self._catalog.lineage.reading_functions.values()):
            return True
        return any(
            any(column.name in names for column in personal) or may_read_whole_rows(tokens, table)
            for table in self._catalog.tables_named(names)
            if (personal := self.columns_of(table))
        )

    def _with_sources(self, columns: Iterable[ColumnId]) -> set[ColumnId]:
        """These columns, and all that their values come from."""
        found, waiting = set(), list(columns)
        while waiting:
            if (column := waiting.pop()) not in found:
                found.add(column)
                waiting += self._catalog.lineage.sources_of(column) | self._parent_keys_of(column)
        return found

    def _parent_keys_of(self, column: ColumnId) -> set[ColumnId]:
        """A table's `referential` rules are resolved when it is first met, so a partial scan reads few tables."""
        for name, field, constraint in self._references.pop(column.table_oid, ()):
            with suppress(DqError):
                children = _fields(self._catalog.table(name), field, self._catalog)
                parent, keys = find_parent(constraint, self._catalog)
                for child, key in zip(children, keys, strict=False):
                    for each in child.stored:
                        self._parent_keys[ColumnId(column.table_oid, each.name)].add(ColumnId(parent.oid, key.name))
        return self._parent_keys[column]


@lru_cache(maxsize=32)
def personal_data(rules: PrivacyRules, catalog: Catalog) -> PersonalData:
    """Cached, because every table of a scan asks with the same rules. Each of its connections has a catalog."""
    return PersonalData(rules, catalog)


def may_show_personal_data(query: str, rules: Iterable[Rule], catalog: Catalog) -> bool:
    """For a query that belongs to no rule, such as a monitor's. `rules` are those of the whole sheet."""
    return personal_data(PrivacyRules.of(rules), catalog).may_be_shown_by(query)


def _linked_elsewhere(rules: PrivacyRules, catalog: Catalog) -> Iterator[ColumnId]:
    """The keys here that a `referential` rule ties to a column with a `pii` rule in another database.

    That database's catalog is not at hand, so its names are matched by their words.
    """

    def database_of(typed: str) -> str:
        return split_database(typed, catalog.databases)[0]

    def names_personal(typed: str) -> bool:
        words = set(WORD.findall(folded(typed)))
        return any(
            database_of(table) == database_of(typed)
            and words.issuperset(WORD.findall(folded(table))[-1:])
            and not words.isdisjoint(WORD.findall(folded(field)))
            for table, field in rules.personal
        )

    for name, field, constraint in rules.references:
        ends = database_of(name), database_of(constraint)
        with suppress(DqError):
            if ends[0] == catalog.database != ends[1] and names_personal(constraint):
                table = catalog.table(name)
                yield from (ColumnId(table.oid, column.name) for column in _marked_columns(table, field, catalog))
            elif ends[1] == catalog.database != ends[0] and names_personal(f"{name}.{field}"):
                parent, keys = find_parent(constraint, catalog)
                yield from (ColumnId(parent.oid, key.name) for key in keys)


def _marked_columns(table: Table, field: str, catalog: Catalog) -> tuple[Column, ...]:
    """A rule whose field is mistyped could mean any column, so it protects all of them until it is mended."""
    try:
        return tuple(column for each in _fields(table, field, catalog) for column in each.stored)
    except DqError:
        return table.columns


def _fields(table: Table, typed: str, catalog: Catalog) -> list[Column]:
    guard = partial(guard_condition, table=table, catalog=catalog)
    return [each.column for each in read_fields(typed, table, catalog, guard)]
