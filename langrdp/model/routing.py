"""Where every move leads, also one that the log never made."""

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN

FIRST = -1  # the action of a first observation


class Routing:
    """A move goes where the log went most often, by the first of these that it holds:

    that move from that state; that move from any state (of the same layer); that observation
    from any such state; that action from that state; anything from that state.
    A state that the log never left, with none of these, stays as it is.
    """

    def __init__(
        self,
        alphabet: Alphabet,
        layers: Ints,
        moves: tuple[Ints, Ints, Ints],
        target: Ints,
        times: Ints,
    ) -> None:
        self._layers, self._width = layers, len(alphabet.observations) - UNKNOWN
        self._height = len(alphabet.actions) - UNKNOWN
        self._usual = [majority(keys, target, times) for keys in self._likenesses(*moves)]

    def targets(self, states: Ints, actions: Ints, observations: Ints) -> Ints:
        found = states
        likenesses = zip(self._likenesses(states, actions, observations), self._usual, strict=True)
        for keys, (known, usual) in reversed(list(likenesses)):
            place = np.minimum(np.searchsorted(known, keys), len(known) - 1)
            found = np.where(known[place] == keys, usual[place], found)
        return found

    def _likenesses(self, state: Ints, action: Ints, observation: Ints) -> list[Ints]:
        layer, a, o = self._layers[state], action - UNKNOWN, observation - UNKNOWN
        return [
            (state * self._height + a) * self._width + o,
            (layer * self._height + a) * self._width + o,
            layer * self._width + o,
            state * self._height + a,
            state,
        ]


def majority(ballots: Ints, choices: Ints, votes: Ints) -> tuple[Ints, Ints]:
    """Each distinct ballot, in order, and the choice with most votes on it (the least, if tied)."""
    n = int(choices.max(initial=0)) + 1
    pairs, index = np.unique(ballots * n + choices, return_inverse=True)
    ballot, choice = np.divmod(pairs[np.lexsort((-np.bincount(index, votes), pairs // n))], n)
    first = np.diff(ballot, prepend=-1) != 0
    return ballot[first], choice[first]
