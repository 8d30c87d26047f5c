"""Any policy, on the values of an environment's spaces."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.labels import Label
from langrdp.gym.spaces import Env, action_of, check_actions, label_of
from langrdp.model.agent import Agent
from langrdp.model.policies.adapters import AnyPolicy, controller_of, is_function
from langrdp.model.policies.controller import ModelController, choices_in, drawn, restricted


class Player:
    """Plays a policy in one environment, or plays at random if the policy is None."""

    def __init__(self, env: Env, policy: AnyPolicy, seed: int, name: str) -> None:
        # With the environment's own seed, the actions would be correlated with its randomness.
        seed = int(np.random.SeedSequence([whole_number("seed", seed, 0), 1]).generate_state(1)[0])
        self._policy, self._rng = policy, np.random.default_rng(seed)
        self._observations, self._actions = env.observation_space, copy.deepcopy(env.action_space)
        self._actions.seed(seed)
        self._agent: Agent | None = None
        if policy is not None and not is_function(policy):
            controller = controller_of(policy, name)
            rdp = controller.rdp if isinstance(controller, ModelController) else None
            if rdp:
                check_actions(env, rdp)
            self._agent = Agent(rdp, controller, seed)

    @property
    def fell_back(self) -> bool:
        """A user's agent speaks for itself."""
        has_model = self._agent and self._agent.controller.alphabet
        return bool(getattr(self._agent if has_model else self._policy, "fell_back", False))

    def act(self, observation: Any, reward: float | None, mask: Any) -> Any:
        """There is no reward when an episode begins. `mask` is `info["action_mask"]`, or None."""
        if self._agent:
            return self._by_agent(self._agent, observation, reward, mask)
        if self._policy is not None:
            return self._by_function(observation, mask)
        if self._allowed(mask) is None:
            return self._actions.sample()
        return self._actions.sample((np.asarray(mask) != 0).astype(np.int8))

    def _by_agent(self, agent: Agent, observation: Any, reward: float | None, mask: Any) -> Any:
        seen, alphabet = label_of(self._observations, observation), agent.controller.alphabet
        if reward is None:
            agent.reset(seen)
        else:
            agent.observe(seen, reward)
        if alphabet is None:  # a user's agent, which is never overruled
            return action_of(self._actions, agent.act())
        return action_of(self._actions, agent.act(self._allowed(mask)), alphabet.schema.actions)

    def _by_function(self, observation: Any, mask: Any) -> Any:
        """A function sees the environment's own values, and may give one as its action."""
        answer, space = self._policy(observation), self._actions
        if not isinstance(answer, Mapping) or (
            isinstance(space, spaces.Dict) and answer.keys() == space.keys()
        ):
            return answer
        choices = choices_in(answer)
        choices = restricted(choices, self._allowed(mask) or []) or choices
        return action_of(space, drawn(choices, self._rng))

    def _allowed(self, mask: Any) -> list[Label] | None:
        """The actions that a mask leaves, or None if it has nothing to say."""
        space = self._actions
        if mask is None or not isinstance(space, spaces.Discrete):
            return None
        if np.shape(mask) != (space.n,):
            raise ArgumentError(
                f'info["action_mask"] is {mask!r:.60}. It must have a 0 or a 1 for each of {space}.'
            )
        return list((space.start + np.flatnonzero(mask)).tolist()) or None
