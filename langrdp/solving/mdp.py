"""A sparse MDP, which is what every model and every world is compiled to."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints

INITIAL = 0  # the state before the first observation
START = -1  # its one action, which draws that observation
EXACT = 2**53  # the samples of a probability that is given: so many that its error is 0


class Endings(NamedTuple):
    """The chance that a transition is its episode's last, by its kind and the period of time."""

    kind: Ints  # of each transition
    periods: Ints  # the number of the first step of each, from 0 for the first observation
    rate: Floats  # by kind and period, as are the counts that it rests on
    ended: Ints
    at_risk: Ints

    @classmethod
    def timeless(cls, kind: Ints, rate: Floats, ended: Ints, at_risk: Ints) -> Endings:
        return cls(kind, np.zeros(1, np.int64), rate[:, None], ended[:, None], at_risk[:, None])

    def period(self, step: int | Ints) -> Ints:
        return np.asarray(np.searchsorted(self.periods, step, side="right") - 1)

    def chance(self, transitions: int | Ints, step: int | Ints) -> Floats:
        """That each transition ends the episode, when it is taken as that step."""
        return np.asarray(self.rate[self.kind[transitions], self.period(step)])

    def tries(self, transition: int, step: int) -> int:
        """The logged transitions that this chance rests on."""
        return int(self.at_risk[self.kind[transition], self.period(step)])


@dataclass(frozen=True, eq=False, kw_only=True)
class MDP:
    """Transitions, sorted by their source and action. A *choice* is a source and an action.

    Choice 0 starts an episode. A state has only the choices whose outcomes are known.
    """

    n_states: int
    source: Ints
    action: Ints
    target: Ints
    probability: Floats
    reward: Floats
    samples: Ints  # the logged steps that the transition's choice rests on
    endings: Endings
    layers: Ints | None = None  # each state's time, ascending from -1; None if there are cycles

    @cached_property
    def first_transition(self) -> Ints:
        """Where each choice's transitions begin, and the last one's end."""
        changes = np.diff(self.source, prepend=-1) | np.diff(self.action, prepend=0)
        return np.append(np.flatnonzero(changes), len(self.source))

    @cached_property
    def first_choice(self) -> Ints:
        """Where each state's choices begin, and the last one's end."""
        return np.searchsorted(self.choice_state, np.arange(self.n_states + 1))

    @cached_property
    def choice(self) -> Ints:
        """Of each transition."""
        return np.repeat(np.arange(self.n_choices), np.diff(self.first_transition))

    @cached_property
    def observation(self) -> Ints:
        """What a policy sees of each transition."""
        return self.target

    @property
    def is_exact(self) -> bool:
        return bool(self.samples[0] == EXACT)

    @property
    def n_choices(self) -> int:
        return len(self.first_transition) - 1

    @cached_property
    def choice_state(self) -> Ints:
        return self.source[self.first_transition[:-1]]

    @cached_property
    def choice_action(self) -> Ints:
        return self.action[self.first_transition[:-1]]

    @cached_property
    def choice_samples(self) -> Ints:
        return self.samples[self.first_transition[:-1]]

    def choices(self, state: int) -> range:
        return range(self.first_choice[state], self.first_choice[state + 1])

    def outcomes(self, choice: int) -> range:
        """A choice's transitions."""
        return range(self.first_transition[choice], self.first_transition[choice + 1])

    def transitions(self, state: int) -> range:
        return range(*self.first_transition[self.first_choice[state : state + 2]].tolist())

    def leaving(self, state: int) -> slice:
        """A state's transitions, as an index."""
        transitions = self.transitions(state)
        return slice(transitions.start, transitions.stop)

    def choices_of(self, states: Ints, actions: Ints) -> Ints:
        """The choice of each action in its state, or -1 where there is none."""
        known, width = self._choice_keys
        keys = states * width + actions
        places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        return np.where(
            (known[places] == keys) & (actions >= 0) & (actions < width - 1), places, -1
        )

    @cached_property
    def _choice_keys(self) -> tuple[Ints, int]:
        width = int(self.action.max()) + 2
        return self.choice_state.astype(np.int64) * width + self.choice_action, width
