"""Which values Soda takes for missing or invalid. Settings are named as in Soda 3."""

from dataclasses import dataclass

from dq_assets.convert.rows import Failures, NotConvertible, Percentage, as_decimal
from dq_assets.convert.scope import Scope, both
from dq_assets.convert.soda_files import Body, listing
from dq_assets.postgres.quoting import literal

HEX, DECIMAL = "[0-9a-fA-F]", r"(\d+([.,]\d+)?|[.,]\d+)"
LETTERS = "a-zA-ZÀ-ȳ"
# These accept what Soda 3's named formats accept, which is not what our formats of the same names do.
FORMATS = {
    "integer": "^ *[-+]? *[0-9]+ *$",
    "decimal": f"^ *[-+]? *{DECIMAL} *$",
    "uuid": f"^{HEX}{{8}}(-{HEX}{{4}}){{3}}-{HEX}{{12}}$",
    "email": rf"^[{LETTERS}0-9._%+-]+@[{LETTERS}0-9._%-]+\.[a-zA-Z]{{2,4}}$",
}
BOUNDS = {
    "valid min": "{} >=",
    "valid max": "{} <=",
    "valid length": "length({}) =",
    "valid min length": "length({}) >=",
    "valid max length": "length({}) <=",
}
MISSING_KEYS = ("missing values", "missing regex", "missing format")
VALIDITY_KEYS = (*BOUNDS, *(f"{word} {how}" for word in ("valid", "invalid") for how in ("values", "regex", "format")))


@dataclass(frozen=True)
class Validity:
    column: str
    settings: Body

    @property
    def missing(self) -> str:
        return " OR ".join([f"{self.column} IS NULL", *self._matches("missing")])

    @property
    def valid(self) -> str:
        """The condition on a value that is not missing. It is empty if there is none."""
        bounds = [key for key in BOUNDS if self.settings.get(key) is not None]
        if "valid format" in self.settings and {"valid min", "valid max"} & set(bounds):
            raise NotConvertible("Soda's reading of formatted text as a number has no counterpart.")
        tests = [f"{BOUNDS[key].format(self.column)} {_constant(self.settings[key])}" for key in bounds]
        return both(*self._matches("valid"), *tests, *(f"NOT ({each})" for each in self._matches("invalid")))

    @property
    def usable(self) -> str:
        return both(f"NOT ({self.missing})", self.valid)

    def missing_rows(self, scope: Scope) -> Failures:
        return scope.never(self.missing) if self._matches("missing") else scope.not_null(self.column)

    def invalid_rows(self, scope: Scope) -> Failures:
        if not self.valid:
            raise NotConvertible("It does not say which values are valid.")
        keys = {key for key in (*MISSING_KEYS, *VALIDITY_KEYS) if self.settings.get(key) is not None}
        if keys in ({"valid values"}, {"invalid values"}):
            [key] = keys
            return scope.listed(self.column, self._items(key), is_forbidden=key == "invalid values")
        if keys == {"valid min", "valid max"}:
            low, high = (self.settings[key] for key in ("valid min", "valid max"))
            if type(low) is int and type(high) is int:
                return scope.between(self.column, low, high)
        return scope.holds(f"{self.missing} OR ({self.valid})")

    def share_of(self, rows: Failures, scope: Scope, decimals: int | None) -> Percentage:
        """Soda divides by all the rows, while most of our rule types leave NULLs out."""
        is_over_all_rows = rows.rule and rows.rule.rule_type in ("null", "expression")
        rule = rows.rule if is_over_all_rows else scope.holds(f"{self.missing} OR ({self.valid})").rule
        return Percentage(rows.count, scope.figure("count(*)"), decimals, rule)

    def _items(self, key: str) -> list[str]:
        items = [_constant(each) for each in listing(self.settings[key], key) if each is not None]
        if not items:
            raise NotConvertible(f"Its list of {key} is empty.")
        return items

    def _matches(self, word: str) -> list[str]:
        """A regex may match anywhere in the value."""
        found = []
        if self.settings.get(f"{word} values") is not None:
            found.append(f"{self.column} IN ({', '.join(self._items(f'{word} values'))})")
        if (regex := self.settings.get(f"{word} regex")) is not None:
            found.append(f"{self.column} ~ {literal(str(regex))}")
        if name := self.settings.get(f"{word} format"):
            if str(name) not in FORMATS:
                raise NotConvertible(f"The format {name!r} has no exact counterpart. Write a format rule.")
            found.append(f"{self.column} ~ {literal(FORMATS[name])}")
        return found


def _constant(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{as_decimal(value):f}" if isinstance(value, int | float) else literal(str(value))
