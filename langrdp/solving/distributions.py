"""Many distributions in two arrays, to draw from or to list."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints, spans


@dataclass(frozen=True, eq=False)
class Distributions:
    """Many distributions, end to end: number `i` is over `offsets[i]:offsets[i + 1]`."""

    probability: Floats
    offsets: Ints

    @classmethod
    def certain(cls, n: int) -> Distributions:
        return cls(np.ones(n), np.arange(n + 1))

    @cached_property
    def owner(self) -> Ints:
        """The distribution that each entry belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def _cumulative(self) -> Floats:
        return np.concatenate([[0], np.cumsum(self.probability)])

    def draw(self, which: Ints, rng: np.random.Generator) -> Ints:
        """One entry of each of these distributions."""
        points = self._cumulative[self.offsets[which]] + rng.random(len(which))
        drawn = np.searchsorted(self._cumulative, points, side="right")
        entries: Ints = np.minimum(drawn, self.offsets[which + 1]) - 1  # rounding may overshoot
        return entries

    def spread(self, which: Ints) -> tuple[Ints, Ints]:
        """Every entry of these distributions: (its distribution's place in `which`, it)."""
        starts, stops = self.offsets[which], self.offsets[which + 1]
        return np.repeat(np.arange(len(which)), stops - starts), spans(starts, stops)
