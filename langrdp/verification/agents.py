"""An agent that makes a property as likely, or as unlikely, as the model allows."""

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label, quoted
from langrdp.model.rdp import INITIAL
from langrdp.verification.product import Product


class PropertyAgent:
    """Acts like a policy's agent, and also remembers how far the property has got."""

    def __init__(self, product: Product, best: Ints) -> None:
        self._product, self._best, self._memory = product, best, 0
        self.state = INITIAL
        self.t = 0
        self.fell_back = False  # whether this episode has taken a step that the log never did

    def reset(self, observation: Label = None) -> None:
        rdp = self._product.rdp
        self.state, logged = rdp.follow(INITIAL, None, observation)
        self._memory = self._product.table.start[rdp.alphabet.observation_code(observation) or 0]
        self.t, self.fell_back = 0, not logged

    def act(self) -> Label:
        if self.state == INITIAL:
            raise ArgumentError(
                "The agent has no episode yet. Call agent.reset(observation) first."
            )
        product, choices = self._product, self._product.choices
        now = product.at(self.t)
        here = (product.state[now] == self.state) & (product.memory[now] == self._memory)
        choice = self._best[now][here].max(initial=-1)
        if choice < 0:  # the property is settled, or the episode has left the model
            logged = choices.in_state(self.state) or range(1, len(choices.tries))
            choice = logged[choices.tries[logged].argmax()]
        return product.rdp.alphabet.actions[choices.action[choice]]

    def observe(self, observation: Label, reward: float | None = None) -> None:
        """Take in what followed the action. The reward is needed where the property reads it."""
        action = self.act()
        memories = self._next_memories(action, observation, reward)
        if len(memories) > 1:
            raise ArgumentError(
                f"The property depends on the reward that came with {quoted(observation)}. "
                "Call agent.observe(observation, reward)."
            )
        self.state, logged = self._product.rdp.follow(self.state, action, observation)
        self.t, self.fell_back = self.t + 1, self.fell_back or not (logged and len(memories))
        self._memory = next(iter(memories), self._memory)

    def _next_memories(self, action: Label, observation: Label, reward: float | None) -> Ints:
        alphabet = self._product.rdp.alphabet
        steps = alphabet.step_action == alphabet.action_code(action)
        steps &= alphabet.step_observation == alphabet.observation_code(observation)
        if reward is not None:
            steps &= alphabet.step_reward == alphabet.reward_code(reward)
        return np.unique(self._product.table.next[self._memory, steps])
