"""How odd an episode is: its greatest surprise, less the logarithm of its number of steps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from langrdp.core.arrays import Floats, Ints

GRID = 10  # values to a nat


@dataclass(frozen=True)
class Oddness:
    """Its distribution among normal episodes that the model did not learn from."""

    # Each value on the grid, rising, and its episodes.
    counts: tuple[tuple[int, Annotated[int, Meta(gt=0, lt=2**40)]], ...] = ()

    @classmethod
    def of(cls, surprise: Floats, steps: Ints) -> Oddness:
        values, counts = np.unique(_on_grid(surprise, steps), return_counts=True)
        return cls(tuple(zip(values.tolist(), counts.tolist(), strict=True)))

    def p_values(self, surprise: Floats, steps: Ints) -> Floats:
        """The share of normal episodes that are as odd, or the model's own chance if that is more.

        The second keeps a short episode from looking odd only because the normal ones were long.
        It stands alone for a model that had no episodes held out.
        """
        values, counts = np.array(sorted(self.counts), np.int64).reshape(-1, 2).T
        oddness, as_odd = _on_grid(surprise, steps), np.append(counts[::-1].cumsum()[::-1], 0)
        share = (1 + as_odd[np.searchsorted(values, oddness)]) / (1 + as_odd[0])
        chance = np.exp(-oddness.clip(0, 700 * GRID) / GRID)
        return np.asarray(np.maximum(share * bool(self.counts), chance))


def _on_grid(surprise: Floats, steps: Ints) -> Ints:
    return np.asarray(np.round(GRID * (surprise - np.log(np.maximum(steps, 1)))), np.int64)
