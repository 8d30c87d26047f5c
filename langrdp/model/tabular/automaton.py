"""A memory that is an explicit automaton on (action, observation)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.kernels import kernel, subkernel
from langrdp.core.labels import Label
from langrdp.counting.counts import hashed, slot_of
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.languages.memories import any_of, step_pattern
from langrdp.model.evidence import Separator
from langrdp.patterns.memories import ColumnName, Lag, Stages
from langrdp.patterns.terms import Domain, Term
from langrdp.solving.mdp import INITIAL, START

MOST_ARCS = 20_000  # past this many, the text of an automaton lists only the logged moves


@dataclass(frozen=True, eq=False, repr=False)
class Automaton:
    """It lists the moves that the log made. Any other goes where the log went most often.

    That is by the first of these that the log holds: that move from any state (of the same layer);
    that observation from any such state; that action from that state; anything from that state.
    With none of these, the state stays as it is.
    """

    alphabet: Alphabet
    n_states: int
    source: Ints
    action: Ints
    observation: Ints
    target: Ints
    count: Ints
    layers: Ints | None
    separators: Mapping[int, Separator]

    @property
    def remembers(self) -> bool:
        live = np.isin(self.target, self.source)  # nothing is predicted from any other state
        ways = np.unique((self.observation * self.n_states + self.target)[live])
        return len(ways) > len(np.unique(self.observation[live]))

    def follow(self, state: int, action: Label, observation: Label) -> tuple[int, bool]:
        a = START if state == INITIAL else self.alphabet.action_code(action)
        o = self.alphabet.observation_code(observation)
        move = state, UNKNOWN if a is None else a, UNKNOWN if o is None else o
        if (target := self._logged.get(move)) is not None:
            return target, True
        return int(self.targets(*np.array(move)[:, None])[0]), False

    def separator(self, state: int) -> Separator | None:
        return self.separators.get(state)

    def __str__(self) -> str:
        n = len(np.unique(self.observation))
        if self.layers is None and not self.remembers and self.n_states == 1 + n > 2:
            return str(Lag(Domain.O, 0))

        def pattern(action: int, observation: int) -> Term:
            labels: dict[ColumnName, Label] = {Domain.O: self.alphabet.observations[observation]}
            if action != START:
                labels[Domain.A] = self.alphabet.actions[action]
            return step_pattern(labels, self.alphabet)

        return str(self.as_stages(pattern))

    def as_stages(self, pattern: Callable[[int, int], Term]) -> Stages:
        """`pattern` matches an action and an observation, by their codes; with `START`, any action.

        Each observation has an arc to where it most often leads, after those of the exceptions.
        """
        width = len(self.alphabet.observations)
        keys = self.source * width + self.observation
        logged, usual = majority(keys, self.target, self.count)
        cells, targets = logged, usual
        if self.layers is None and self.n_states * width <= MOST_ARCS:
            cells = np.arange(self.n_states * width)
            states, observations = np.divmod(cells, width)
            targets = self.targets(states, np.full_like(cells, UNKNOWN), observations)
            targets[logged] = usual
        odd = self.target != usual[np.searchsorted(logged, keys)]
        exceptions = zip(
            self.source[odd], self.target[odd], self.action[odd], self.observation[odd], strict=True
        )
        arcs: dict[tuple[int, bool, int], dict[Term, None]] = defaultdict(dict)
        for source, target, action, observation in exceptions:
            arcs[int(source), False, int(target)][pattern(action, observation)] = None
        for cell, target in zip(cells.tolist(), targets.tolist(), strict=True):
            if target != cell // width:
                arcs[cell // width, True, target][pattern(START, cell % width)] = None
        return Stages(tuple((s, t, any_of(each)) for (s, _, t), each in sorted(arcs.items())))

    def targets(self, states: Ints, actions: Ints, observations: Ints) -> Ints:
        """Where any moves lead, by their codes."""
        moves = (np.ascontiguousarray(codes, np.int64) for codes in (states, actions, observations))
        return _targets(self._lookup, *moves)

    def run(self, actions: Ints, observations: Ints) -> Ints:
        """The state after each move of episodes that follow one another, each from its `START`."""
        return _run(self._lookup, actions, observations)

    @cached_property
    def _logged(self) -> dict[tuple[int, ...], int]:
        moves = np.transpose([self.source, self.action, self.observation])
        return dict(zip(map(tuple, moves.tolist()), self.target.tolist(), strict=True))

    @cached_property
    def _lookup(self) -> _Lookup:
        height = len(self.alphabet.actions) - UNKNOWN
        width = len(self.alphabet.observations) - UNKNOWN
        # What one more state, layer, action and observation add to the key of each likeness.
        cell = height * width
        moves = [cell, 0, width, 1], [0, cell, width, 1]
        strides = np.array([*moves, [0, width, 0, 1], [height, 0, 1, 0], [1, 0, 0, 0]])
        layer = np.zeros(self.n_states, np.int64) if self.layers is None else self.layers + 1
        codes = self.source, layer[self.source], self.action - UNKNOWN, self.observation - UNKNOWN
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
def _target(lookup: _Lookup, state: int, action: int, observation: int) -> int:
    strides, layer, slots, targets = lookup
    for i in range(len(strides)):
        key = strides[i, 0] * state + strides[i, 1] * layer[state]
        key += strides[i, 2] * (action - UNKNOWN) + strides[i, 3] * (observation - UNKNOWN)
        slot = slot_of(slots, key * len(strides) + i)
        if slots[slot] >= 0:
            return int(targets[slot])
    return state


@kernel
def _targets(lookup: _Lookup, states: Ints, actions: Ints, observations: Ints) -> Ints:
    found = np.empty_like(states)
    for i in range(len(states)):
        found[i] = _target(lookup, states[i], actions[i], observations[i])
    return found


@kernel
def _run(lookup: _Lookup, actions: Ints, observations: Ints) -> Ints:
    found, state = np.empty(len(actions), np.int64), INITIAL
    for i in range(len(actions)):
        state = INITIAL if actions[i] == START else state
        found[i] = state = _target(lookup, state, actions[i], observations[i])
    return found


def majority(ballots: Ints, choices: Ints, votes: Ints) -> tuple[Ints, Ints]:
    """Each distinct ballot, in order, and the choice with most votes on it (the least, if tied)."""
    n = int(choices.max(initial=0)) + 1
    pairs, index = np.unique(ballots * n + choices, return_inverse=True)
    ballot, choice = np.divmod(pairs[np.lexsort((-np.bincount(index, votes), pairs // n))], n)
    first = np.diff(ballot, prepend=-1) != 0
    return ballot[first], choice[first]
