"""A part of a memory that is an automaton on whole steps, their rewards included."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.kernels import kernel
from langrdp.core.labels import Label
from langrdp.episodes.schema import UNKNOWN
from langrdp.languages.memories import any_of, column_names, step_pattern
from langrdp.model.checks import require, require_columns, require_within
from langrdp.model.choosers.cubes import UNUSED, Cubes
from langrdp.model.memory import AutomatonState, ExplicitAutomaton
from langrdp.model.rows import NONE, RowFormat
from langrdp.patterns.memories import MemoryTerm, Stages
from langrdp.patterns.terms import Term
from langrdp.solving.mdp import INITIAL


@dataclass(frozen=True, eq=False)
class Cues:
    """The steps and first observations that some choice followed in a log."""

    form: RowFormat
    events: Ints

    @cached_property
    def places(self) -> list[int]:
        """The row's columns that tell cues apart: those that vary, and the action's."""
        form = self.form
        varying = [place for place in (*form.observations, form.reward) if form.size(place) > 1]
        return [*varying, *form.actions]

    @cached_property
    def codes(self) -> Ints:
        """By cue and column. A first observation's action and reward are `NONE`."""
        return np.asarray(self.form.of_events(self.form.alphabet)[self.events][:, self.places])

    @cached_property
    def observed(self) -> list[int]:
        """The columns that are the observation's."""
        return [i for i, place in enumerate(self.places) if place in self.form.observations]

    @cached_property
    def cubes(self) -> Cubes:
        return Cubes(self.codes)

    @cached_property
    def of_event(self) -> Ints:
        """The cue of each event, or -1. The last places are for `UNKNOWN` and `NONE`."""
        cues = np.full(self.form.alphabet.n_events - UNKNOWN, -1)
        cues[self.events] = np.arange(len(self.events))
        return cues

    def label(self, column: int, code: int) -> Label:
        return None if code == NONE else self.form.labels[self.places[column]][code]


@dataclass(frozen=True, eq=False, repr=False)
class StepAutomaton(ExplicitAutomaton):
    """A step that is no cue is read as the one most like it in the columns that matter."""

    term: ClassVar = AutomatonState("step automaton")

    form: RowFormat
    events: Ints  # that are its cues
    moves: Ints  # the next state, by state and cue; or one row that all states share
    traffic: Ints | None = None  # how often the log made each of those moves, if it is to be shown

    @cached_property
    def cues(self) -> Cues:
        return Cues(self.form, self.events)

    @cached_property
    def size(self) -> int:
        return max(len(self.moves), int(self.moves.max()) + 1)

    @property
    def columns(self) -> set[int]:
        return set(self.cues.places)

    @property
    def remembers(self) -> bool:
        return not self.goes_by(self.cues.observed)

    def goes_by(self, columns: list[int]) -> bool:
        """Whether these columns of the last cue tell the state, on every move of the log."""
        source, cue = np.nonzero(self._made)
        seen = self.cues.codes[cue][:, columns]
        ways = np.unique(np.column_stack([seen, self.moves[source, cue]]), axis=0)
        return len(ways) == max(len(np.unique(seen, axis=0)), 1)

    @cached_property
    def heeded(self) -> Bools:
        """By a cue's column: whether it can make a difference."""
        columns, codes = np.arange(len(self.cues.places)), self.cues.codes
        if self.traffic is not None:
            states = range(len(self.moves))
            return np.isin(
                columns, [c for q in states for asked, _ in self.leaves(q) for c in asked]
            )
        _, firsts, kind = np.unique(self.moves[-1], return_index=True, return_inverse=True)
        return np.asarray((codes == codes[firsts[kind]]).all(axis=0))

    def leaves(self, state: int) -> list[tuple[dict[int, int], Ints]]:
        """Of the smallest decision tree over a cue's columns that gives a state's logged moves."""
        return self.cues.cubes.leaves(np.where(self._made[state], self.moves[state], UNUSED))

    def run(self, slots: Ints, bounds: Ints, rows: Ints, row: Ints, move: bool) -> list[Ints]:
        states = slots[:, 0]
        if move:
            states = _run(self._table, slots, bounds, self._cues_of(rows)[0][row])
        return [states, states]

    def follow(
        self, state: int, action: Label, observation: Label, reward: float | None
    ) -> tuple[int, bool]:
        form = self.form
        row = form.of_step(action, observation, reward) if state else form.of_start(observation)
        (cue,), (is_logged,) = self._cues_of(row)
        return int(self.moves[min(state, len(self.moves) - 1), cue]), bool(is_logged)

    def as_terms(self) -> list[MemoryTerm]:
        """An arc for each leaf of a state's decision tree that leads elsewhere."""
        cues, arcs = self.cues, defaultdict[tuple[int, int], list[Term]](list)
        names = column_names(self.form.alphabet)
        for state, row in enumerate(self.moves):
            for asked, members in self.leaves(state):
                made = members[self._made[state, members]]
                target = int(row[made[0] if len(made) else members[0]])
                # Only a first observation lacks an action and a reward, and only state 0 reads one.
                if target != state and NONE not in asked.values():
                    labels = {names[cues.places[c]]: cues.label(c, v) for c, v in asked.items()}
                    arcs[state, target].append(step_pattern(labels, self.form.alphabet))
        return [Stages(tuple((*edge, any_of(patterns)) for edge, patterns in sorted(arcs.items())))]

    def check(self) -> None:
        events, moves = self.events, self.moves
        require_columns(events)
        require_within(events, 0, self.form.alphabet.end_event, "step")
        is_whole = moves.ndim == 2 and moves.shape[1] == len(set(events)) == len(events) > 0
        require(is_whole and self._made.shape == moves.shape, "a state lacks a move")
        require_within(moves, 1, len(moves) if len(moves) > 1 else len(events) + 1, "state")
        require(self._made[INITIAL].any(), "it must have a logged choice")

    @cached_property
    def _made(self) -> Bools:
        return np.ones(self.moves.shape, bool) if self.traffic is None else self.traffic > 0

    @cached_property
    def _table(self) -> Ints:
        return np.ascontiguousarray(self.moves, np.int32)

    def _cues_of(self, rows: Ints) -> tuple[Ints, Bools]:
        """Each row's cue, and whether it is that cue in all its columns."""
        found, codes = self.cues.of_event[rows[:, self.form.event]], rows[:, self.cues.places]
        for i in np.flatnonzero((found < 0) & (codes != NONE).any(axis=1)):
            found[i] = most_alike(self.cues.codes, codes[i], self.heeded)
        return np.maximum(found, 0), (self.cues.codes[found] == codes).all(axis=1)


@kernel
def _run(moves: Ints, slots: Ints, bounds: Ints, cues: Ints) -> Ints:
    before = np.empty(len(cues), np.int32)
    for i in range(len(slots)):
        for at in range(bounds[i], bounds[i + 1]):
            before[at] = slots[i, 0]
            slots[i, 0] = moves[min(before[at], len(moves) - 1), cues[at]]
    return before


def most_alike(rows: Ints, row: Ints, heeded: Bools | bool = False) -> int:
    """The one that agrees with `row` in the most heeded columns, and then in the most others."""
    weights = len(row) ** 3 * heeded + len(row) ** 2 - np.arange(len(row))
    return int(((rows == row) @ weights).argmax())
