"""The generic tests of dbt, dbt-utils and dbt-expectations that have a rule of their own.

Each function takes the test's arguments under dbt's names. It gives None to leave the test to its compiled SQL.
"""

from collections.abc import Callable, Sequence

from dq_assets.convert.rows import Failures, Limit, as_decimal
from dq_assets.convert.scope import Scope, must_hold, text_array
from dq_assets.postgres.quoting import identifier

Values = Sequence[object]


def _items(values: Values, quote: bool) -> list[str]:
    # dbt escapes nothing, so a value is already written as SQL needs it.
    return [f"'{value}'" if quote else str(value) for value in values]


def _columns(names: Sequence[str], quote: bool) -> list[str]:
    return [identifier(name) if quote else name for name in names]


def unique(scope: Scope, column_name: str) -> Failures:
    return scope.repeated_keys([column_name])


def not_null(scope: Scope, column_name: str) -> Failures:
    return scope.not_null(column_name)


def accepted_values(
    scope: Scope, column_name: str, values: Values, quote: bool = True, *, is_forbidden: bool = False
) -> Failures:
    rows = scope.listed(column_name, _items(values, quote), is_forbidden=is_forbidden)
    return Failures(f"SELECT DISTINCT {column_name} FROM ({rows.sql}) AS listed", rows.rule, counts_alike=False)


def not_accepted_values(scope: Scope, column_name: str, values: Values, quote: bool = True) -> Failures:
    return accepted_values(scope, column_name, values, quote, is_forbidden=True)


def relationships(
    scope: Scope, column_name: str, to: str, field: str, from_condition: str = "", to_condition: str = ""
) -> Failures:
    return scope.narrowed(from_condition).orphans([column_name], Scope(to).narrowed(to_condition), [field])


def unique_combination(scope: Scope, combination_of_columns: Sequence[str], quote_columns: bool = False) -> Failures:
    return scope.repeated_keys(_columns(combination_of_columns, quote_columns), nulls_are_equal=True)


def expression_is_true(scope: Scope, expression: str, column_name: str | None = None) -> Failures:
    return scope.holds(f"{column_name or ''} {expression}")


def accepted_range(
    scope: Scope, column_name: str, min_value: object = None, max_value: object = None, inclusive: bool = True
) -> Failures:
    return scope.between(column_name, min_value, max_value, strictly=not inclusive)


def not_empty_string(scope: Scope, column_name: str, trim_whitespace: bool = True) -> Failures:
    return scope.holds(f"trim({column_name}) <> ''" if trim_whitespace else f"{column_name} <> ''")


def is_null(scope: Scope, column_name: str) -> Failures:
    return scope.holds(f"{column_name} IS NULL")


def in_set(scope: Scope, column_name: str, value_set: Values, quote_values: bool = True) -> Failures:
    """Unlike in `accepted_values`, a NULL fails."""
    return scope.holds(f"({column_name} IN ({', '.join(_items(value_set, quote_values))})) IS TRUE")


def not_in_set(scope: Scope, column_name: str, value_set: Values, quote_values: bool = True) -> Failures:
    return scope.listed(column_name, _items(value_set, quote_values), is_forbidden=True)


def between(
    scope: Scope, column_name: str, min_value: object = None, max_value: object = None, strictly: bool = False
) -> Failures:
    return scope.between(column_name, min_value, max_value, strictly=strictly)


def length_between(
    scope: Scope, column_name: str, min_value: object = None, max_value: object = None, strictly: bool = False
) -> Failures:
    return scope.between(f"length({column_name})", min_value, max_value, strictly=strictly)


def length_equals(scope: Scope, column_name: str, value: object) -> Failures:
    return scope.holds(f"length({column_name}) = {value}")


def matches(scope: Scope, column_name: str, regex: str, is_raw: bool = False, flags: str = "") -> Failures | None:
    """A match anywhere in the value will do, and a NULL fails."""
    sign = {"": "~", "i": "~*"}.get(flags)
    return scope.holds(f"({column_name} {sign} '{regex}') IS TRUE") if sign else None


