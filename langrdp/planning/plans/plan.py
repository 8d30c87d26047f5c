"""What every plan is: a controller whose memory is its model's state."""

from abc import abstractmethod

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.labels import Label
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.policies.controller import Choices, ModelController
from langrdp.model.rdp import RDP
from langrdp.solving.batched import BatchedController, Draws, Markov


class Plan(ModelController):
    """One action for each state and time."""

    rdp: RDP

    @abstractmethod
    def action_codes(self, states: Ints, t: int) -> Ints:
        """The action in each of some of the model's states, after `t` steps."""

    @abstractmethod
    def action_values(self, state: int, t: int) -> Floats:
        """By action, a number that is larger for a better one."""

    def choices(self, memory: int, t: int) -> Choices:
        return [(self.rdp.alphabet.actions[self.action_codes(state_array([memory]), t)[0]], 1.0)]

    def second_best(self, memory: int, t: int, allowed: list[Label]) -> Label:
        values, codes = self.action_values(memory, t), map(self.rdp.alphabet.action_code, allowed)
        return allowed[np.argmax([-np.inf if code is None else values[code] for code in codes])]

    def columns_in(self, model: object) -> tuple[()] | None:
        return () if model is self.rdp else None

    def batched(self, model: object, mdp: LabelledMDP) -> BatchedController | None:
        def choices(states: Ints, time: int) -> Draws:
            return Draws.certain(self.action_codes(mdp.abstraction.model_states(states), time))

        return Markov(choices, self.steady_from) if model is self.rdp else None
