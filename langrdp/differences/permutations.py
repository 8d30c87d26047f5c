"""Random reassignments of two logs' groups to the two conditions."""

from __future__ import annotations

from dataclasses import dataclass
from math import comb

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints, Words

PERMUTATIONS = 999
# The most units from each log. With more groups than that, a unit is a block of groups.
SMALLER_BLOCKS, LARGER_BLOCKS = 300, 1_200


@dataclass(frozen=True, eq=False)
class Permutations:
    """A *unit* is reassigned whole: one group's episodes in one log, or a block of such."""

    unit: Ints  # of each episode of the first log and then of the second; -1 if it is left out
    in_first: Bools  # by permutation and unit; the first row is the logs' own
    least_p_value: float
    chance: Floats  # by unit: of being assigned to the first

    @classmethod
    def of(cls, first: Words, second: Words, *, may_pair: bool) -> Permutations:
        """From each episode's group. A group that is in both logs is swapped only with itself."""
        shared = np.intersect1d(first, second) if may_pair else first[:0]
        own = [np.setdiff1d(side, shared) for side in (first, second)]
        n_pairs = min(len(shared), SMALLER_BLOCKS)
        size = -(-min(map(len, own)) // SMALLER_BLOCKS) or 1
        a, b = (min(len(groups) // size, LARGER_BLOCKS) for groups in own)
        units = []
        for side, (keys, count) in enumerate([(first, a), (second, b)]):
            block = np.searchsorted(own[side], keys) // size
            alone = np.where(block < count, 2 * n_pairs + side * a + block, -1)
            paired = side * n_pairs + np.searchsorted(shared, keys) % max(n_pairs, 1)
            units.append(np.where(np.isin(keys, shared), paired, alone))

        rng = np.random.default_rng(0)
        stays = rng.random((PERMUTATIONS + 1, n_pairs)) < 0.5
        shuffled = rng.permuted(np.tile(np.arange(a + b) < a, (PERMUTATIONS + 1, 1)), axis=1)
        stays[0], shuffled[0] = True, np.arange(a + b) < a
        ways = 2**n_pairs * comb(a + b, a)
        # With sides of equal size, swapping them whole gives the same statistic.
        least = min((1 + (a == b)) / ways, 1.0)
        chance = np.repeat([0.5, a / max(a + b, 1)], [2 * n_pairs, a + b])
        return cls(np.concatenate(units), np.hstack([stays, ~stays, shuffled]), least, chance)

    @property
    def n_units(self) -> int:
        return len(self.in_first[0])

    def squared_scores(self, residuals: Floats) -> Floats:
        """By permutation and column: the first side's sum, in standard deviations, squared.

        It is centred on its exact mean, so that a permutation ties with its mirror image.
        """
        squares = ((self.in_first - self.chance) @ residuals) ** 2
        return np.asarray(squares / (squares.mean(axis=0) + 1e-12))


def standardised(columns: Floats) -> Floats:
    """Z-scores over all permutations, the logs' own included, so the test stays exact."""
    return np.asarray((columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-6))


def p_value(statistic: Floats) -> float:
    """The share of the permutations whose statistic is at least that of the first, the real one."""
    return float(np.mean(statistic >= statistic[0] - 1e-6))
