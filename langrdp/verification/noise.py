"""The p-value of the gap between two forecasts, if both estimate one distribution."""

from collections.abc import Sequence

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.solving.mdp import EXACT
from langrdp.verification.forecasts import Pair

ROUNDING = 1e-9


def p_values(pairs: Sequence[Pair]) -> Floats:
    """An exact test of each outcome against the rest, with Bonferroni's allowance for the outcomes.

    It is Fisher's between two logs, and the binomial between a log and an exact model.
    """
    from scipy.stats import binom, hypergeom

    rows = [
        (index, one.chances[outcome], one.tries, other.chances[outcome], other.tries)
        for index, (_, _, *sides) in enumerate(pairs)
        for one, other in [sorted(sides, key=lambda side: side.tries)]
        for outcome in one.chances | other.chances
    ]
    owner, p, n, q, m = np.array(rows, float).reshape(-1, 5).T
    owner, k, total = owner.astype(np.int64), np.rint(p * n), np.rint(p * n) + np.rint(q * m)
    differs = (n > 0) & (np.abs(p - q) > ROUNDING)
    tails = np.where(differs & (n == EXACT), 0.0, 1.0)
    for law, tested, shape in [
        (binom, differs & (n < EXACT) & (m == EXACT), (n, np.minimum(q, 1))),
        (hypergeom, differs & (m < EXACT), (n + m, total, n)),
    ]:
        hits, *given = (column[tested] for column in (k, *shape))
        tails[tested] = 2 * np.minimum(law.cdf(hits, *given), law.sf(hits - 1, *given))
    least, outcomes = np.ones(len(pairs)), np.bincount(owner, minlength=len(pairs))
    np.minimum.at(least, owner, tails)
    return np.minimum(least * np.where(outcomes > 2, outcomes, 1), 1)  # two are one test
