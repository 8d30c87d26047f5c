"""What every plan is: a controller whose memory is its model's state."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.labels import Label
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.policies.controller import Choices, ModelController
from langrdp.model.rdp import RDP
from langrdp.solving.batched import BatchedController, Draws, Markov
from langrdp.solving.mdp import INITIAL, START


class Plan(ModelController):
    """An action for each state and time."""

    rdp: RDP

    @abstractmethod
    def action_codes(self, states: Ints, t: int) -> Ints:
        """The action in each of some of the model's states, after `t` steps."""

    @abstractmethod
    def action_values(self, states: Ints, t: int) -> Floats:
        """By state and action, a number that is larger for a better one."""

    def draws(self, states: Ints, t: int) -> Draws:
        return Draws.certain(self.action_codes(states, t))

    def choices(self, memory: int, t: int) -> Choices:
        return [(self.rdp.alphabet.actions[self.action_codes(state_array([memory]), t)[0]], 1.0)]

    def second_best(self, memory: int, t: int, allowed: list[Label]) -> Label:
        (values,) = self.action_values(state_array([memory]), t)
        codes = map(self.rdp.alphabet.action_code, allowed)
        return allowed[np.argmax([-np.inf if code is None else values[code] for code in codes])]

    def columns_in(self, model: object) -> set[int] | None:
        return set() if model is self.rdp else None

    def batched(self, model: object, mdp: LabelledMDP) -> BatchedController | None:
        def choices(states: Ints, time: int) -> Draws:
            return self.draws(mdp.abstraction.model_states(states), time)

        return Markov(choices, self.steady_from) if model is self.rdp else None

    def fits(self, model: RDP) -> bool:
        """Whether it can be `Following` in a model's MDP, where two states make one number."""
        return self.rdp.alphabet == model.alphabet and self.rdp.n_states * model.n_states < 2**48


class Following(BatchedController):
    """A plan in any system with its log's actions. Its memory is its own model's state."""

    def __init__(self, plan: Plan, seen: Callable[[Ints], Ints]) -> None:
        """`seen` gives the rows of the system's observations."""
        self._plan, self._seen, self.steady_from = plan, seen, plan.steady_from

    @classmethod
    def within(cls, plan: Plan, mdp: LabelledMDP) -> Following:
        return cls(plan, plan.rdp.form.of_observations(mdp.alphabet).__getitem__)

    def start(self, observations: Ints) -> Ints:
        zeros = np.zeros(len(observations), np.int64)
        return self.step(zeros + INITIAL, zeros + START, observations, np.zeros(len(zeros)))

    def choices(self, states: Ints, memories: Ints, time: int) -> Draws:
        distinct, which = np.unique(memories, return_inverse=True)
        return self._plan.draws(distinct, time)._replace(which=which)

    def step(self, memories: Ints, actions: Ints, observations: Ints, rewards: Floats) -> Ints:
        memory = self._plan.rdp.memory
        rows = memory.form.of_draws(self._seen(observations), actions, rewards)
        return memory.states_of(memory.advance(memory.slots_of(memories), rows))
