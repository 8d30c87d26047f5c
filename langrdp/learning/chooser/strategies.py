"""The learner of Moore machines: a state has its chances of the actions, and a cue moves it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.counting.counts import Counts
from langrdp.counting.shards import Shard
from langrdp.counting.stream import EVERYTHING, Fold, stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.options import Options
from langrdp.learning.part import Part
from langrdp.learning.sample import Sample
from langrdp.learning.search.merging import NONE
from langrdp.learning.small.problem import MOST_STEPS, Problem, Scored
from langrdp.learning.small.search import MOST_STATES, LocalSearch
from langrdp.model.choosers.automaton import Cues, StepAutomaton, most_alike
from langrdp.model.choosers.cubes import UNUSED
from langrdp.model.memory import Memory
from langrdp.model.model import Totals
from langrdp.model.rdp import RDP
from langrdp.model.registers.registers import memory_of_terms
from langrdp.model.rows import RowFormat
from langrdp.model.tables.actions import ActionTable
from langrdp.patterns.memories import MemoryTerm
from langrdp.solving.mdp import INITIAL

WINDOW_STATES = 32  # the most in a seed that remembers the last few values of a column


def cues_of(part: Part) -> Cues:
    """Those of the part's whole log, so that all its folds share them."""
    alphabet = part.log.alphabet
    return Cues(RowFormat(alphabet), part.shards.ask(partial(_cue_counts, alphabet)).keys)


def _cue_counts(alphabet: Alphabet, shard: Shard) -> Counts:
    events = stream(shard, EVERYTHING).events
    return Counts.tally(events[:-1][events[1:] < alphabet.first_event])


@dataclass(frozen=True)
class Strategies:
    cues: Cues
    options: Options
    work: float
    name: str = "an automaton of the chooser"

    def search(self, part: Part, start: MooreMachine | None = None) -> MooreMachine:
        problem = _problem(self.cues, Sample.of(part, MOST_STEPS).events)
        seeds = [start.moves] if start else list(_windows(self.cues.codes))
        seeds += [_given(self.cues, self.options.given)] if self.options.given else []
        fit = LocalSearch(problem, self.options, self.work).best(seeds)
        return MooreMachine(
            self.cues, _in_order(problem, fit._replace(moves=_filled(problem, fit)))
        )


@dataclass(frozen=True)
class Reflex:
    """A baseline: its state is some columns of the last cue."""

    cues: Cues
    columns: list[int]
    name: str

    def search(self, part: Part, start: MooreMachine | None = None) -> MooreMachine:
        kept = self.cues.codes * np.isin(np.arange(len(self.cues.places)), self.columns)
        return MooreMachine(
            self.cues, 1 + np.unique(kept, axis=0, return_inverse=True)[1].reshape(1, -1)
        )


@dataclass(frozen=True, eq=False)
class MooreMachine:
    """All of a chooser but its counts."""

    cues: Cues
    moves: Ints  # as a `StepAutomaton` has them

    def fit(self, part: Part) -> RDP:
        form = self.cues.form
        automaton = StepAutomaton(self.cues.form, self.cues.events, self.moves)
        counts = part.shards.ask(partial(_count, automaton, part.fold))
        edge, action = np.divmod(counts.keys, len(form.alphabet.actions))
        traffic = np.bincount(edge, counts.counts, self.moves.size).astype(np.int64)
        memory = Memory(form, (replace(automaton, traffic=traffic.reshape(self.moves.shape)),))
        chosen = self.moves.ravel()[edge].astype(np.int64) * len(form.alphabet.actions) + action
        table = ActionTable(memory, StepAutomaton.term, Counts.tally(chosen, counts.counts))
        totals = Totals(part.log.n_episodes, int(counts.counts.sum()), 0.0)
        return RDP(horizon=part.log.horizon, totals=totals, memory=memory, action=table)


def _count(automaton: StepAutomaton, fold: Fold, shard: Shard) -> Counts:
    """Keyed by a place in the automaton's moves, and the action that followed."""
    log, form = stream(shard, fold), automaton.form
    steps = Memory(form, (automaton,)).history(form.of_events(form.alphabet), log)
    state = np.minimum(steps.held[automaton.term], len(automaton.moves) - 1).astype(np.int64)
    edge = state * len(automaton.events) + automaton.cues.of_event[log.events]
    action = steps.column(form.action)[1:]
    return Counts.tally(np.where(action < 0, -1, edge[:-1] * len(form.alphabet.actions) + action))


def _problem(cues: Cues, logged: Ints) -> Problem:
    """Its events are the cues, and then an episode's last event, known by its action."""
    form, n_cues = cues.form, len(cues.events)
    n_actions, places = len(form.alphabet.actions), np.flatnonzero(logged < form.alphabet.end_event)
    action = form.of_events(form.alphabet)[:, form.action]
    last = n_cues + action[logged[places]] % (n_actions + 1)
    is_cue = logged[places + 1] < form.alphabet.first_event
    events = np.where(is_cue, cues.of_event[logged[places]], last).astype(np.int32)
    chosen = np.append(action[cues.events], [*range(n_actions), NONE])
    outcomes = csr_array(1 * np.equal.outer(chosen, np.arange(n_actions)))
    return Problem(events, np.arange(n_cues), cues.cubes, outcomes, np.zeros(n_actions, np.int64))


def _given(cues: Cues, terms: Sequence[MemoryTerm]) -> Ints:
    """The user's memory as moves, by state and cue."""
    memory = memory_of_terms(cues.form, terms)
    rows = cues.form.of_events(cues.form.alphabet)[cues.events]
    if memory.n_states > MOST_STATES:
        raise LimitError(
            f"A chooser's given memory may have {MOST_STATES} states, and this one has "
            f"{memory.n_states:,}. Give a smaller one."
        )
    slots = (memory.slots_of([state] * len(rows)) for state in range(memory.n_states))
    return np.array([memory.states_of(memory.advance(each, rows)) for each in slots])


def _windows(codes: Ints) -> Iterator[Ints]:
    """Automata that remember one column's last values. No single split leads towards them."""
    for column in codes.T:
        values = np.unique(column, return_inverse=True)[1]
        kinds, length = int(values.max()) + 1, 2
        while kinds > 1 and kinds**length <= WINDOW_STATES:
            before = np.append(0, np.arange(kinds**length))[:, None]
            yield 1 + before % kinds ** (length - 1) * kinds + values
            length += 1


def _filled(problem: Problem, fit: Scored) -> Ints:
    """A move that was never made follows the state's decision tree, or the most similar move."""
    moves, codes = fit.moves.copy(), problem.cubes.codes
    for row, made in zip(moves, problem.traffic(fit.counts) > 0, strict=True):
        leaves = problem.cubes.leaves(np.where(made, row, UNUSED)) if made.any() else []
        for _, cues in leaves:
            like = cues[made[cues]]
            if not len(like):
                like = np.flatnonzero(made)[[most_alike(codes[made], codes[cues[0]])]]
            row[cues] = row[like[0]]
    return moves


def _in_order(problem: Problem, fit: Scored) -> Ints:
    """With the states numbered as a ladder, from the first choice's side to the last one's."""
    chosen = (fit.counts @ problem.outcomes)[1:] + 1e-9
    leaning = chosen @ np.arange(chosen.shape[1]) / chosen.sum(axis=1)
    order = np.append(INITIAL, 1 + np.argsort(leaning.round(9), kind="stable"))
    return np.asarray(np.maximum(np.argsort(order), 1)[fit.moves[order]])
