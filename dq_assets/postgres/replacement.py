"""Makes what a rule says about one table read another, so that a table can be tried before it is published."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from dq_assets.model.databases import qualified
from dq_assets.model.errors import DqError
from dq_assets.model.wording import quoted
from dq_assets.postgres.catalog import Catalog
from dq_assets.postgres.dependencies import tables_behind, tables_read
from dq_assets.postgres.guard import QUERY_WORDS
from dq_assets.postgres.quoting import identifier
from dq_assets.postgres.tables import Table
from dq_assets.postgres.tokens import Token, join, tokenize


@dataclass(frozen=True)
class Replacement:
    label: str
    """Of the table that is replaced. Its rules, incidents and history go by this name."""
    old: Table | None
    """None if it has never been published."""
    new: Table
    database: str = ""

    @property
    def _label_in_database(self) -> str:
        return self.label.removeprefix(qualified(self.database, ""))

    @property
    def name(self) -> str:
        """The old table's name without its schema."""
        return self.old.name if self.old else self._label_in_database.rpartition(".")[2]

    @property
    def _schema(self) -> str | None:
        return self.old.schema if self.old else self._label_in_database.rpartition(".")[0] or None

    def parent(self, typed: str, catalog: Catalog) -> str:
        """A parent and its key, such as `orders.id`, with the new table's name where it has the old one's."""
        for cut in (len(typed), *(mark.start() for mark in re.finditer(r"[.(]", typed))):
            if catalog.label(typed[:cut].strip()) == self.label:
                # A table made by CREATE TABLE AS has no primary key yet.
                key = f"({', '.join(self.old.primary_key)})" if self.old and self.old.primary_key else ""
                return self.new.label + (typed[cut:] or key)
        return typed

    def query(self, text: str, catalog: Catalog) -> str:
        """A WITH stands in for the old table, so PostgreSQL itself decides which words mean it."""
        tokens = self._bare(text, catalog)
        return self._with(self.name, join(tokens)) if self._is_named_in(tokens) else text

    def condition(self, text: str, table: Table, catalog: Catalog) -> str:
        """The same for each subquery of a condition on `table`, whose own row may be named as in `orders.id`."""
        tokens = self._bare(text, catalog)
        if not self._is_named_in(tokens):
            return text
        name = self.name
        if table.oid == self.new.oid and self.name != self.new.name:
            tokens, name = self._renamed(tokens), self.new.name
        written: list[Token] = []
        opened: list[int] = []
        for token in tokens:
            if token.text == ")" and opened and (inner := written[(start := opened.pop()) :]):
                is_inside_another = any(_starts_query(written[each:]) for each in opened)
                if _starts_query(inner) and _reads(inner, name) and not is_inside_another:
                    written[start:] = [Token("query", self._with(name, join(inner)), False)]
            written.append(token)
            if token.text == "(":
                opened.append(len(written))
        return join(written)

    def is_behind(self, table: Table, catalog: Catalog) -> bool:
        """Whether this is a view that reads the old table. The new one may be such a view."""
        return table.oid != self.new.oid and any(map(self._is_old, tables_behind(table, catalog)))

    def refuse_view(self, table: Table, catalog: Catalog) -> None:
        if self.is_behind(table, catalog):
            raise self._refusal(f"reads {self.label} through the view {table.label}")

    def _bare(self, text: str, catalog: Catalog) -> list[Token]:
        """The tokens, with the old table's schema and database left out. Raises if a WITH cannot stand in for it."""
        tokens = list(tokenize(text))
        tokens = tokens[:-1] if tokens and tokens[-1].text == ";" else tokens
        names = {token.name for token in tokens if token.name}
        # With no subquery to parse, only the functions that these words name are looked into.
        if any(map(self._is_old, tables_read("NULL", names - {"select", "table"}, catalog))):
            raise self._refusal(f"may read {self.label} through a function")
        for table in catalog.tables_named(names):
            if table.label == qualified(self.database, table.name) or table.schema in names:
                self.refuse_view(table, catalog)
        schema = self._schema or catalog.query("SELECT current_schema()")[0][0]
        words = [token.name or token.text for token in tokens]
        places = [index for index in range(len(words)) if words[index : index + 3] == [schema, ".", self.name]]
        if self._has_namesake(words, places, catalog):
            raise self._refusal(f"gives the name {quoted(self.name)} to something else too")
        for index in reversed(places):
            start = index - 2 if index >= 2 and words[index - 1] == "." else index
            tokens[start : index + 3] = [replace(tokens[index + 2], follows_space=True)]
        return tokens

    def _has_namesake(self, words: list[str], places: list[int], catalog: Catalog) -> bool:
        """Whether the old table's bare name means another table here, or a WITH query that would hide it."""
        bare = [index for index, word in enumerate(words) if word == self.name and words[index - 1 : index] != ["."]]
        if (
            bare
            and self._label_in_database != self.name
            and catalog.find(qualified(self.database, identifier(self.name)))
        ):
            return any(words[index + 1 : index + 2] != ["."] for index in bare)
        return any(place > _hides_from(words, index) for index in bare for place in places)

    def _renamed(self, tokens: list[Token]) -> list[Token]:
        """The row that a condition is about goes by the new table's name, so all that had the old name gets that."""
        texts = ["", *(token.text for token in tokens), ""]
        if any(token.name == self.new.name for token in tokens):
            raise self._refusal(f"already uses the name {quoted(self.new.name)}")
        is_column = self.name in self.new.by_name
        return [
            replace(token, kind="quoted", text=self.new.alias)
            if token.name == self.name
            and texts[index] != "."
            and (not is_column or texts[index + 2] == "." or texts[index].lower() in ("from", "join"))
            else token
            for index, token in enumerate(tokens)
        ]

    def _with(self, name: str, query: str) -> str:
        stand_in = f"{identifier(name)} AS NOT MATERIALIZED (SELECT * FROM {self.new.sql})"
        return f"WITH {stand_in} SELECT * FROM ({query}) AS dq_tried"

    def _is_named_in(self, tokens: list[Token]) -> bool:
        return any(token.name == self.name for token in tokens)

    def _is_old(self, table: Table) -> bool:
        return self.old is not None and table.oid == self.old.oid

    def _refusal(self, reason: str) -> DqError:
        return DqError(f"The rule {reason}, so it cannot be tried on {self.new.label}.")


def _starts_query(tokens: list[Token]) -> bool:
    return bool(tokens) and tokens[0].kind == "word" and tokens[0].name in QUERY_WORDS


def _reads(tokens: list[Token], name: str) -> bool:
    """Whether the name is used other than before a column's."""
    return any(token.name == name and after.text != "." for token, after in pairwise([*tokens, tokens[0]]))


def _hides_from(words: list[str], index: int) -> int:
    """The position from which a WITH query that is named here hides a table. The end, if none is named here."""
    if not index or words[index - 1] not in ("with", "recursive", ","):
        return len(words)
    position = _after_parentheses(words, index + 1)
    if words[position : position + 2] not in (["as", "("], ["as", "not"], ["as", "materialized"]):
        return len(words)
    if "recursive" in words:
        return 0
    # Inside its own definition, the name still means the table.
    return _after_parentheses(words, words.index("(", position)) if "(" in words[position:] else len(words)


def _after_parentheses(words: list[str], start: int) -> int:
    """Skips the parentheses that open here, if any do."""
    depth = 0
    for index in range(start, len(words)):
        depth += (words[index] == "(") - (words[index] == ")")
        if depth <= 0:
            return index + (index > start)
    return len(words)
