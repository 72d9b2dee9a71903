"""`format` with a date layout."""

import random
from datetime import datetime, timedelta

import pytest

from dq_assets_tests.support import rule

LAYOUTS = {
    "YYYY-MM-DD": "%Y-%m-%d",
    "DD/MM/YYYY HH:mm": "%d/%m/%Y %H:%M",
    "dd.mm.yy": "%d.%m.%y",
    "YYYYMMDD": "%Y%m%d",
    "DD-Mon-YYYY HH24:MI:SS": "%d-%b-%Y %H:%M:%S",
    "MMMM DD, YYYY hh:mm A": "%B %d, %Y %I:%M %p",
    "yyyy-MM-dd'T'HH:mm:ss": "%Y-%m-%dT%H:%M:%S",
    "YYYY-MM": "%Y-%m",
    "HH:mm": "%H:%M",
}


def is_real(text, directives):
    try:
        return datetime.strptime(text, directives).strftime(directives) == text  # noqa: DTZ007
    except ValueError:
        return False


@pytest.mark.parametrize(("letters", "directives"), LAYOUTS.items())
def test_a_layout_agrees_with_pythons_own_parser(db, letters, directives):
    chance, texts = random.Random(letters), []
    for year in (1900, 2000, 2023, 2024) * 150:
        moment = datetime(year, chance.choice([2, chance.randint(1, 12)]), 27)  # noqa: DTZ001
        text = (moment + timedelta(minutes=chance.randrange(5 * 1440))).strftime(directives)
        at = chance.randrange(len(text))
        texts += [
            text,
            text.replace("28", "29"),
            text.replace("30", "31"),
            text[:at] + chance.choice("12390") + text[at + 1 :],
        ]
    # Python writes a year before 1000 without its zeros.
    texts = [each for each in dict.fromkeys(texts) if not has_early_year(each, directives)]
    db.fill("text", texts)
    expected = [at for at, text in enumerate(texts) if not is_real(text, directives)]
    assert 0 < len(expected) < len(texts)
    assert db.failing_ids(rule("t", "v", "format", letters)) == expected
    assert db.failing_ids(rule("t", "v", "format", directives)) == expected


def has_early_year(text, directives):
    try:
        return datetime.strptime(text, directives).year < 1000  # noqa: DTZ007
    except ValueError:
        return False


def test_optional_zeros_fractions_and_zones(db):
    db.fill(
        "text", ["1/2/2026", "01/02/2026", "2/30/2026", "2026-03-01T10:00:00.123+01:00", "2026-03-01T10:00:00.123Z"]
    )
    assert db.failing_ids(rule("t", "v", "format", "M/D/YYYY")) == [2, 3, 4]
    assert db.failing_ids(rule("t", "v", "format", "YYYY-MM-DDTHH:mm:ss.SSSZ")) == [0, 1, 2]
    assert db.failing_ids(rule("t", "v", "format", "%FT%T.%f%z")) == [0, 1, 2]


@pytest.mark.parametrize(
    ("regex", "text"),
    [
        ("^YYYY-MM-DD$", "YYYY-MM-DD"),
        ("MM|DD|YYYY", "DD"),
        ("MM", "MM"),
        ("..%", "50%"),
        ("DUMMY", "DUMMY"),
        ("%d", "%d"),
    ],
)
def test_a_regex_keeps_its_meaning(db, regex, text):
    db.fill("text", [text, "2026-03-01"])
    assert db.failing_ids(rule("t", "v", "format", regex)) == [1]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("YYY-MM-DD", '"YYY" means nothing'),
        ("YYYY-MM-DDD", '"DDD" means nothing'),
        ("YYYY-MM-MM", "the month twice"),
        ("%Y-%M-%d", "The month is %m"),
        ("%Y-%m-%d %H:%m", "the month twice"),
        ("%Y-%m-%q", '"%q" means nothing'),
    ],
)
def test_a_mistyped_layout_is_a_cell_error(db, typed, words):
    db.fill("text", ["2026-03-01"])
    [result] = db.measure(rule("t", "v", "format", typed))
    assert "(constraint)" in result.message
    assert words in result.message
