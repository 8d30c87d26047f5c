"""Coordinates in which two beliefs are near if they predict the same futures."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.learning.hidden.ensemble import Ensemble
from langrdp.learning.hidden.hmm import Singles

FUTURES, LONGEST = 256, 8  # runs of events, drawn from the log
AXES, LEAST_VARIANCE = 32, 1e-6  # that are kept; and the share of the first's that one must have
RESOLUTION = 2**10


@dataclass(frozen=True, eq=False)
class Futures:
    """Distance here estimates the Hellinger distance between two beliefs' predictions.

    The beliefs themselves would serve far worse, as hidden states are often near twins.
    """

    odds: Floats  # by hidden state and future: its chance there, over its mean chance
    axes: Floats  # the principal ones, scaled

    @classmethod
    def of(
        cls, ensemble: Ensemble, events: Ints, beliefs: Singles, rng: np.random.Generator
    ) -> Futures:
        """`beliefs` are those that the coordinates must serve."""
        alphabet, operators = ensemble.alphabet, np.array([hmm.operators for hmm in ensemble.hmms])
        chances = np.ones((FUTURES, *beliefs.shape[1:]))
        for i, place in enumerate(
            rng.choice(np.flatnonzero(events < alphabet.first_event), FUTURES)
        ):
            future = events[place : place + 1 + i % LONGEST]
            going = np.append(True, np.cumsum(future >= alphabet.end_event)[:-1] == 0)
            for event in future[going][::-1]:
                chances[i] = np.einsum("fst,ft->fs", operators[:, event], chances[i])
        some = beliefs[:: len(beliefs) // 4096 + 1].reshape(-1, chances[0].size)
        odds = chances.reshape(FUTURES, -1).T
        odds = odds / (some.mean(axis=0, dtype=float) @ odds + 1e-6 * odds.max(axis=0))
        variances, axes = np.linalg.eigh(np.cov(np.sqrt(some @ odds).T))
        axes = axes[:, variances >= LEAST_VARIANCE * variances[-1]][:, -AXES:]
        return cls(odds, axes * RESOLUTION)

    def locate(self, beliefs: Singles) -> Floats:
        """Whole numbers, so that no order of summing their products can round."""
        chunks = np.array_split(beliefs.reshape(len(beliefs), -1), len(beliefs) // 512 + 1)
        return np.concatenate([np.rint(np.sqrt(chunk @ self.odds) @ self.axes) for chunk in chunks])
