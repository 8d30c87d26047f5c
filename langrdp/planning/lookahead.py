"""A plan for a model with too many states to list: look ahead from each state as it comes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.compiled import state_array
from langrdp.model.factored.dynamics import Dynamics
from langrdp.model.factored.simulator import ForestSimulator
from langrdp.planning.appraisal import UNSEEN
from langrdp.planning.horizon import Horizon
from langrdp.solving.actor import Draws, Forgetful
from langrdp.solving.simulation import Rollouts, roll_out, simulation_size

DECISION_WORK = 2_000  # transitions that one decision may look at
SIMULATION_WORK = 4_000_000
FEWEST_EPISODES = 10
MOST_STARTS = 1_000  # that the branching is measured on


@dataclass(frozen=True, eq=False)
class Lookahead:
    dynamics: Dynamics
    horizon: float
    discount: float

    @property
    def steady_from(self) -> int:
        return int(self.horizon if self.horizon < np.inf else self.dynamics.endings.periods[-1])

    def action_codes(self, states: Ints, t: int) -> Ints:
        return np.asarray(self.worths(self.dynamics.vectors(states), t).argmax(axis=1))

    @cached_property
    def depth(self) -> int:
        """One step is exact where an action bears on nothing but its own reward."""
        if not self.dynamics.actions_matter_later:
            return 1
        return max(int(log(DECISION_WORK) / log(max(self._branching, 2))), 1)

    def played(self, horizon: Horizon) -> Rollouts:
        """Play in the model, for as many episodes as the work allows."""
        most, steps = simulation_size(*horizon)
        n = int(
            np.clip(SIMULATION_WORK / steps / self._branching**self.depth, FEWEST_EPISODES, most)
        )
        actor, rng = _Actor(self), np.random.default_rng(0)
        return roll_out(ForestSimulator(self.dynamics), actor, n, steps, rng)

    def ranked(self, state: int, t: int) -> Floats:
        return np.asarray(self.worths(self.dynamics.vectors(state_array([state])), t)[0])

    def worths(self, vectors: Ints, t: int) -> Floats:
        t = t * (t < self.horizon)
        return self._worths(vectors, t, int(min(self.depth, self.horizon - t)))

    def _worths(self, vectors: Ints, t: int, depth: int) -> Floats:
        """By state and action: the return of so many steps, drawn towards the worst where thin."""
        after = self.dynamics.step(vectors, t, onward=depth > 1)
        worst = min(self.dynamics.reward_range[0], self.dynamics.reward_range[0] * depth)
        gains = after.reward
        if depth > 1 and after.targets is not None:
            later = self._worths(after.targets, t + 1, depth - 1).max(axis=1)
            gains = gains + self.discount * (1 - after.ending) * np.maximum(later, worst)
        gains = gains + (worst - gains) * UNSEEN / (after.samples + UNSEEN)
        choices = after.place * self.dynamics.n_actions + after.action
        worths = np.full(len(vectors) * self.dynamics.n_actions, -np.inf)
        worths[choices] = np.bincount(choices, after.probability * gains)[choices]
        return worths.reshape(-1, self.dynamics.n_actions)

    @cached_property
    def _branching(self) -> float:
        vectors = self.dynamics.starts()[1][:MOST_STARTS]
        return len(self.dynamics.step(vectors, 0, onward=False).place) / len(vectors)


class _Actor(Forgetful):
    """It reads the states of a `ForestSimulator`."""

    def __init__(self, plan: Lookahead) -> None:
        self._plan, self.steady_from = plan, plan.steady_from

    def choose(self, states: Ints, minds: Ints, time: int) -> Draws:
        vectors = self._plan.dynamics.of_slots(states)
        return Draws.certain(self._plan.worths(vectors, time).argmax(axis=1))
