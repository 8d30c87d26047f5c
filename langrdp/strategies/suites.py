"""Tests that cover a model's transitions and tell its states apart, as the W-method's do."""

import random
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL

MOST_STATES = 500  # the nearest, whose transitions are covered
Actions = tuple[int, ...]


class Suite:
    """It follows the likeliest outcome of each trusted choice."""

    def __init__(self, rdp: RDP, trusted: Bools, most_steps: int) -> None:
        mdp, self._most_steps = rdp.mdp, most_steps
        firsts = mdp.target[mdp.leaving(INITIAL)].tolist()
        self._access: dict[int, Actions] = dict.fromkeys(firsts, ())
        self._moves: dict[int, dict[int, tuple[int, int]]] = {}  # an answer's number, and a target
        answers, pending = dict[bytes, int](), deque(self._access)
        while pending and len(self._moves) < MOST_STATES:
            moves = self._moves[state := pending.popleft()] = {}
            for choice in filter(trusted.__getitem__, mdp.choices(state)):
                action, own = int(mdp.choice_action[choice]), list(mdp.outcomes(choice))
                answer = answers.setdefault(mdp.event[own].tobytes(), len(answers))
                moves[action] = answer, int(mdp.target[own[mdp.probability[own].argmax()]])
                for target in {*mdp.target[own].tolist()} - self._access.keys():
                    self._access[target] = (*self._access[state], action)
                    pending.append(target)
        self._number = {state: i for i, state in enumerate(self._moves)}
        # The last row stands for all that is not known.
        self._answer, self._next = np.full((2, len(self._moves) + 1, len(mdp.alphabet.actions)), -1)
        for i, moves in enumerate(self._moves.values()):
            for action, (answer, target) in moves.items():
                self._answer[i, action] = answer
                self._next[i, action] = self._number.get(target, -1)
        self._levels = self._refined()
        self._endings = {state: {(), *self._identifiers(i)} for state, i in self._number.items()}

    def tests(self) -> list[Actions]:
        """Each transition, followed by each sequence that identifies its target. Shortest first."""
        return sorted(self._covering(self._access.items()), key=lambda test: (len(test), test))

    def deeper_tests(self, n: int, rng: random.Random) -> list[Actions]:
        """Up to n of those for two transitions in a row, which can show a state the model lacks."""
        ways = [
            (target, (*self._access[state], action))
            for state, moves in self._moves.items()
            for action, (_, target) in moves.items()
        ]
        tests = sorted(self._covering(rng.sample(ways, min(len(ways), n))))
        return rng.sample(tests, min(len(tests), n))

    def _covering(self, ways: Iterable[tuple[int, Actions]]) -> set[Actions]:
        """The tests of the transitions from some states, each of which comes with a way to it."""
        return {
            (*way, action, *ending)[: self._most_steps]
            for state, way in ways
            for action, (_, target) in self._moves.get(state, {}).items()
            for ending in self._endings.get(target, [()])
        }

    def _refined(self) -> list[Ints]:
        """Moore's partitions. At level k, no k + 1 actions tell the states of a class apart."""
        levels = [_classes(self._answer)]
        while len(levels) < self._most_steps:
            finer = _classes(np.column_stack([levels[-1], levels[-1][self._next]]))
            if finer.max() == levels[-1].max():
                break
            levels.append(finer)
        return levels

    def _identifiers(self, state: int) -> Iterator[Actions]:
        others = np.flatnonzero(self._levels[-1][:-1] != self._levels[-1][state])
        while len(others):
            yield (sequence := self._separator(state, int(others[0])))
            ours, theirs, alike = state, others, np.ones(len(others), bool)
            for action in sequence:
                alike &= self._answer[theirs, action] == self._answer[ours, action]
                ours, theirs = self._next[ours, action], self._next[theirs, action]
            others = others[alike]

    def _separator(self, one: int, other: int) -> Actions:
        depth = next(k for k, level in enumerate(self._levels) if level[one] != level[other])
        actions = []
        for level in reversed(self._levels[:depth]):
            actions.append(
                action := int((level[self._next[one]] != level[self._next[other]]).argmax())
            )
            one, other = self._next[one, action], self._next[other, action]
        return (*actions, int((self._answer[one] != self._answer[other]).argmax()))


def _classes(rows: Ints) -> Ints:
    return np.asarray(np.unique(rows, axis=0, return_inverse=True)[1].ravel())
