"""Iterated local search: split or drop a state, and then redirect moves while that helps."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.learning.options import Options
from langrdp.learning.search.editing import Neighbourhood, best, improve, improves
from langrdp.learning.small.problem import Problem, Scored
from langrdp.solving.mdp import INITIAL

TRIALS = 24  # edits that are run in one round, of those that look best
SPLITS, FINALISTS = 48, 2  # that are run at each turn, and then climbed from
PATIENCE = 12  # turns without a better automaton; where a split's gain comes late, few find it
MOST_STATES = 256  # a round's table of advantages grows with their square
MOST_CELLS = 2**23  # of that table


class LocalSearch:
    """It keeps the best automaton of each size, and goes one state past the limit and back."""

    def __init__(self, problem: Problem, options: Options, work: float) -> None:
        """`work` counts events run through an automaton."""
        self._problem, self._progress = problem, options.progress
        self._most = min(MOST_STATES, int((MOST_CELLS / len(problem.cubes.members)) ** 0.5))
        self._limit = int(min(options.max_states, self._most))
        self._patience = ceil(PATIENCE * options.effort)
        self._total = self._left = work
        self._rng, self._best = np.random.default_rng(0), dict[int, Scored]()

    def best(self, seeds: Sequence[Ints] = ()) -> Scored:
        """`seeds` are automata of any size."""
        self._climb(self._fit(np.ones((2, len(self._problem.cubes.codes)), np.int32)))
        for seed in seeds:
            self._climb(self._shrunk(self._fit(seed), self._limit))
        turns = [Neighbourhood[Scored](partial(self._perturbed, i)) for i in range(self._patience)]
        return improve(self._leader, *turns)

    def _perturbed(self, turn: int, leader: Scored) -> Iterator[Scored]:
        """After a gain it goes on from there, and else from a size near it."""
        if self._left <= 0 or self._limit <= 2:
            return
        self._progress("searching", int(self._total - self._left), int(self._total))
        near = [size for size in sorted(self._best) if abs(size - leader.size) <= 2]
        fit = self._best[near[turn % len(near)]] if turn else leader
        if fit.size <= self._limit:
            for split in self._splits(fit):
                fit = self._climb(split)
        if fit.size > 3:
            self._climb(self._without(fit, [int(self._rng.integers(1, fit.size))]))
            self._climb(self._shrunk(fit, fit.size - 1))
        yield self._leader

    @property
    def _leader(self) -> Scored:
        allowed = (self._best[size] for size in sorted(self._best) if size <= self._limit)
        return max(allowed, key=lambda fit: fit.score)

    def _climb(self, fit: Scored) -> Scored:
        fit = improve(self._tidy(fit), Neighbourhood(self._redirected))
        if fit.size not in self._best or fit.score > self._best[fit.size].score:
            self._best[fit.size] = fit
        return fit

    def _redirected(self, fit: Scored) -> Iterator[Scored]:
        """By the best edit, or by the best few together."""
        edits = self._promising(fit) if self._left > -self._total else []
        trials = self._fits([_edited(fit.moves, [edit]) for edit in edits])
        order = sorted(range(len(edits)), key=lambda i: -trials[i].score)
        if good := [edits[i] for i in order if improves(trials[i], fit)]:
            together = [_edited(fit.moves, good[:n]) for n in (2, 4, 8, 16) if n < 2 * len(good)]
            yield self._tidy(best(trials[order[0]], *self._fits(together)))

    def _promising(self, fit: Scored) -> list[tuple[int, Ints, int]]:
        """A state, some of its moves and their new target, by what that should gain and save."""
        problem, gains = self._problem, self._advantages(fit)
        by_move = gains.transpose(1, 0, 2).reshape(gains.shape[1], -1)
        gains = (problem.cubes.matrix @ by_move).reshape(-1, fit.size, fit.size)
        saved = problem.spelling(fit.moves, fit.counts, fit.size).T[:, :, None]
        # An edit that changes nothing gains nothing, but one that only simplifies may not either.
        changes = (gains != 0) | (saved > np.log(fit.size))
        hopes = np.where(changes, gains + saved, -np.inf)
        hopes[:, :, INITIAL] = -np.inf
        # Cubes that differ only in moves that are not made have the same hope, and count once.
        places = np.unique(-hopes[hopes > -np.inf].round(6), return_index=True)[1]
        edits = np.argwhere(hopes > -np.inf)[places[:TRIALS]]
        return [(state, problem.cubes.members[cube], target) for cube, state, target in edits]

    def _splits(self, fit: Scored) -> list[Scored]:
        """Copy a state, and lead some of the moves into it to the copy."""
        tables = list(self._copies(fit))
        trials = {trial.score: trial for trial in self._fits(tables) if trial.counts[-1].any()}
        return [trials[score] for score in sorted(trials)[-FINALISTS:]]

    def _copies(self, fit: Scored) -> Iterator[Ints]:
        cubes, rng, traffic = self._problem.cubes, self._rng, self._problem.traffic(fit.counts)
        weights = np.sqrt(traffic.ravel())
        holding = cubes.matrix.T.tocsr()
        for edge in rng.choice(len(weights), SPLITS, p=weights / weights.sum()):
            source, move = divmod(edge, traffic.shape[1])
            around = holding.indices[holding.indptr[move] : holding.indptr[move + 1]]
            cube, state = cubes.members[rng.choice(around)], fit.moves[source, move]
            moves = np.vstack([fit.moves, fit.moves[state]])
            # They come from that one state, or from any; and the copy may keep its own loops.
            sources = [[source], range(len(moves))][rng.integers(2)]
            chosen = np.zeros(moves.shape, bool)
            chosen[np.ix_(sources, cube)] = True
            chosen[-1] |= rng.random() < 0.25
            yield np.where(chosen & (moves == state), fit.size, moves)

    def _shrunk(self, fit: Scored, size: int) -> Scored:
        """Drop the states that are missed least, an eighth of them at a time."""
        fit = self._tidy(fit, self._most + 1)
        while fit.size > size:
            gains, dropped = self._edge_gains(fit), list[int]()
            targets = fit.moves[self._problem.traffic(fit.counts) > 0]
            gains[np.arange(len(targets)), targets] = -np.inf
            for _ in range(min(fit.size - size, max(fit.size // 8, 1))):
                missed = -np.bincount(targets, gains.max(axis=1), fit.size)
                missed[[INITIAL, *dropped]] = np.inf
                dropped.append(int(missed.argmin()))
                gains[:, dropped[-1]] = -np.inf
            fit = self._without(fit, dropped)
            fit = self._climb(fit) if fit.size > size and self._left > self._total / 2 else fit
        return fit

    def _edge_gains(self, fit: Scored) -> Floats:
        gains = self._advantages(fit)[self._problem.traffic(fit.counts) > 0]
        gains[:, INITIAL] = -np.inf
        return gains

    def _without(self, fit: Scored, dropped: Sequence[int]) -> Scored:
        """Each move into those states goes where the rest of its episodes fare best."""
        gains = self._advantages(fit)
        gains[:, :, [INITIAL, *dropped]] = -np.inf
        moves = np.where(np.isin(fit.moves, dropped), gains.argmax(axis=2), fit.moves)
        return self._tidy(self._fit(moves))

    def _tidy(self, fit: Scored, most: int | None = None) -> Scored:
        """With only the states in use, or the busiest of them."""
        visits = fit.counts.sum(axis=1)
        visits[INITIAL] = visits.max() + 1
        kept = np.argsort(-visits, kind="stable")[: np.count_nonzero(visits)][:most]
        if len(kept) == fit.size:
            return fit
        number = np.ones(fit.size, np.int32)
        number[kept] = np.arange(len(kept))
        return self._tidy(self._fit(number[fit.moves[kept]]))

    def _advantages(self, fit: Scored) -> Floats:
        self._left -= fit.size * (len(self._problem.events) + 50 * fit.moves.size)
        return self._problem.advantages(fit)

    def _fit(self, moves: Ints) -> Scored:
        return self._fits([moves])[0]

    def _fits(self, tables: list[Ints]) -> list[Scored]:
        if not tables:
            return []
        self._left -= 200_000 + len(tables) * self._problem.work(len(tables[0]))
        return self._problem.fits(tables)


def _edited(moves: Ints, edits: Sequence[tuple[int, Ints, int]]) -> Ints:
    """The first edit prevails."""
    moves = moves.copy()
    for state, cube, target in reversed(edits):
        moves[state, cube] = target
    return moves