def does_not_match(
    scope: Scope, column_name: str, regex: str, is_raw: bool = False, flags: str = ""
) -> Failures | None:
    sign = {"": "!~", "i": "!~*"}.get(flags)
    return scope.holds(f"{column_name} {sign} '{regex}'") if sign else None


def compound_unique(
    scope: Scope, column_list: Sequence[str], quote_columns: bool = False, ignore_row_if: str = "all_values_are_missing"
) -> Failures | None:
    columns = _columns(column_list, quote_columns)
    if ignore_row_if == "all_values_are_missing":
        scope = scope.narrowed(" OR ".join(f"{column} IS NOT NULL" for column in columns))
        return scope.repeated_keys(columns, nulls_are_equal=True)
    return scope.repeated_keys(columns) if ignore_row_if == "any_value_is_missing" else None


def greater_than(scope: Scope, column_A: str, column_B: str, or_equal: bool = False) -> Failures:  # noqa: N803
    return scope.holds(f"{column_A} {'>=' if or_equal else '>'} {column_B}")


def pair_is_equal(scope: Scope, column_A: str, column_B: str) -> Failures:  # noqa: N803
    return scope.holds(f"{column_A} = {column_B}")


def row_count_between(
    scope: Scope, min_value: object = None, max_value: object = None, strictly: bool = False
) -> Failures | None:
    bounds = [(sign + "=" * strictly, at) for sign, at in (("<", min_value), (">", max_value)) if at is not None]
    if not bounds or any(type(at) is not int for _, at in bounds):
        return None
    limit, count = Limit(tuple((sign, as_decimal(at)) for sign, at in bounds), is_either=True), scope.row_count()
    return Failures(count.figure.cells(limit).constraint, count.cells(limit), counts_alike=False)


def _names_compare(comparison: str) -> Callable[..., Failures]:
    """dbt looks the columns up while it compiles these tests, so their compiled SQL would never change its answer."""

    def build(scope: Scope, column_list: Sequence[str], transform: str = "upper") -> Failures:
        actual = f"ARRAY(SELECT upper(unnest({scope.column_names()})))"
        listed = text_array([name.upper() for name in column_list])
        return must_hold(comparison.format(actual=actual, listed=listed))

    return build


has_columns = _names_compare("{actual} @> {listed}")


def column_exists(scope: Scope, column_name: str) -> Failures:
    return has_columns(scope, [column_name.strip('"')])


TESTS: dict[str, dict[str, Callable[..., Failures | None]]] = {
    "dbt": {
        "unique": unique,
        "not_null": not_null,
        "accepted_values": accepted_values,
        "relationships": relationships,
    },
    "dbt_utils": {
        "accepted_range": accepted_range,
        "expression_is_true": expression_is_true,
        "not_accepted_values": not_accepted_values,
        "not_empty_string": not_empty_string,
        "relationships_where": relationships,
        "unique_combination_of_columns": unique_combination,
    },
    "dbt_expectations": {
        "expect_column_pair_values_A_to_be_greater_than_B": greater_than,
        "expect_column_pair_values_to_be_equal": pair_is_equal,
        "expect_column_to_exist": column_exists,
        "expect_column_value_lengths_to_be_between": length_between,
        "expect_column_value_lengths_to_equal": length_equals,
        "expect_column_values_to_be_between": between,
        "expect_column_values_to_be_in_set": in_set,
        "expect_column_values_to_be_null": is_null,
        "expect_column_values_to_be_unique": unique,
        "expect_column_values_to_match_regex": matches,
        "expect_column_values_to_not_be_in_set": not_in_set,
        "expect_column_values_to_not_be_null": not_null,
        "expect_column_values_to_not_match_regex": does_not_match,
        "expect_compound_columns_to_be_unique": compound_unique,
        "expect_table_columns_to_contain_set": has_columns,
        "expect_table_columns_to_match_ordered_list": _names_compare("{actual} = {listed}"),
        "expect_table_columns_to_match_set": _names_compare("{actual} @> {listed} AND {actual} <@ {listed}"),
        "expect_table_columns_to_not_contain_set": _names_compare("NOT {actual} && {listed}"),
        "expect_table_row_count_to_be_between": row_count_between,
    },
}
