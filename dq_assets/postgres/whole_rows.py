"""Tells from a query's text whether it may read columns that it does not name. When in doubt, it says yes."""

from collections.abc import Sequence

from dq_assets.postgres.tables import Table
from dq_assets.postgres.tokens import Token

# These words can follow a table's name in FROM without being its alias.
CLAUSE_WORDS = frozenset(
    {"where", "join", "inner", "left", "right", "full", "cross", "natural", "on", "using"}
    | {"group", "having", "window", "order", "limit", "offset", "fetch", "union", "intersect", "except"}
)


def may_read_whole_rows(tokens: Sequence[Token], table: Table) -> bool:
    """True for `SELECT *`, `TABLE t`, `to_json(t)` and `t AS x (a, b)`, which renames columns by position."""
    words = ["", *(token.name or token.text for token in tokens), "", "", ""]
    if _has_star(words) or _has_join_in_parentheses(words) or {"table", "only"} & set(words):
        return True
    row_names = {table.name}
    for index, word in enumerate(words):
        if word == table.name and words[index + 1] != ".":
            at = index + 1 + (words[index + 1] == "as")
            alias = tokens[at - 1] if at <= len(tokens) else None
            if alias and alias.name and not (alias.kind == "word" and alias.name in CLAUSE_WORDS):
                row_names.add(alias.name)
                if words[at + 1] == "(":
                    return True
            elif words[at] == "*":
                return True
    for name in row_names:
        uses = [words[index + 1 : index + 3] for index, word in enumerate(words) if word == name]
        # The name stands alone once, in FROM. And `t.to_json` is another way to write `to_json(t)`.
        if sum(mark != "." for mark, _ in uses) > 1:
            return True
        if any(mark == "." and column not in table.by_name for mark, column in uses):
            return True
    return False


def _has_star(words: Sequence[str]) -> bool:
    """Neither `count(*)` nor a multiplication counts."""
    return any(
        word == "*" and words[index - 1] != "(" and words[index + 1] in ("from", ",", ")", "as", "")
        for index, word in enumerate(words)
    )


def _has_join_in_parentheses(words: Sequence[str]) -> bool:
    """In `(a JOIN b ON …) AS j`, the alias stands for the rows of both tables."""
    is_query = [True]
    for word in words:
        if word == "(":
            is_query.append(False)
        elif word == ")" and len(is_query) > 1:
            is_query.pop()
        elif word == "select":
            is_query[-1] = True
        elif word == "join" and not is_query[-1]:
            return True
    return False
