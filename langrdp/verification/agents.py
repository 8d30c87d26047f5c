"""An agent that makes a property as likely, or as unlikely, as the model allows."""

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label, quoted
from langrdp.model.compiled import state_array
from langrdp.model.tracker import Tracker
from langrdp.verification.monitoring import Monitored


class PropertyAgent(Tracker):
    """Acts like a policy's agent, and also remembers how far the property has got."""

    def __init__(self, monitored: Monitored, plan: Ints) -> None:
        super().__init__(monitored.rdp)
        self._monitored, self._plan, self._memory = monitored, plan, 0

    def reset(self, observation: Label = None) -> None:
        super().reset(observation)
        mdp = self._monitored.mdp
        code = mdp.alphabet.observation_code(mdp.abstraction.observation(observation))
        self._memory = self._monitored.dfa.start[code or 0]

    def act(self) -> Label:
        mdp, product = self._monitored.mdp, self._monitored.product
        (state,) = mdp.abstraction.states(state_array([self.started()]))
        now = product.at(self.t)
        here = (product.state[now] == state) & (product.memory[now] == self._memory)
        choice = self._plan[now][here].max(initial=-1)
        if choice < 0:  # the property is settled, or the episode has left the model
            logged = mdp.choices(state) or range(1, mdp.n_choices)
            choice = logged[mdp.choice_samples[logged].argmax()]
        return mdp.alphabet.actions[mdp.choice_action[choice]]

    def observe(self, observation: Label, reward: float | None = None) -> None:
        """Take in what followed the action. The reward is needed where the property reads it."""
        action = self.act()
        memories = self._next_memories(action, observation, reward)
        if len(memories) > 1:
            raise ArgumentError(
                f"The property depends on the reward that came with {quoted(observation)}. "
                "Call agent.observe(observation, reward)."
            )
        self.advance(action, observation)
        self.fell_back |= not len(memories)
        self._memory = next(iter(memories), self._memory)

    def _next_memories(self, action: Label, observation: Label, reward: float | None) -> Ints:
        alphabet = self._monitored.mdp.alphabet
        observation = self._monitored.mdp.abstraction.observation(observation)
        steps = alphabet.step_action == alphabet.action_code(action)
        steps &= alphabet.step_observation == alphabet.observation_code(observation)
        if reward is not None:
            steps &= alphabet.step_reward == alphabet.reward_code(reward)
        return np.unique(self._monitored.dfa.next[self._memory, steps])
