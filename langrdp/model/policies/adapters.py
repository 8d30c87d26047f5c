"""Whatever a user calls a policy, as a `Controller`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias

from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label
from langrdp.model.policies.controller import Choices, Controller, UnlistableError, choices_in
from langrdp.model.policies.repeatability import repeatable_answer

AnyPolicy: TypeAlias = Any
"""A `Policy` of any model, a function of the latest observation, or an agent."""

MOST_REPLAYED = 1_000_000  # steps that an agent is put through to list it: a few seconds


def controller_of(policy: AnyPolicy, name: str = "policy") -> Controller:
    if isinstance(policy, Controller):
        return policy
    if _defines(policy, "controller") and isinstance(policy.controller, Controller):
        return policy.controller
    if is_function(policy):
        return _Function(policy)
    if _is_agent(policy) and not isinstance(policy, type):
        return _DeclaredAgent(policy) if _defines(policy, "state_key") else _LiveAgent(policy)
    raise ArgumentError(
        f"{name}={policy!r:.200} is no policy. Give what `langrdp.plan` returns, a function that "
        "returns an action or {action: probability}, or an agent with reset, act and observe."
    )


def is_function(policy: AnyPolicy) -> bool:
    return callable(policy) and not _is_agent(policy)


def _is_agent(policy: AnyPolicy) -> bool:
    return all(callable(getattr(policy, name, None)) for name in ("reset", "act", "observe"))


def _defines(policy: AnyPolicy, name: str) -> bool:
    """Not through `__getattr__`, since a wrapper need not act as the agent inside it does."""
    return inspect.getattr_static(policy, name, None) is not None


class _Function(Controller):
    """Its memory is the latest observation."""

    def __init__(self, function: Callable[[Label], object], *, is_live: bool = False) -> None:
        self._function, self.is_live = function, is_live
        self._answers: dict[Label, Choices] = {}

    def start(self, observation: Label) -> Any:
        return observation

    def choices(self, memory: Label, t: int) -> Choices:
        if self.is_live:
            return choices_in(self._function(memory))
        if memory not in self._answers:
            self._answers[memory] = repeatable_answer(self._function, memory, choices_in)
        return self._answers[memory]

    def step(self, memory: Label, action: Label, observation: Label, reward: Any) -> Any:
        return observation

    def live(self) -> Controller:
        return self if self.is_live else _Function(self._function, is_live=True)


class _LiveAgent(Controller):
    """An agent that keeps its memory to itself."""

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

    def step(self, memory: None, action: Label, observation: Label, reward: Any) -> None:
        self._agent.observe(observation, *[reward] * self._takes_reward)


class _History(NamedTuple):
    first: Label
    steps: tuple[tuple[Choices, Label, float | None], ...]


class _DeclaredAgent(Controller):
    """An agent whose memory is its `state_key()`. Replaying a history puts it in that state.

    Each replay, and each other history with the same key, must get the same answers as the first.
    """

    reads_rewards = True

    def __init__(self, agent: AnyPolicy) -> None:
        self._agent, self._live, self._replayed = agent, _LiveAgent(agent), 0
        self._known: dict[Hashable, tuple[_History, Choices]] = {}

    def start(self, observation: Label) -> Hashable:
        return self._replay(_History(observation, ()))

    def choices(self, memory: Hashable, t: int) -> Choices:
        return self._known[memory][1]

    def step(self, memory: Hashable, action: Label, observation: Label, reward: Any) -> Hashable:
        (first, steps), choices = self._known[memory]
        return self._replay(_History(first, (*steps, (choices, observation, reward))))

    def live(self) -> Controller:
        return self._live

    def _replay(self, history: _History) -> Hashable:
        self._replayed += len(history.steps) + 1
        if self._replayed > MOST_REPLAYED:
            raise UnlistableError(
                "the agent has too many states. Give a shorter horizon, or an agent that keeps less"
            )
        self._live.start(history.first)
        for choices, observation, reward in history.steps:
            self._check(self._live.choices(None, 0), choices)
            self._live.step(None, None, observation, reward)
        key, choices = self._key(), self._live.choices(None, 0)
        self._check(choices, self._known.setdefault(key, (history, choices))[1])
        return key

    def _key(self) -> Hashable:
        key: Hashable = self._agent.state_key()
        try:
            hash(key)
        except TypeError as error:
            raise ArgumentError(
                f"The agent's state_key() gave a value of {error}. It must hash: use a tuple."
            ) from None
        return key

    def _check(self, choices: Choices, before: Choices) -> None:
        if choices != before:
            raise UnlistableError(
                "the agent gave two answers in one state. Its state_key() must hold all that its "
                "actions depend on, and it must leave nothing to chance"
            )
