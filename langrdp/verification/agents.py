"""Policies that make a property as likely, or as unlikely, as the model allows."""

from collections.abc import Hashable
from functools import cache, cached_property
from typing import Any

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label, quoted
from langrdp.model.agent import StateController
from langrdp.model.compiled import state_array
from langrdp.model.policies.controller import Choices, Controller
from langrdp.model.rdp import RDP
from langrdp.verification.monitoring import Monitored


def attaining(monitored: Monitored, plan: Ints) -> StateController:
    """Under a policy, nothing is left to choose."""
    if (policy := monitored.policy) is None:
        return PropertyController(monitored, plan)
    return policy if isinstance(policy, StateController) else _Beside(monitored.rdp, policy)


class PropertyController(StateController):
    """It follows a plan over a product's cells, so its note is how far the property has got."""

    reads_rewards = True

    def __init__(self, monitored: Monitored, plan: Ints) -> None:
        super().__init__(monitored.rdp)
        self._monitored, self._mdp, self._plan = monitored, monitored.mdp, plan
        self.steady_from = int(monitored.product.time[-1]) + 1
        self._steps = cache(self._steps_like)

    def first_note(self, observation: Label) -> Hashable:
        return int(self._monitored.dfa.start[self._code(observation) or 0])

    def next_note(
        self, memory: Any, action: Label, observation: Label, reward: float | None
    ) -> Hashable:
        following = set(
            self._monitored.dfa.next[memory[1], self._like(action, observation, reward)]
        )
        if len(following) > 1:
            raise ArgumentError(
                f"The property depends on the reward that came with {quoted(observation)}. "
                "Call agent.observe(observation, reward)."
            )
        return int(next(iter(following), memory[1]))

    def knows(self, action: Label, observation: Label, reward: float | None) -> bool:
        return bool(len(self._like(action, observation, reward)))

    def choices(self, memory: Any, t: int) -> Choices:
        cell, mdp = self.cell(memory, t), self._mdp
        choice = -1 if cell is None else self._plan[cell]
        if choice < 0:  # the property is settled, or the episode has left the model
            logged = mdp.choices(self._state(memory[0])) or range(1, mdp.n_choices)
            choice = logged[mdp.choice_samples[logged].argmax()]
        return [(mdp.alphabet.actions[mdp.choice_action[choice]], 1.0)]

    def cell(self, memory: Any, t: int) -> int | None:
        """The product's, if it has one with choices for this memory and time."""
        product, (keys, cells) = self._monitored.product, self._cells
        t = min(t, int(product.time[-1])) if product.graph.is_endless else t
        key = self._key(t, memory[1], self._state(memory[0]))
        place = min(int(np.searchsorted(keys, key)), len(keys) - 1)
        return int(cells[place]) if keys[place] == key else None

    @cached_property
    def _cells(self) -> tuple[Ints, Ints]:
        product = self._monitored.product
        cells = np.flatnonzero(~product.graph.choiceless)
        keys = self._key(product.time[cells], product.memory[cells], product.state[cells])
        return np.sort(keys), cells[np.argsort(keys)]

    def _key(self, time: Any, memory: Any, state: Any) -> Any:
        return (time * len(self._monitored.dfa.accepting) + memory) * self._mdp.n_states + state

    def _state(self, state: int) -> int:
        return int(self._mdp.abstraction.states(state_array([state]))[0])

    def _code(self, observation: Label) -> int | None:
        return self._mdp.alphabet.observation_code(self._mdp.abstraction.observation(observation))

    def _like(self, action: Label, observation: Label, reward: float | None) -> Ints:
        return self._steps(self._mdp.alphabet.action_code(action), self._code(observation), reward)

    def _steps_like(self, action: int | None, seen: int | None, reward: float | None) -> Ints:
        alphabet = self._mdp.alphabet
        steps = (alphabet.step_action == action) & (alphabet.step_observation == seen)
        if reward is not None:
            steps &= alphabet.step_reward == alphabet.reward_code(reward)
        return np.flatnonzero(steps)


class _Beside(StateController):
    """Another policy, whose memory is the note."""

    def __init__(self, rdp: RDP, policy: Controller) -> None:
        super().__init__(rdp)
        self._policy, self.steady_from = policy, policy.steady_from
        self.reads_rewards, self.is_live = policy.reads_rewards, policy.is_live

    def live(self) -> StateController:
        live = self._policy.live()
        return self if live is self._policy else _Beside(self.rdp, live)

    def first_note(self, observation: Label) -> Hashable:
        return self._policy.start(observation)

    def next_note(self, memory: Any, action: Label, observation: Label, reward: Any) -> Hashable:
        return self._policy.step(memory[1], action, observation, reward)

    def choices(self, memory: Any, t: int) -> Choices:
        return self._policy.choices(memory[1], t)
