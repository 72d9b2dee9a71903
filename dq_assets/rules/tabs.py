"""Finds the Rules, Sources and Monitors tabs of a workbook, whether it is a file or a Google Sheet."""

from collections.abc import Callable, Sequence

from dq_assets.model.errors import DqError
from dq_assets.model.wording import did_you_mean, keyword, quoted
from dq_assets.rules.grid import HEADER_WITHIN_ROWS, Grid, Workbook
from dq_assets.rules.sheet import LAYOUT

Rows = list[list[str]]
TabReader = Callable[[Sequence[str], int | None], list[Rows]]
"""Reads the tabs with these titles: their first so many rows, or all of them for None."""


def read_tabs(titles: Sequence[str], wanted: str, read: TabReader) -> Workbook:
    """`wanted` is the title of the rules tab, or empty to have it found."""
    by_word = {keyword(title): title for title in reversed(titles)}
    sources, monitors = by_word.get("sources"), by_word.get("monitors")
    if wanted:
        rules = wanted if wanted in titles else by_word.get(keyword(wanted))
        if rules is None:
            raise DqError(f"The sheet has no tab {quoted(wanted)} (DQ_RULES_TAB).{did_you_mean(wanted, titles)}")
    else:
        others = [title for title in titles if title not in (sources, monitors)]
        rules = by_word.get("activerules") or by_word.get("rules") or _tab_with_rules_header(others, read)
    chosen = [title for title in (rules, sources, monitors) if title]
    grids = {title: Grid(f"Tab {title}", rows) for title, rows in zip(chosen, read(chosen, None), strict=True)}
    return Workbook(grids[rules], *(grids[title] if title else None for title in (sources, monitors)))


def _tab_with_rules_header(titles: Sequence[str], read: TabReader) -> str:
    if len(titles) == 1:
        return titles[0]
    tops = read(titles, HEADER_WITHIN_ROWS) if titles else []
    found = [title for title, rows in zip(titles, tops, strict=True) if any(map(LAYOUT.is_header, rows))]
    if not found:
        raise DqError(f"No tab of the sheet has a header row with {', '.join(LAYOUT.required)}.")
    if len(found) > 1:
        raise DqError(f"Several tabs hold rules. Name one Rules, or set DQ_RULES_TAB to one of: {', '.join(found)}.")
    return found[0]
