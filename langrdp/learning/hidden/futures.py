"""Coordinates in which two beliefs are near if they predict the same futures."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.learning.hidden.ensemble import Ensemble
from langrdp.learning.hidden.hmm import Singles

FUTURES, LENGTHS = 192, (1, 2, 2, 3, 3, 4, 6, 8)  # runs of events, drawn from the log
AXES, LEAST_VARIANCE = 32, 1e-6  # that are kept; and the share of the first's that one must have
# Coordinates, beliefs and scores are rounded to whole numbers of these, so that no order of
# summing their products can round.
RESOLUTION, BELIEF_UNIT, SCORE_UNIT = 2**10, 2.0**-22, 2.0**-12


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
            future = events[place : place + LENGTHS[i % len(LENGTHS)]]
            going = np.append(True, np.cumsum(future >= alphabet.end_event)[:-1] == 0)
            for event in future[going][::-1]:
                chances[i] = np.einsum("fst,ft->fs", operators[:, event], chances[i])
        some = beliefs[:: len(beliefs) // 4096 + 1].reshape(-1, chances[0].size)
        odds = chances.reshape(FUTURES, -1).T
        odds = odds / (some.mean(axis=0, dtype=float) @ odds + 1e-6 * odds.max(axis=0))
        variances, axes = np.linalg.eigh(np.cov(np.sqrt(some @ odds).T))
        axes = axes[:, variances >= LEAST_VARIANCE * variances[-1]][:, -AXES:]
        return cls(odds, axes * RESOLUTION)

    def locate(self, beliefs: Singles) -> Singles:
        points = [np.rint(np.sqrt(chunk @ self.odds) @ self.axes) for chunk in _chunks(beliefs)]
        return np.concatenate(points, dtype=np.float32)

    def scores(self, centres: Singles) -> Floats:
        """By centre and hidden state: how well it predicts the futures that follow that state."""
        odds = (chunk @ self.odds + 1e-9 for chunk in _chunks(centres))
        fits = centres.shape[1]
        scores = [np.log(each) @ self.odds.T - each.sum(axis=1)[:, None] / fits for each in odds]
        return np.asarray(np.rint(np.concatenate(scores) / SCORE_UNIT))


def best_centres(beliefs: Singles, scores: Floats) -> Ints:
    """For each belief, the centre that costs it least in Kullback-Leibler divergence.

    The nearest one would often rule out what the belief only doubts, which costs far more.
    """
    chunks = _chunks(beliefs, max(2**17 // len(scores), 32))
    return np.concatenate(
        [(np.rint(each / BELIEF_UNIT) @ scores.T).argmax(axis=1) for each in chunks]
    )


def _chunks(beliefs: Singles, size: int = 512) -> list[Singles]:
    rows = beliefs.reshape(len(beliefs), beliefs[0].size)
    return np.array_split(rows, (len(rows) - 1) // size + 1)
