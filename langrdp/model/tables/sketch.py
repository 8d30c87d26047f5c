"""The few hidden states that stand for a grid of beliefs in a picture or a summary."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.checks import require

MOST_SKETCHED = 8  # hidden states


@dataclass(frozen=True, eq=False)
class Sketch:
    """A small HMM, as the steps that it expects the log to have taken. It predicts nothing."""

    counts: Ints  # by event, hidden state before it, and hidden state after it
    share: float  # that it keeps, of what the whole model saves over having no memory
    size: int  # the hidden states of each of the whole model's fits
    fits: int

    def check(self, alphabet: Alphabet) -> None:
        shapes = [(alphabet.n_events, n, n) for n in range(1, MOST_SKETCHED + 1)]
        require(self.counts.shape in shapes, "the hidden states have too few or too many counts")
        is_sound = self.counts.min() >= 0 and 0 <= self.share <= 1 and min(self.size, self.fits) > 0
        require(is_sound, "the hidden states' figures are amiss")

    @classmethod
    def of(cls, alphabet: Alphabet, counts: Floats, share: float, size: int, fits: int) -> Sketch:
        """With the busiest state first."""
        starts, endings = slice(alphabet.first_event, -2), slice(alphabet.end_event, None)
        order = np.argsort(-counts[: alphabet.first_event].sum(axis=(0, 2)), kind="stable")
        counts = counts[:, order][:, :, order]
        # First observations leave state 0 and endings lead to it, wherever it has gone.
        counts[starts] = np.roll(counts[starts], -order.argmin(), axis=1)
        counts[endings] = np.roll(counts[endings], -order.argmin(), axis=2)
        return cls(np.rint(counts).astype(np.int64), round(float(share), 3), size, fits)
