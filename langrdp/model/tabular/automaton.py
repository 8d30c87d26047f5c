"""A memory that is an explicit automaton on (action, observation)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.evidence import Separator
from langrdp.solving.mdp import INITIAL, START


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
        ways = np.unique(self.observation * self.n_states + self.target)
        return len(ways) > len(np.unique(self.observation))

    def follow(self, state: int, action: Label, observation: Label) -> tuple[int, bool]:
        a = START if state == INITIAL else self.alphabet.action_code(action)
        o = self.alphabet.observation_code(observation)
        move = state, UNKNOWN if a is None else a, UNKNOWN if o is None else o
        if (target := self._logged.get(move)) is not None:
            return target, True
        return int(self.targets(*np.array(move)[:, None])[0]), False

    def separator(self, state: int) -> Separator | None:
        return self.separators.get(state)

    def targets(self, states: Ints, actions: Ints, observations: Ints) -> Ints:
        """Where any moves lead, by their codes."""
        found = states
        likenesses = zip(self._likenesses(states, actions, observations), self._usual, strict=True)
        for keys, (known, usual) in reversed(list(likenesses)):
            place = np.minimum(np.searchsorted(known, keys), len(known) - 1)
            found = np.where(known[place] == keys, usual[place], found)
        return found

    @cached_property
    def _logged(self) -> dict[tuple[int, ...], int]:
        moves = np.transpose([self.source, self.action, self.observation])
        return dict(zip(map(tuple, moves.tolist()), self.target.tolist(), strict=True))

    @cached_property
    def _usual(self) -> list[tuple[Ints, Ints]]:
        likenesses = self._likenesses(self.source, self.action, self.observation)
        return [majority(keys, self.target, self.count) for keys in likenesses]

    def _likenesses(self, state: Ints, action: Ints, observation: Ints) -> list[Ints]:
        height = len(self.alphabet.actions) - UNKNOWN
        width = len(self.alphabet.observations) - UNKNOWN
        layer = 0 * state if self.layers is None else self.layers[state] + 1
        a, o = action - UNKNOWN, observation - UNKNOWN
        return [
            (state * height + a) * width + o,
            (layer * height + a) * width + o,
            layer * width + o,
            state * height + a,
            state,
        ]


def majority(ballots: Ints, choices: Ints, votes: Ints) -> tuple[Ints, Ints]:
    """Each distinct ballot, in order, and the choice with most votes on it (the least, if tied)."""
    n = int(choices.max(initial=0)) + 1
    pairs, index = np.unique(ballots * n + choices, return_inverse=True)
    ballot, choice = np.divmod(pairs[np.lexsort((-np.bincount(index, votes), pairs // n))], n)
    first = np.diff(ballot, prepend=-1) != 0
    return ballot[first], choice[first]
