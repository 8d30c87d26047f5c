"""A model a step at a time, for one with too many states to list."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.dynamics.expansion import starts_of, steps_from
from langrdp.model.dynamics.relevance import bearing_on, needed_for
from langrdp.model.model import Model
from langrdp.solving.mdp import INITIAL


class Successors(NamedTuple):
    """Transitions, sorted by the place of their state among those given, and by their action."""

    place: Ints
    action: Ints
    probability: Floats
    reward: Floats
    samples: Floats
    ending: Floats
    targets: Ints | None  # a vector for each


@dataclass(frozen=True, eq=False)
class Dynamics:
    """It knows a state as a vector, which keeps only what bears on the reward."""

    model: Model

    @property
    def n_actions(self) -> int:
        return len(self.model.alphabet.actions)

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        spans = np.array(self.model.alphabet.reward_bins or self.model.alphabet.rewards)
        return float(spans.min()), float(spans.max())

    def vectors(self, states: Ints) -> Ints:
        return self.of_slots(self.model.memory.slots_of(states))

    def of_slots(self, slots: Ints) -> Ints:
        return np.ascontiguousarray(slots[:, self._places])

    def starts(self) -> Ints:
        """The vector after each first observation."""
        memory, steps = self._core.memory, starts_of(self._core).steps
        return memory.advance(memory.slots_of([INITIAL] * len(steps)), steps.rows)

    def step(self, vectors: Ints, t: int, *, onward: bool = True) -> Successors:
        """All that may follow, after `t` steps. Without `onward`, only rewards are told apart."""
        model = self._core if onward else self._paying
        found = steps_from(model, vectors, model.form.of_actions)
        place, action = np.divmod(found.choice, self.n_actions)
        ending, targets = np.zeros(len(place)), None
        if onward:
            ending = model.ending.rates(found.steps, t + 1)
            targets = model.memory.advance(vectors[place], found.steps.rows)
        figures = found.probability, found.reward, found.samples
        return Successors(place, action, *figures, ending, targets)

    @cached_property
    def _core(self) -> Model:
        return bearing_on(self.model, ())

    @cached_property
    def _paying(self) -> Model:
        core = self._core
        return replace(core, outcomes=needed_for(core.outcomes, {core.form.reward}))

    @cached_property
    def _places(self) -> list[int]:
        return self._core.memory.places_in(self.model.memory)
