"""A memory that is an explicit automaton on (action, observation), or on whole steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.kernels import kernel, subkernel
from langrdp.core.labels import Label
from langrdp.counting.counts import hashed, slot_of
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.languages.memories import any_of, step_pattern
from langrdp.model.checks import require, require_columns, require_within
from langrdp.model.evidence import Separator
from langrdp.model.memory import AutomatonState, ExplicitAutomaton
from langrdp.model.rows import NONE, RowFormat
from langrdp.patterns.memories import ColumnName, Lag, MemoryTerm, Stages
from langrdp.patterns.terms import Domain, Term
from langrdp.solving.mdp import INITIAL, START

MOST_ARCS = 20_000  # past this many, the text of an automaton lists only the logged moves


@dataclass(frozen=True, eq=False, repr=False)
class Automaton(ExplicitAutomaton):
    """It lists the moves that the log made. Any other goes where the log went most often.

    That is by the first of these that the log holds: that move from any state (of the same layer);
    that observation from any such state; that action from that state; anything from that state.
    With none of these, the state stays as it is. One that reads rewards tries the first three with
    the reward, and then all without.
    """

    term: ClassVar = AutomatonState("automaton")

    form: RowFormat
    source: Ints
    action: Ints
    observation: Ints
    target: Ints
    count: Ints
    layers: Ints | None = None
    separators: dict[int, Separator] = field(default_factory=dict)
    reward: Ints | None = None  # if it reads them
    names: tuple[str, ...] = ()

    @property
    def alphabet(self) -> Alphabet:
        return self.form.alphabet

    @cached_property
    def size(self) -> int:
        return int(max(self.source.max(), self.target.max())) + 1

    @property
    def columns(self) -> set[int]:
        form = self.form
        return {form.action, form.observation, *[form.reward] * (self.reward is not None)}

    @property
    def remembers(self) -> bool:
        live = np.isin(self.target, self.source)  # nothing is predicted from any other state
        ways = np.unique((self.observation * self.n_states + self.target)[live])
        return len(ways) > len(np.unique(self.observation[live]))

    def follow(
        self, state: int, action: Label, observation: Label, reward: float | None
    ) -> tuple[int, bool]:
        a = START if state == INITIAL else self.alphabet.action_code(action)
        o = self.alphabet.observation_code(observation)
        r = NONE
        if self.reward is not None and state != INITIAL and reward is not None:
            r = self.form.reward_codes(reward)[0]
        move = state, UNKNOWN if a is None else a, UNKNOWN if o is None else o, r
        if (target := self._logged.get(move)) is not None:
            return target, True
        row = self.form.blank(1)
        row[0, self._places] = move[1:]
        return int(self.targets(np.array([state]), row)[0]), False

    def check(self) -> None:
        source, target, layers, alphabet = self.source, self.target, self.layers, self.alphabet
        require_columns(source, self.action, self.observation, target, self.count, self._rewards)
        require_within(self._rewards, NONE, len(alphabet.rewards), "reward")
        require(len(source) > 0 and (self.count > 0).all(), "a count is amiss")
        require_within(source, 0, len(source) + 1, "state")
        require_within(target, 1, len(source) + 1, "state")
        require_within(self.action, START, len(alphabet.actions), "action")
        require_within(self.observation, 0, len(alphabet.observations), "observation")
        require(len(self._logged) == len(source), "one move leads to two states")
        require(
            np.array_equal(self.action == START, source == INITIAL),
            "first observations, and only they, leave state 0",
        )
        named = [(state, each.neighbour) for state, each in self.separators.items()]
        require_within(np.array(named), 0, self.size, "neighbour")
        require(
            layers is None
            or (
                layers.shape == (self.size,)
                and layers[0] == -1
                and (np.diff(layers) >= 0).all()
                and (layers[target] == layers[source] + 1).all()
            ),
            "every step must lead from one layer to the next",
        )

    def as_terms(self) -> list[MemoryTerm]:
        n = len(np.unique(self.observation))
        if self.layers is None and not self.remembers and self.n_states == 1 + n > 2:
            return [Lag(Domain.O, 0)]

        def pattern(action: int, observation: int, reward: int) -> Term:
            labels: dict[ColumnName, Label] = {Domain.O: self.alphabet.observations[observation]}
            if action != START:
                labels[Domain.A] = self.alphabet.actions[action]
            if reward != NONE:
                labels[Domain.R] = self.alphabet.rewards[reward]
            return step_pattern(labels, self.alphabet)

        return [self.as_stages(pattern)]

    def as_stages(self, pattern: Callable[[int, int, int], Term]) -> Stages:
        """`pattern` matches the codes of an action, an observation and a reward; -1 matches any.

        Each observation has an arc to where it most often leads, after those of the exceptions.
        """
        width = len(self.alphabet.observations)
        keys = self.source * width + self.observation
        logged, usual = majority(keys, self.target, self.count)
        cells, targets = logged, usual
        if self.layers is None and self.n_states * width <= MOST_ARCS:
            cells = np.arange(self.n_states * width)
            rows = self.form.blank(len(cells))
            rows[:, self.form.action], rows[:, self.form.observation] = UNKNOWN, cells % width
            targets = self.targets(cells // width, rows)
            targets[logged] = usual
        odd = self.target != usual[np.searchsorted(logged, keys)]
        columns = self.source, self.target, self.action, self.observation, self._rewards
        arcs: dict[tuple[int, bool, int], dict[Term, None]] = defaultdict(dict)
        for source, target, *move in np.transpose(columns)[odd].tolist():
            arcs[source, False, target][pattern(*move)] = None
        for cell, target in zip(cells.tolist(), targets.tolist(), strict=True):
            if target != cell // width:
                arcs[cell // width, True, target][pattern(START, cell % width, NONE)] = None
        return Stages(tuple((s, t, any_of(each)) for (s, _, t), each in sorted(arcs.items())))

    def targets(self, states: Ints, rows: Ints) -> Ints:
        """Where each row leads from its state."""
        slots, each = states.astype(np.int32)[:, None], np.arange(len(states) + 1)
        self.run(slots, each, rows, each[:-1].astype(np.int32), True)
        return slots[:, 0].astype(np.int64)

    def run(self, slots: Ints, bounds: Ints, rows: Ints, row: Ints, move: bool) -> list[Ints]:
        moves = np.ascontiguousarray(rows[:, self._places])
        states = _run(self._lookup, slots if move else slots.copy(), bounds, moves, row)
        return [states, states]

    @property
    def _places(self) -> list[int]:
        return [self.form.action, self.form.observation, self.form.reward]

    @property
    def _rewards(self) -> Ints:
        return np.full(len(self.source), NONE) if self.reward is None else self.reward

    @cached_property
    def _logged(self) -> dict[tuple[int, ...], int]:
        moves = np.transpose([self.source, self.action, self.observation, self._rewards])
        return dict(zip(map(tuple, moves.tolist()), self.target.tolist(), strict=True))

    @cached_property
    def _lookup(self) -> _Lookup:
        height = len(self.alphabet.actions) - UNKNOWN
        width = len(self.alphabet.observations) - UNKNOWN
        # What one more state, layer, action, observation and reward add to each likeness's key.
        cell, depth = height * width, len(self.alphabet.rewards) - UNKNOWN
        moves = [cell, 0, width, 1, 0], [0, cell, width, 1, 0], [0, width, 0, 1, 0]
        strides = np.array([*moves, [height, 0, 1, 0, 0], [1, 0, 0, 0, 0]])
        if self.reward is not None:
            strides = np.vstack([strides[:3] * depth + [0, 0, 0, 0, 1], strides])
        layer = np.zeros(self.n_states, np.int64) if self.layers is None else self.layers + 1
        move = np.array([self.action, self.observation, self._rewards]) - UNKNOWN
        codes = self.source, layer[self.source], *move
        keys = strides @ np.array(codes) * len(strides) + np.arange(len(strides))[:, None]
        votes = (np.tile(column, len(strides)) for column in (self.target, self.count))
        return _Lookup(strides, layer, *hashed(*majority(keys.ravel(), *votes)))


class _Lookup(NamedTuple):
    """A hash table of the usual target of each likeness of a move."""

    strides: Ints
    layer: Ints
    slots: Ints
    targets: Ints


@subkernel
def _target(lookup: _Lookup, state: int, action: int, observation: int, reward: int) -> int:
    strides, layer, slots, targets = lookup
    for i in range(len(strides)):
        key = strides[i, 0] * state + strides[i, 1] * layer[state]
        key += strides[i, 2] * (action - UNKNOWN) + strides[i, 3] * (observation - UNKNOWN)
        key += strides[i, 4] * (reward - UNKNOWN)
        slot = slot_of(slots, key * len(strides) + i)
        if slots[slot] >= 0:
            return int(targets[slot])
    return state


@kernel
def _run(lookup: _Lookup, slots: Ints, bounds: Ints, moves: Ints, row: Ints) -> Ints:
    before = np.empty(len(row), np.int32)
    for i in range(len(slots)):
        state = slots[i, 0]
        for at in range(bounds[i], bounds[i + 1]):
            before[at] = state
            state = _target(lookup, state, moves[row[at], 0], moves[row[at], 1], moves[row[at], 2])
        slots[i, 0] = state
    return before


def majority(ballots: Ints, choices: Ints, votes: Ints) -> tuple[Ints, Ints]:
    """Each distinct ballot, in order, and the choice with most votes on it (the least, if tied)."""
    n = int(choices.max(initial=0)) + 1
    pairs, index = np.unique(ballots * n + choices, return_inverse=True)
    ballot, choice = np.divmod(pairs[np.lexsort((-np.bincount(index, votes), pairs // n))], n)
    first = np.diff(ballot, prepend=-1) != 0
    return ballot[first], choice[first]
