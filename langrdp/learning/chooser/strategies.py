"""The learner of Moore machines. It is given the parts of a recoded log."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from langrdp.core.arrays import Ints
from langrdp.counting.counts import Counts
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, stream
from langrdp.learning.learner import Part, Structure
from langrdp.learning.options import Options
from langrdp.learning.small.problem import Problem, Scored, sampled_events
from langrdp.learning.small.search import LocalSearch
from langrdp.model.chooser.chooser import Chooser
from langrdp.model.chooser.recoding import Recoding
from langrdp.model.chooser.strategy import Strategy, choosing_states, cues_of, likest
from langrdp.model.cubes import UNUSED, Cubes
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL

WINDOW_STATES = 32  # the most in a seed that remembers the last few values of a column


@dataclass(frozen=True)
class Strategies:
    recoding: Recoding
    options: Options
    given: Ints | None = None  # moves to start from
    name: str = "an automaton of the chooser"

    def search(self, part: Part, start: Structure | None = None) -> Skeleton:
        problem, options = _problem(self.recoding, sampled_events(part)), self.options
        seeds = (
            [start.moves] if isinstance(start, Skeleton) else list(_windows(problem.cubes.codes))
        )
        seeds += [] if self.given is None else [self.given]
        fit = LocalSearch(problem, options.max_states, options.effort, options.progress).best(seeds)
        return Skeleton(
            self.recoding, _in_order(problem, fit._replace(moves=_filled(problem, fit)))
        )


@dataclass(frozen=True, eq=False)
class Skeleton:
    recoding: Recoding
    moves: Ints  # as a `Strategy` has them

    def fit(self, part: Part) -> RDP:
        chooser = Chooser(self.strategy(part))
        return RDP(self.recoding.logged, part.log.horizon, chooser, chooser)

    def strategy(self, part: Part) -> Strategy:
        alphabet, moves = self.recoding.alphabet, self.moves
        counts = part.shards.ask(partial(_steps, moves, cues_of(alphabet), part.fold))
        source, step = np.divmod(counts.keys, alphabet.n_events)
        source, step, times = (
            c[step < alphabet.first_event] for c in (source, step, counts.counts)
        )
        edges = np.minimum(source, len(moves) - 1), alphabet.step_action[step]
        traffic = np.zeros(moves.shape, np.int64)
        chosen = np.zeros((moves.max() + 1, len(alphabet.observations)), np.int64)
        np.add.at(traffic, edges, times)
        np.add.at(chosen, (moves[edges], alphabet.step_observation[step]), times)
        return Strategy(self.recoding, moves, traffic, chosen)


@dataclass(frozen=True, eq=False)
class Reflex:
    """A baseline: its state is some columns of the last cue."""

    recoding: Recoding
    columns: list[int]
    name: str

    def search(self, part: Part, start: Structure | None = None) -> Skeleton:
        codes = self.recoding.alphabet.schema.actions.codes
        kept = codes * np.isin(np.arange(codes.shape[1]), self.columns)
        return Skeleton(
            self.recoding, 1 + np.unique(kept, axis=0, return_inverse=True)[1].reshape(1, -1)
        )


def _steps(moves: Ints, cue: Ints, fold: Fold, shard: Shard) -> Counts:
    events = stream(shard, fold).events
    return Counts.tally(np.roll(choosing_states(moves, cue, events), 1) * len(cue) + events)


def _problem(recoding: Recoding, recoded: Ints) -> Problem:
    """An event is a choice together with the next cue or, for a last choice, with the ending."""
    alphabet = recoding.alphabet
    n_cues, n_choices = len(alphabet.actions), len(alphabet.observations)
    places = np.flatnonzero(recoded < alphabet.end_event)
    is_step = recoded[places] < alphabet.first_event
    choice = alphabet.step_observation[recoded[places] * is_step]
    cue = cues_of(alphabet)[recoded[places + 1]]
    events = np.where(cue < n_cues, cue, n_cues + np.where(is_step, choice, n_choices))
    outcomes = np.zeros((n_cues + n_choices + 1, n_choices), np.int64)
    outcomes[events[is_step], choice[is_step]] = 1
    cubes, context = Cubes(alphabet.schema.actions.codes), np.zeros(n_choices, np.int64)
    return Problem(events.astype(np.int32), np.arange(n_cues), cubes, csr_array(outcomes), context)


def _windows(codes: Ints) -> Iterator[Ints]:
    """Automata that remember one column's last values. No single split leads towards them."""
    for values in codes.T:
        kinds, length = int(values.max()) + 1, 2
        while kinds > 1 and kinds**length <= WINDOW_STATES:
            before = np.append(0, np.arange(kinds**length))[:, None]
            yield 1 + before % kinds ** (length - 1) * kinds + values
            length += 1


def _filled(problem: Problem, fit: Scored) -> Ints:
    """A move that was never made follows the state's decision tree, or the likest that was."""
    moves, codes = fit.moves.copy(), problem.cubes.codes
    for row, made in zip(moves, problem.traffic(fit.counts) > 0, strict=True):
        leaves = problem.cubes.leaves(np.where(made, row, UNUSED)) if made.any() else []
        for _, cues in leaves:
            like = cues[made[cues]]
            if not len(like):
                like = np.flatnonzero(made)[[likest(codes[made], codes[cues[0]])]]
            row[cues] = row[like[0]]
    return moves


def _in_order(problem: Problem, fit: Scored) -> Ints:
    """With the states numbered as a ladder, from the first choice's side to the last one's."""
    chosen = (fit.counts @ problem.outcomes)[1:] + 1e-9
    leaning = chosen @ np.arange(chosen.shape[1]) / chosen.sum(axis=1)
    order = np.append(INITIAL, 1 + np.argsort(leaning.round(9), kind="stable"))
    return np.asarray(np.maximum(np.argsort(order), 1)[fit.moves[order]])
