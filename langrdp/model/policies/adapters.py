"""Whatever a user calls a policy, as a `Controller`."""

from __future__ import annotations

import hashlib
import inspect
import io
import random
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import cloudpickle
import numpy as np

from langrdp.core.errors import ArgumentError, LimitError
from langrdp.core.labels import Label, text
from langrdp.model.policies.controller import Choices, Controller, UnpredictableError, choices_in

AnyPolicy: TypeAlias = Any
"""A `Policy` of any model, a function of the latest observation, or an agent."""

ASKINGS = 30  # of a function about each observation, to see whether it leaves anything to chance
MOST_REPLAYED = 1_000_000  # steps that an agent is put through to list it: a few seconds
MOST_STATE = 100_000_000  # bytes of its states that are read, likewise


def controller_of(policy: AnyPolicy, name: str = "policy") -> Controller:
    if isinstance(policy, Controller):
        return policy
    if hasattr(type(policy), "controller") and isinstance(policy.controller, Controller):
        return policy.controller
    if hasattr(policy, "rdp") and hasattr(policy, "action"):
        return _OverStates(policy)
    if is_function(policy):
        return _Function(policy)
    if _is_agent(policy) and not isinstance(policy, type):
        return _Replayed(policy)
    raise ArgumentError(
        f"{name}={policy!r:.200} is no policy. Give what `langrdp.plan` returns, a function that "
        "returns an action or {action: probability}, or an agent with reset, act and observe."
    )


def is_function(policy: AnyPolicy) -> bool:
    has_states = hasattr(policy, "rdp") and hasattr(policy, "action")
    return callable(policy) and not has_states and not _is_agent(policy)


def _is_agent(policy: AnyPolicy) -> bool:
    return all(callable(getattr(policy, name, None)) for name in ("reset", "act", "observe"))


class _OverStates(Controller):
    """Anything with `rdp.start`, `rdp.step` and `action(state, t)`."""

    def __init__(self, policy: AnyPolicy) -> None:
        self._policy, self.steady_from = policy, getattr(policy, "horizon", 2**62)

    def start(self, observation: Label) -> Any:
        return self._policy.rdp.start(observation)

    def choices(self, memory: int, t: int) -> Choices:
        return [(self._policy.action(memory, t), 1.0)]

    def step(self, memory: int, action: Label, observation: Label, reward: float) -> Any:
        return self._policy.rdp.step(memory, action, observation)


class _Function(Controller):
    """Its memory is the latest observation."""

    def __init__(self, function: Callable[[Label], object], *, is_live: bool = False) -> None:
        self._function, self.is_live = function, is_live

    def start(self, observation: Label) -> Any:
        return observation

    def choices(self, memory: Label, t: int) -> Choices:
        answer = choices_in(self._function(memory))
        for _ in range(0 if self.is_live else ASKINGS):
            if _spelled(choices_in(self._function(memory))) != _spelled(answer):
                raise UnpredictableError
        return answer

    def step(self, memory: Label, action: Label, observation: Label, reward: float) -> Any:
        return observation

    def live(self) -> Controller:
        return self if self.is_live else _Function(self._function, is_live=True)


class _Live(Controller):
    """An agent, which keeps its memory to itself."""

    is_live = reads_rewards = True

    def __init__(self, agent: AnyPolicy) -> None:
        self._agent, self._takes_reward = agent, True
        try:
            inspect.signature(agent.observe).bind(None, 0.0)
        except (TypeError, ValueError):
            self._takes_reward = False

    def start(self, observation: Label) -> None:
        self._agent.reset(observation)

    def choices(self, memory: None, t: int) -> Choices:
        return choices_in(self._agent.act())

    def step(self, memory: None, action: Label, observation: Label, reward: float) -> None:
        self._agent.observe(observation, *[reward] * self._takes_reward)


class _Replayed(Controller):
    """An agent whose memory is its attributes. To put it in a state, it is shown a history again.

    Every replay checks that it acts as it did before, and so does every other way into a state.
    """

    reads_rewards = True

    def __init__(self, agent: AnyPolicy) -> None:
        self._agent, self._live, self._steps, self._bytes = agent, _Live(agent), 0, 0
        self._known: dict[Hashable, tuple[Label, tuple[Any, ...], Choices]] = {}
        self._constants: dict[int, object] = {}

    def start(self, observation: Label) -> Hashable:
        return self._after(observation, ())

    def choices(self, memory: Hashable, t: int) -> Choices:
        return self._known[memory][2]

    def step(self, memory: Hashable, action: Label, observation: Label, reward: float) -> Hashable:
        first, steps, choices = self._known[memory]
        return self._after(first, (*steps, (_spelled(choices), observation, reward)))

    def live(self) -> Controller:
        return self._live

    def _after(self, first: Label, steps: tuple[Any, ...]) -> Hashable:
        self._steps += len(steps) + 1
        if self._steps > MOST_REPLAYED or self._bytes > MOST_STATE:
            raise LimitError(
                "This needs the agent's states listed, and it has too many. Give a shorter "
                "horizon, or an agent that keeps less."
            )
        self._live.start(first)
        for acted, observation, reward in steps:
            if _spelled(self._live.choices(None, 0)) != acted:
                raise UnpredictableError
            self._live.step(None, None, observation, reward)
        state, choices = self._state() or len(self._known), self._live.choices(None, 0)
        known = self._known.setdefault(state, (first, steps, choices))
        if _spelled(known[2]) != _spelled(choices):
            raise UnpredictableError
        return state

    def _state(self) -> bytes | None:
        """A digest of all that the agent holds, or None if that cannot be read."""
        constants, data = self._constants, io.BytesIO()

        class Reader(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, part: object) -> int | None:
                if isinstance(part, random.Random | np.random.Generator | np.random.RandomState):
                    raise UnpredictableError
                is_ours = type(part).__module__.startswith("langrdp.")
                if is_ours and (
                    isinstance(part, Controller) or hasattr(part, "__dataclass_fields__")
                ):
                    return id(constants.setdefault(id(part), part))
                return None

        try:
            Reader(data).dump(self._agent)
        except UnpredictableError:
            raise
        except Exception:  # it holds an open file, a lock or the like
            return None
        self._bytes += data.tell() + 500
        return hashlib.blake2b(data.getvalue()).digest()


def _spelled(choices: Choices) -> list[tuple[str, float]]:
    return [(text(action), chance) for action, chance in choices]
