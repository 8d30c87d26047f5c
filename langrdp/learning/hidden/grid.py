"""Beliefs rounded to a grid, which makes them the states of a finite automaton."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.runs import states
from langrdp.learning.hidden.ensemble import Ensemble
from langrdp.learning.hidden.futures import Futures
from langrdp.learning.hidden.hmm import Singles
from langrdp.solving.mdp import INITIAL


@dataclass(frozen=True, eq=False)
class Grid:
    beliefs: Singles  # of each state, though that of `INITIAL` means nothing
    automaton: Ints  # the next state, by state and event

    @classmethod
    def of(cls, ensemble: Ensemble, futures: Futures, centres: Singles) -> Grid:
        """A move leads to the centre that is nearest to where Bayes' rule leads."""
        alphabet, points = ensemble.alphabet, futures.locate(centres)
        beliefs = np.concatenate([centres[:1], centres])
        targets = np.empty((len(beliefs), alphabet.n_moves), np.int32)
        for move in range(alphabet.n_moves):
            sources = beliefs if move < alphabet.first_move else beliefs[:1]
            targets[:, move] = 1 + _nearest(futures.locate(ensemble.after(sources, move)), points)
        automaton = np.full((len(beliefs), alphabet.n_events), INITIAL, np.int32)
        automaton[:, : alphabet.end_event] = targets[:, alphabet.event_move]
        return cls(beliefs, automaton)


def coarsest_grid(
    ensemble: Ensemble, events: Ints, most_states: int, tolerance: float, rng: np.random.Generator
) -> Grid:
    """The first of ever finer grids that predicts a stream within `tolerance` of the beliefs."""
    alphabet, beliefs = ensemble.alphabet, ensemble.beliefs(events)
    believed = (events < alphabet.first_event) | (events >= alphabet.end_event)
    beliefs, outcomes = beliefs[believed], events[believed]
    exact = ensemble.chances(beliefs, outcomes)
    futures = Futures.of(ensemble, events, beliefs, rng)
    for members in _ever_finer(futures.locate(beliefs), most_states - 1):
        centres = (members @ beliefs.reshape(len(beliefs), -1)).astype(np.float32)
        grid = Grid.of(ensemble, futures, centres.reshape(-1, *beliefs.shape[1:]))
        rounded = grid.beliefs[states(grid.automaton, events)[believed]]
        # Half the mean square of the log-ratio is their divergence, with less noise than its mean.
        if np.mean(np.log(ensemble.chances(rounded, outcomes) / exact) ** 2) / 2 < tolerance:
            break
    return grid


def _ever_finer(points: Floats, most: int) -> Iterator[csr_array]:
    """Matrices that average each cell's points. Each round cuts the widest cells in two."""
    cell, count = np.zeros(len(points), np.int64), 1
    while True:
        members = csr_array((1 / np.bincount(cell)[cell], (cell, np.arange(len(cell)))))
        yield members

        offsets = points - (members @ points)[cell]
        errors = np.einsum("id,id->i", offsets, offsets)
        spread = np.bincount(cell, errors)
        widest = np.argsort(-spread, kind="stable")[: most - count]
        widest = widest[spread[widest] > max(spread.mean() / 4, 1)]
        # The cut is across the longest axis: a round of the power method from the farthest point.
        axes = offsets[np.lexsort((errors, cell))[members.indptr[1:] - 1]]
        axes = members @ (offsets * np.einsum("id,id->i", offsets, axes[cell])[:, None])
        beyond = np.isin(cell, widest) & (np.einsum("id,id->i", offsets, axes[cell]) > 0)
        cells, cell = np.unique(2 * cell + beyond, return_inverse=True)
        if len(cells) == count:
            return
        count = len(cells)


def _nearest(points: Floats, centres: Floats) -> Ints:
    halves = np.einsum("cd,cd->c", centres, centres) / 2
    chunks = np.array_split(points, len(points) * len(centres) // 2**16 + 1)
    return np.concatenate([(chunk @ centres.T - halves).argmax(axis=1) for chunk in chunks])
