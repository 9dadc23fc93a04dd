"""How sure a few runs can make us."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev

from msgspec import Struct

_Z = NormalDist().inv_cdf(0.975)
# Student's t at 97.5%, for 1 to 9 degrees of freedom. Beyond them, the formula below is within 1%.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)


class Estimate(Struct, frozen=True):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


def wilson(successes: int, runs: int) -> Estimate:
    """Wilson's interval, which stays honest for few runs and for none or all of them."""
    rate, pull = successes / runs, _Z**2 / runs
    centre = (rate + pull / 2) / (1 + pull)
    half = _Z * math.sqrt(rate * (1 - rate) / runs + pull / (4 * runs)) / (1 + pull)
    return Estimate(rate, max(0, centre - half), min(1, centre + half))


def mean(values: Sequence[float]) -> Estimate | None:
    """None for fewer than two values."""
    if (freedom := len(values) - 1) < 1:
        return None
    t = _T[freedom - 1] if freedom <= len(_T) else _Z + 2.6 / freedom
    centre, half = fmean(values), t * stdev(values) / math.sqrt(len(values))
    return Estimate(centre, centre - half, centre + half)


def sign_test(wins: int, losses: int) -> float:
    """The sign test: how often a fair coin gives at least these wins."""
    tosses = wins + losses
    return float(sum(math.comb(tosses, heads) for heads in range(wins, tosses + 1)) / 2**tosses)
