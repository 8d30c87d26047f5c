"""What a small automaton reads and predicts, and how probable one is on a sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import log_marginals, smoothed
from langrdp.core.kernels import kernel
from langrdp.counting.runs import event_counts, run
from langrdp.model.choosers.cubes import UNUSED, Cubes
from langrdp.model.replay import LOSS_UNIT, loss_of
from langrdp.solving.mdp import INITIAL

MOST_STEPS = 100_000
CONCENTRATION = 2.0  # of a state's Dirichlet prior, which is centred on the log's frequencies


class Scored(NamedTuple):
    score: float  # its log-posterior
    moves: Ints  # the next state, by state and move
    counts: Ints  # by state and event

    @property
    def size(self) -> int:
        return len(self.moves)


@dataclass(frozen=True, eq=False)
class Problem:
    """The events past those that have a `move` are endings, and lead back to `INITIAL`.

    An event counts towards some *outcomes*. Those of one *context* share a state's probability.
    """

    events: Ints
    move: Ints  # by event
    cubes: Cubes  # of the moves
    outcomes: csr_array  # by event and outcome
    context: Ints  # by outcome, ascending

    def fits(self, tables: Sequence[Ints]) -> list[Scored]:
        """Automata that are all of one size."""
        moves = np.stack(tables)
        automata = self._by_event(moves)
        counts, found = np.zeros(automata.shape, np.int64), event_counts(automata, self.events)
        np.put(counts, found.keys, found.counts)
        rows = counts.reshape(-1, self.outcomes.shape[0])
        tallies = (rows @ self.outcomes).astype(float).ravel()
        firsts = np.flatnonzero(np.diff(self.context, prepend=-1))
        bounds = np.append(
            np.add.outer(np.arange(len(rows)) * len(self.context), firsts), len(tallies)
        )
        marginals = log_marginals(tallies, np.tile(self._usual, len(rows)), CONCENTRATION, bounds)
        spelling = self.spelling(moves.reshape(len(rows), -1), rows, len(tables[0]))[:, 0]
        scores = marginals.reshape(len(rows), -1).sum(axis=1) - spelling
        return list(map(Scored, scores.reshape(len(moves), -1).sum(axis=1).round(6), moves, counts))

    def traffic(self, counts: Ints) -> Ints:
        """By state and move."""
        return np.asarray(counts @ self._moves)

    def spelling(self, moves: Ints, counts: Ints, size: int) -> Floats:
        """The prior's cost of each state's transitions, within each cube."""
        rows = np.where(self.traffic(counts) > 0, moves, UNUSED)
        # Most edits leave most states as they were.
        seen = dict[bytes, int]()
        firsts = [seen.setdefault(row.tobytes(), place) for place, row in enumerate(rows)]
        distinct, which = np.unique(firsts, return_inverse=True)
        return self.cubes.costs(rows[distinct], np.log(max(size - 1, 1)))[which]

    def advantages(self, fit: Scored) -> Floats:
        """By state, move and target: what the episodes would gain in nats by going there once."""
        tallies = fit.counts @ self.outcomes
        totals = (tallies @ self._contexts)[:, self.context]
        chances = smoothed(tallies, totals, self._usual, CONCENTRATION)
        losses = np.ascontiguousarray(self.outcomes @ loss_of(chances).T, np.int64)
        automaton = self._by_event(fit.moves)
        gains = _advantages(automaton, run(automaton, self.events), self._move, losses)
        return np.asarray(gains[:, :-1] * LOSS_UNIT)

    def work(self, size: int) -> int:
        """Of one trial, in events run through an automaton."""
        cells, cubes = size * sum(self.outcomes.shape), self.cubes.matrix.nnz
        return int(len(self.events) + 20 * cells + 8 * cubes)

    def _by_event(self, moves: Ints) -> Ints:
        table = np.full((*moves.shape[:-1], self.outcomes.shape[0]), INITIAL, np.int32)
        table[..., : len(self.move)] = moves[..., self.move]
        return table

    @cached_property
    def _move(self) -> Ints:
        """With one more for the endings."""
        endings = self.outcomes.shape[0] - len(self.move)
        return np.append(self.move, [len(self.cubes.codes)] * endings).astype(np.int64)

    @cached_property
    def _moves(self) -> csr_array:
        return indicator(self.move, (self.outcomes.shape[0], len(self.cubes.codes)))

    @cached_property
    def _contexts(self) -> csr_array:
        return indicator(self.context, (len(self.context), int(self.context.max()) + 1))

    @cached_property
    def _usual(self) -> Floats:
        seen = np.bincount(self.events, minlength=self.outcomes.shape[0]) @ self.outcomes + 0.5
        return np.asarray(seen / np.bincount(self.context, seen)[self.context])


def indicator(columns: Ints, shape: tuple[int, int]) -> csr_array:
    """A matrix with a 1 in this column of each of its first rows."""
    return csr_array((np.ones(len(columns), np.int64), (np.arange(len(columns)), columns)), shape)


@kernel
def _advantages(automaton: Ints, cells: Ints, move: Ints, losses: Ints) -> Ints:
    """One backward pass, which keeps the loss of the rest of the stream from every state."""
    size, width = automaton.shape
    gains = np.zeros((size, move[-1] + 1, size), np.int64)
    later, now = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for position in range(len(cells) - 1, -1, -1):
        state = cells[position] // width
        event = cells[position] - state * width
        own = later[automaton[state, event]]
        for other in range(size):
            gains[state, move[event], other] += own - later[other]
            now[other] = losses[event, other] + later[automaton[other, event]]
        later, now = now, later
    return gains
