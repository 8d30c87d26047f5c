"""Beliefs rounded to a grid, which makes them the states of a finite automaton."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from langrdp.core.arrays import Ints
from langrdp.counting.runs import states
from langrdp.learning.hidden.ensemble import Ensemble
from langrdp.learning.hidden.futures import Futures, best_centres
from langrdp.learning.hidden.hmm import Singles
from langrdp.solving.mdp import INITIAL

CHECKED_EVENTS = 40_000
FEW_CENTRES = 500  # past these, a move is offered only those where the log's same move arrived
IMPLAUSIBLE = 1e-4  # a move with less chance than this leads where that move usually does


@dataclass(frozen=True, eq=False)
class Grid:
    beliefs: Singles  # of each state, though that of `INITIAL` means nothing
    automaton: Ints  # the next state, by state and event

    @classmethod
    def of(cls, ensemble: Ensemble, futures: Futures, centres: Singles, arrivals: Ints) -> Grid:
        """A move leads to the centre that best stands for where Bayes' rule leads.

        `arrivals` go by move and centre.
        """
        alphabet, scores = ensemble.alphabet, futures.scores(centres)
        beliefs, is_many = np.concatenate([centres[:1], centres]), len(centres) > FEW_CENTRES
        usual = np.average(centres, axis=0, weights=arrivals.sum(axis=0))[None]
        targets = np.empty((len(beliefs), alphabet.n_moves), np.int32)
        for move, arrived in enumerate(arrivals):
            targets[:, move] = 1 + best_centres(ensemble.after(usual, move), scores)
            rows = np.flatnonzero(ensemble.move_chances(beliefs, move) > IMPLAUSIBLE * is_many)
            if move < alphabet.first_move and len(rows):
                offered = np.flatnonzero(arrived >= is_many * (arrived.sum() > FEW_CENTRES))
                best = best_centres(ensemble.after(beliefs[rows], move), scores[offered])
                targets[rows, move] = 1 + offered[best]
        automaton = np.full((len(beliefs), alphabet.n_events), INITIAL, np.int32)
        automaton[:, : alphabet.end_event] = targets[:, alphabet.event_move]
        return cls(beliefs, automaton)


def coarsest_grid(
    ensemble: Ensemble, events: Ints, most_states: int, tolerance: float, rng: np.random.Generator
) -> Grid:
    """The first of ever finer grids that predicts a stream within `tolerance` of the beliefs."""
    alphabet = ensemble.alphabet
    places = np.flatnonzero((events < alphabet.first_event) | (events >= alphabet.end_event))
    beliefs, moves = ensemble.beliefs(events)[places], alphabet.event_move[events[places - 1]]
    futures = Futures.of(ensemble, events, beliefs, rng)
    checked = slice(None, None, len(places) // CHECKED_EVENTS + 1)
    outcomes = events[places][checked]
    exact = ensemble.chances(beliefs[checked], outcomes)

    def is_near(rounded: Singles) -> bool:
        # Half the mean square of the log-ratio is their divergence, with less noise than its mean.
        return bool(
            np.mean(np.log(ensemble.chances(rounded, outcomes) / exact) ** 2) < 2 * tolerance
        )

    def built(cell: Ints, centres: Singles) -> Grid:
        arrivals = np.bincount(moves * len(centres) + cell, None, alphabet.n_moves * len(centres))
        return Grid.of(ensemble, futures, centres, arrivals.reshape(alphabet.n_moves, -1))

    for cell, members in _ever_finer(futures.locate(beliefs), most_states - 1):
        centres = (members @ beliefs.reshape(len(beliefs), -1)).reshape(-1, *beliefs.shape[1:])
        # The automaton's errors add up, so it is not built until one rounding is small enough.
        grid = built(cell, centres) if is_near(centres[cell[checked]]) else None
        if grid and is_near(grid.beliefs[states(grid.automaton, events)[places][checked]]):
            break
    return grid or built(cell, centres)


def _ever_finer(points: Singles, most: int) -> Iterator[tuple[Ints, csr_array]]:
    """Each point's cell, and a matrix that averages them. Each round cuts the widest in two."""
    cell, count = np.zeros(len(points), np.int64), 1
    while True:
        shares = (1 / np.bincount(cell)).astype(np.float32)[cell]
        members = csr_array((shares, (cell, np.arange(len(cell)))))
        yield cell, members
        if count == most:
            return
        offsets = points - (members @ points)[cell]
        errors = np.einsum("id,id->i", offsets, offsets)
        spread, is_wide = np.bincount(cell, errors), np.zeros(count, bool)
        widest = np.argsort(-spread, kind="stable")[: most - count]
        is_wide[widest] = spread[widest] > max(spread.mean() / 4, 1)
        # The cut is across the longest axis: a round of the power method from the farthest point.
        greatest = np.maximum.reduceat(errors[members.indices], members.indptr[:-1])
        farthest = np.flatnonzero(errors == greatest[cell])
        axes = offsets[farthest[np.unique(cell[farthest], return_index=True)[1]]]
        axes = members.multiply(np.einsum("id,id->i", offsets, axes[cell])).tocsr() @ offsets
        halves = 2 * cell + (is_wide[cell] & (np.einsum("id,id->i", offsets, axes[cell]) > 0))
        numbers = np.cumsum(np.bincount(halves) > 0)
        if numbers[-1] == count:
            return
        cell, count = numbers[halves] - 1, numbers[-1]
