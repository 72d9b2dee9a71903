"""The bound on a share, against its definition in exact arithmetic and against closed forms."""

import math
import random
from fractions import Fraction

import pytest

from dq_assets.scan.loads.binomial import lowest_share


def test_at_the_bound_so_many_failures_have_the_given_chance():
    chosen = random.Random(1)
    for _ in range(100):
        checked = chosen.randint(1, 120)
        affected = chosen.randint(1, checked)
        share = Fraction(lowest_share(affected, checked, 0.001))
        fewer = sum(math.comb(checked, k) * share**k * (1 - share) ** (checked - k) for k in range(affected))
        assert float(1 - fewer) == pytest.approx(0.001, rel=1e-8)


@pytest.mark.parametrize("checked", [1, 1000, 40_000_000])
def test_one_row_and_every_row(checked):
    assert lowest_share(1, checked, 0.001) == pytest.approx(-math.expm1(math.log(0.999) / checked), rel=1e-6, abs=0)
    assert lowest_share(checked, checked, 0.001) == pytest.approx(0.001 ** (1 / checked), rel=1e-10)


def test_a_huge_load_follows_the_normal_curve():
    assert lowest_share(5_000_000, 10_000_000, 0.001) == pytest.approx(0.5 - 3.090232 * 0.5 / 1e7**0.5, abs=1e-7)
