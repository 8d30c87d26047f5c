"""Bins for real-valued rewards, from a histogram that adds across shards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Floats, Ints

MAX_EXACT_REWARDS = 32
BINS = 8
WIDE_GAP = 4  # times a usual bin's width: rare payoffs lie past such a gap, and get their own bins
MOST_GAPS = 3  # of one sign
DROPPED_BITS = 40  # of a float's 52, which leaves three or four significant digits


@dataclass(frozen=True)
class RewardHistogram:
    """Ascending cells: one for each reward while they are few, and narrow ranges after that."""

    least: Floats
    greatest: Floats
    counts: Ints
    edges: tuple[float, ...]  # the user's own, if any. No cell spans one.
    exact: bool = True

    @classmethod
    def of(cls, rewards: Floats, counts: Ints, edges: Sequence[float] = ()) -> RewardHistogram:
        rewards = rewards + 0.0  # -0.0 is 0.0
        return cls(rewards, rewards, counts, tuple(edges))._merged()

    def __add__(self, other: RewardHistogram) -> RewardHistogram:
        return RewardHistogram(
            np.concatenate([self.least, other.least]),
            np.concatenate([self.greatest, other.greatest]),
            np.concatenate([self.counts, other.counts]),
            self.edges,
            self.exact and other.exact,
        )._merged()

    def bins(self) -> list[tuple[float, float, float]]:
        """Each bin's least reward, a middling one and its greatest.

        Zero is alone and no bin holds both signs. Unless the user gave edges, no bin spans a wide
        gap, and otherwise those of a sign are about equally common.
        """
        cells = np.arange(len(self.counts))
        if self.exact:
            groups = list(cells[:, None])
        elif self.edges:
            sides = np.sign(self.least) + np.digitize(self.least, self.edges)
            groups = np.split(cells, np.flatnonzero(np.diff(sides)) + 1)
        else:
            groups = self._quantile_groups()
        return [
            (float(self.least[group[0]]), self._median(group), float(self.greatest[group[-1]]))
            for group in groups
        ]

    def _merged(self) -> RewardHistogram:
        if not len(self.counts):
            return self
        order = np.argsort(self.least)
        least = self.least[order]
        exact = self.exact and len(np.unique(least)) <= MAX_EXACT_REWARDS
        cells = least if exact else _cell(least) + np.digitize(least, self.edges)
        starts = np.unique(cells, return_index=True)[1]
        greatest = np.maximum.reduceat(self.greatest[order], starts)
        counts = np.add.reduceat(self.counts[order], starts)
        return RewardHistogram(least[starts], greatest, counts, self.edges, exact)

    def _quantile_groups(self) -> list[Ints]:
        signs = np.sign(self.least)
        bins_per_step = (BINS - (0 in signs)) / self.counts[signs != 0].sum()
        groups: list[Ints] = []
        for sign in np.unique(signs):
            cells = np.flatnonzero(signs == sign)
            counts = self.counts[cells]
            middles = (np.cumsum(counts) - counts / 2) / counts.sum()
            bins = np.floor(middles * max(1, round(counts.sum() * bins_per_step)))
            cuts = np.flatnonzero(np.diff(bins)) + 1
            groups += np.split(cells, np.union1d(cuts, self._wide_gaps(cells, cuts)))
        return groups

    def _wide_gaps(self, cells: Ints, cuts: Ints) -> Ints:
        """The places in `cells` that follow a gap far wider than a bin, or most of their range."""
        widths = [self.greatest[part[-1]] - self.least[part[0]] for part in np.split(cells, cuts)]
        gaps = self.least[cells[1:]] - self.greatest[cells[:-1]]
        widest = np.argsort(-gaps, kind="stable")[:MOST_GAPS]
        span = self.greatest[cells[-1]] - self.least[cells[0]]
        return np.asarray(widest[gaps[widest] > min(WIDE_GAP * np.median(widths), span / 2)] + 1)

    def _median(self, group: Ints) -> float:
        below = np.cumsum(self.counts[group])
        return float(self.least[group[np.searchsorted(below, below[-1] / 2)]])


def _cell(rewards: Floats) -> Floats:
    """A number that grows with the reward, and is 0 only for zero."""
    cells: Floats = np.sign(rewards) * ((np.abs(rewards).view(np.int64) >> DROPPED_BITS) + 1)
    return cells
