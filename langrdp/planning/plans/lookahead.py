"""A plan for a model with too many states to list: look ahead from each state as it comes."""

from __future__ import annotations

from functools import cached_property
from math import log

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.model.dynamics.relevance import actions_matter_later
from langrdp.model.dynamics.successors import Dynamics
from langrdp.model.rdp import RDP
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.plan import Plan
from langrdp.planning.returns import UNSEEN

DECISION_WORK = 2_000  # transitions that one decision may look at
SPARE_WORK = 8  # times as many, where states have more outcomes than the first ones do
SIMULATION_WORK = 4_000_000
FEWEST_EPISODES = 10
MOST_STARTS = 1_000  # that the branching is measured on


class Lookahead(Plan):
    """Expectimax over the next few steps."""

    def __init__(self, rdp: RDP, horizon: Horizon) -> None:
        super().__init__(rdp)
        self.dynamics, (self.horizon, self.discount) = Dynamics(rdp), horizon
        is_finite = self.horizon < np.inf
        self.steady_from = int(self.horizon if is_finite else rdp.ending.rule.periods[-1])

    def action_codes(self, states: Ints, t: int) -> Ints:
        return np.asarray(self._search(self.dynamics.vectors(states), t).argmax(axis=1))

    @cached_property
    def depth(self) -> int:
        """One step is exact where an action bears on nothing but its own reward."""
        if not actions_matter_later(self.dynamics.model):
            return 1
        return max(int(log(DECISION_WORK) / log(max(self._branching, 2))), 1)

    def affordable(self, steps: int) -> int:
        """How many episodes of this length it can be asked to play."""
        return max(int(SIMULATION_WORK / steps / self._branching**self.depth), FEWEST_EPISODES)

    def action_values(self, states: Ints, t: int) -> Floats:
        return self._search(self.dynamics.vectors(states), t)

    def _search(self, vectors: Ints, t: int) -> Floats:
        t = t * (t < self.horizon)
        try:
            depth = int(min(self.depth, self.horizon - t))
            return self._values(vectors, t, depth, SPARE_WORK * DECISION_WORK * len(vectors))
        except LimitError:  # an agent must act, and the reward alone has few outcomes
            return self._values(vectors, t, 1, 0)

    def _values(self, vectors: Ints, t: int, depth: int, work: float) -> Floats:
        """By state and action: the return of so many steps, drawn towards the worst where thin."""
        after = self.dynamics.step(vectors, t, onward=depth > 1)
        worst = min(self.dynamics.reward_range[0], self.dynamics.reward_range[0] * depth)
        gains = after.reward
        if after.targets is not None and len(gains) ** 2 <= work * len(vectors):
            later = self._values(after.targets, t + 1, depth - 1, work).max(axis=1)
            gains = gains + self.discount * (1 - after.ending) * np.maximum(later, worst)
        gains = gains + (worst - gains) * UNSEEN / (after.samples + UNSEEN)
        choices = after.place * self.dynamics.n_actions + after.action
        values = np.full(len(vectors) * self.dynamics.n_actions, -np.inf)
        values[choices] = np.bincount(choices, after.probability * gains)[choices]
        return values.reshape(-1, self.dynamics.n_actions)

    @cached_property
    def _branching(self) -> float:
        vectors = self.dynamics.starts()[:MOST_STARTS]
        return len(self.dynamics.step(vectors, 0, onward=False).place) / len(vectors)
