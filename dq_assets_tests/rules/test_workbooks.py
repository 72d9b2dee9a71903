"""A workbook's cells are read as their editor sees them, from an .xlsx file and from Google Sheets alike."""

import zipfile
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import openpyxl
import pytest

from dq_assets.model import Tolerance
from dq_assets.model.errors import DqError
from dq_assets.rules.sources import all_rules
from dq_assets.services.sheets.workbook import read_workbook
from dq_assets.settings import load_settings
from dq_assets_tests.standins.sheets import Formatted, Sheets, error_cell
from dq_assets_tests.support import FakeTimer, dq, read_rules

HEADER = ["source_table", "field_name", "rule_type", "constraint", "threshold", "filter", "owner"]
RULES = [HEADER, ["t", "a", "null"]]
ERRORS = ["#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#VALUE!"]


@dataclass(frozen=True)
class Number:
    value: float
    pattern: str
    shown: str


def save_xlsx(tabs, merges=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        for number, row in enumerate(rows, start=1):
            for column, value in enumerate(row, start=1):
                cell = tab.cell(number, column, value.value if isinstance(value, Number) else value)
                cell.number_format = value.pattern if isinstance(value, Number) else "General"
        for area in (merges or {}).get(title, ()):
            tab.merge_cells(area)
    book.save("rules.xlsx")
    return load_settings(rules="rules.xlsx")


def google_cell(value):
    if isinstance(value, Number):
        return Formatted(value.value, value.shown)
    return error_cell(value, "Did not find value 'x' in VLOOKUP evaluation.") if value in ERRORS else value


@pytest.fixture
def sheets(tmp_path, monkeypatch):
    with Sheets(tmp_path) as sheets:
        for name, value in sheets.env.items():
            monkeypatch.setenv(name, value)
        yield sheets


@pytest.fixture(params=["xlsx", "google"])
def save(request):
    """Stores the tabs, and gives the settings that name them."""
    if request.param == "xlsx":
        return save_xlsx
    sheets = request.getfixturevalue("sheets")

    def save(tabs, merges=None):
        sheets.tabs = {title: [list(map(google_cell, row)) for row in rows] for title, rows in tabs.items()}
        sheets.merges, sheets.charts = merges or {}, ["Chart"]
        return load_settings()

    return save


def test_an_error_cell_breaks_its_rule_unless_it_only_describes_it(save):
    filtered = [["t", "a", "null", None, None, error] for error in ERRORS]
    described = ["t", "a", "blank", "#N/A|-", None, None, "#N/A"]
    *broken, whole_row, sound = read_rules(save({"Rules": [HEADER, *filtered, ["#REF!"] * 7, described]})).rules
    assert ["(filter): The cell holds a broken formula" in each.problem for each in broken] == [True] * len(ERRORS)
    assert "cell A9 (source_table)" in whole_row.problem
    assert (sound.problem, sound.constraint, sound.owner) == ("", "#N/A|-", "")


def test_an_error_in_the_header_does_not_drop_its_column(save):
    [fault] = read_rules(save({"Rules": [[*HEADER[:5], "#REF!"], RULES[1]]})).provenance.faults
    assert "cell F1: The cell holds a broken formula" in fault.message


def test_an_error_cell_of_a_source_is_reported(save):
    sources = [["source_name", "expected_row_floor", "id_column", "owner"], ["t", "#N/A", "#REF!", "#N/A"], ["#REF!"]]
    ruleset = read_rules(save({"Rules": RULES, "Sources": sources}))
    broken = {each.field_name for each in all_rules(ruleset, ruleset.sources) if "broken formula" in each.problem}
    assert broken == {"expected_row_floor", "id_column", "source_name"}
    assert ruleset.sources[0].owner == ""


def test_a_number_keeps_its_percent_sign_and_leading_zeros_and_is_never_rounded(save):
    expected = {
        Number(1, "0%", "100%"): "100%",
        Number(0.07, "0.00%", "7,00%"): "7%",
        Number(0.00125, "0%", "0%"): "0.125%",
        Number(0.006, "0%", "1%"): "0.6%",
        Number(15, "#,##0%", "1,500%"): "1500%",
        Number(-0.1, "0%;[Red]-0%", "-10%"): "-10%",
        Number(20, '0"%"', "20%"): "20%",
        Number(0.5, "0.0\\%", "0.5%"): "0.5%",
        Number(501, "00000", "00501"): "00501",
        Number(123456, "00000", "123456"): "123456",
        Number(5011234, "00000\\-0000", "00501-1234"): "00501-1234",
        Number(501.5, "00000", "00502"): "501.5",
        Number(0.004, "0.00", "0.00"): "0.004",
        Number(0.4, "0", "0"): "0.4",
        Number(1234.567, '"$"#,##0', "$1,235"): "1234.567",
    }
    workbook = read_workbook(save({"Rules": RULES, "Monitors": [list(expected)]}), FakeTimer())
    assert workbook.monitors.rows == [list(expected.values())]


def test_percent_cells_are_shares(save):
    row = ["t", "day", "volume", Number(0.2, "0%", "20%"), Number(1, "0%", "100%")]
    [rule] = read_rules(save({"Rules": [HEADER, row]})).rules
    assert (rule.constraint, rule.tolerance) == ("20%", Tolerance(Fraction(1), is_share=True))


def test_a_merged_cell_holds_for_each_of_its_rows(save):
    rows = [
        ["Our rules"],
        HEADER,
        [],
        ["t", "a", "null", None, 5, "id > 0"],
        [None, "b", "null"],
        [],
        [None, "c", "length", 10],
        ["u", "d", "null"],
    ]
    merges = ["A1:G1", "A2:A3", "B2:B3", "A4:A7", "E4:E5", "F4:F7", "D7:E7"]
    rules = read_rules(save({"Rules": rows}, {"Rules": merges})).rules
    assert [(r.row, r.source_table, r.constraint, r.tolerance.amount, r.filter, r.problem) for r in rules] == [
        (4, "t", "", 5, "id > 0", ""),
        (5, "t", "", 5, "id > 0", ""),
        (7, "t", "10", 0, "id > 0", ""),
        (8, "u", "", 0, "", ""),
    ]


def test_the_rules_tab_is_the_only_one_with_a_rules_header(save):
    notes = [["How to use this"], ["Table", "Meaning"]]
    assert (
        read_workbook(save({"Read me": notes, "Ann's": [["Title"], *RULES], "Empty": []}), FakeTimer()).rules.name
        == "Tab Ann's"
    )
    with pytest.raises(DqError, match=r"DQ_RULES_TAB to one of: Old, New\."):
        read_workbook(save({"Read me": notes, "Old": RULES, "New": RULES}), FakeTimer())
    with pytest.raises(DqError, match="No tab of the sheet has a header row"):
        read_workbook(save({"Read me": notes, "Empty": []}), FakeTimer())


def test_a_formula_gives_its_stored_result_or_says_that_it_has_none():
    settings = save_xlsx({"Rules": [HEADER, *(["t", "a", "null", None, None, f"=Z{row}"] for row in (2, 3, 4))]})
    with zipfile.ZipFile("rules.xlsx") as file:
        parts = {name: file.read(name) for name in file.namelist()}
    with zipfile.ZipFile("rules.xlsx", "w") as file:
        for name, content in parts.items():
            text = content.decode().replace('r="F2"', 'r="F2" t="str"').replace('r="F3"', 'r="F3" t="str"')
            file.writestr(name, text.replace("<f>Z2</f>", "<f>Z2</f><v>id &gt; 0_x000D_\nAND true</v>"))
    stored, empty, missing = read_rules(settings).rules
    assert (stored.filter, stored.problem, empty.filter, empty.problem) == ("id > 0\r\nAND true", "", "", "")
    assert "no stored result" in missing.problem


@pytest.mark.parametrize("fault", ["429", "500", "drop_before", "html_200"])
def test_google_is_asked_again_after_a_temporary_fault(sheets, fault):
    sheets.tabs = {"Rules": RULES}
    sheets.fail(fault, route="metadata", times=2)
    assert read_workbook(load_settings(), FakeTimer()).rules.rows == RULES
    sheets.fail(fault, route="metadata", times=3)
    with pytest.raises(DqError, match=r"^Google Sheets "):
        read_workbook(load_settings(), FakeTimer())


@pytest.mark.parametrize(
    "place",
    [
        "missing.csv",
        "missing.xlsx",
        "rules.ods",
        "https://example.invalid/x",
        "https://example.invalid/spreadsheets/d/x",
    ],
)
def test_a_bad_place_blames_what_named_it(sheets, monkeypatch, place):
    with pytest.raises(DqError, match="--rules") as caught:
        read_workbook(load_settings(rules=place), FakeTimer())
    assert "DQ_RULES" not in str(caught.value)
    monkeypatch.setenv("DQ_RULES", place)
    with pytest.raises(DqError, match="DQ_RULES"):
        read_workbook(load_settings(rules=None), FakeTimer())


def test_an_empty_rules_option_is_blamed():
    with pytest.raises(DqError, match="--rules is empty"):
        load_settings(rules="")


@pytest.mark.parametrize("command", [["check"], ["run"], ["rows", "2"], ["certify", "t"], ["suggest"]], ids=" ".join)
def test_each_command_blames_the_option(db, command):
    db.fill("text", ["a"])
    Path("rules.ods").touch()
    done = dq(*command, "--rules", "rules.ods")
    assert "--rules must be" in done.stdout + done.stderr
    assert "DQ_RULES" not in done.stdout + done.stderr
