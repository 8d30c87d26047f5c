"""Any policy, on the values of an environment's spaces."""

import copy
from collections.abc import Hashable, Mapping
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.labels import Label, text
from langrdp.gym.spaces import Env, action_of, check_actions, label_of
from langrdp.model.agent import Agent, StateController
from langrdp.model.policies.adapters import AnyPolicy, controller_of, is_function
from langrdp.model.policies.controller import Controller, choices_in, drawn


class Player(Protocol):
    @property
    def fell_back(self) -> bool: ...

    def act(self, observation: Any, reward: float | None, mask: Any) -> Any:
        """There is no reward when an episode begins. `mask` is `info["action_mask"]`, or None."""


def player(env: Env, policy: AnyPolicy, seed: int, name: str) -> Player:
    # With the environment's own seed, the actions would follow its luck.
    seed = int(np.random.SeedSequence([whole_number("seed", seed, 0), 1]).generate_state(1)[0])
    if policy is None:
        return _Random(env, seed)
    if is_function(policy):
        return _Function(env, policy, seed)
    if isinstance(controller := controller_of(policy, name), StateController):
        return _Planned(env, controller, seed)
    return _Foreign(env, policy, controller.live(), seed)


class _Random:
    fell_back = False

    def __init__(self, env: Env, seed: int) -> None:
        self._dice = copy.deepcopy(env.action_space)
        self._dice.seed(seed)

    def act(self, observation: Any, reward: float | None, mask: Any) -> Any:
        if _allowed(self._dice, mask) is None:
            return self._dice.sample()
        return self._dice.sample((np.asarray(mask) != 0).astype(np.int8))


class _Function:
    """It sees the environment's own values, and gives its own."""

    fell_back = False

    def __init__(self, env: Env, function: AnyPolicy, seed: int) -> None:
        self._space, self._function = env.action_space, function
        self._rng = np.random.default_rng(seed)

    def act(self, observation: Any, reward: float | None, mask: Any) -> Any:
        answer, space = self._function(observation), self._space
        if not isinstance(answer, Mapping) or (
            isinstance(space, spaces.Dict) and answer.keys() == space.keys()
        ):
            return answer
        choices, allowed = choices_in(answer), _allowed(space, mask) or ()
        kept = [(a, p) for a, p in choices if text(a) in map(text, allowed)] or choices
        total = sum(chance for _, chance in kept)
        return action_of(space, drawn([(a, p / total) for a, p in kept], self._rng))


class _Planned:
    def __init__(self, env: Env, controller: StateController, seed: int) -> None:
        check_actions(env, controller.rdp)
        self._env, self._agent = env, Agent(controller, seed)
        self._alphabet = controller.rdp.alphabet

    @property
    def fell_back(self) -> bool:
        return self._agent.fell_back

    def act(self, observation: Any, reward: float | None, mask: Any) -> Any:
        seen, space = label_of(self._env.observation_space, observation), self._env.action_space
        if reward is None:
            self._agent.reset(seen)
        else:
            self._agent.observe(seen, reward)
        action = self._agent.act(_allowed(space, mask))
        return action_of(space, action, self._alphabet.schema.actions)


class _Foreign:
    def __init__(self, env: Env, policy: AnyPolicy, controller: Controller, seed: int) -> None:
        self._env, self._policy, self._controller = env, policy, controller
        self._rng, self._t = np.random.default_rng(seed), 0
        self._memory: Hashable = None
        self._action: Label = None

    @property
    def fell_back(self) -> bool:
        return bool(getattr(self._policy, "fell_back", False))

    def act(self, observation: Any, reward: float | None, mask: Any) -> Any:
        seen = label_of(self._env.observation_space, observation)
        if reward is None:
            self._memory, self._t = self._controller.start(seen), 0
        else:
            self._memory = self._controller.step(self._memory, self._action, seen, reward)
            self._t += 1
        self._action = drawn(self._controller.choices(self._memory, self._t), self._rng)
        return action_of(self._env.action_space, self._action)


def _allowed(space: spaces.Space[Any], mask: Any) -> list[Label] | None:
    """The actions that a mask leaves, or None if it has nothing to say."""
    if mask is None or not isinstance(space, spaces.Discrete):
        return None
    if np.shape(mask) != (space.n,):
        raise ArgumentError(
            f'info["action_mask"] is {mask!r:.60}. It must have a 0 or a 1 for each of {space}.'
        )
    return list((space.start + np.flatnonzero(mask)).tolist()) or None
