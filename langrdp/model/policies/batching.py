"""The batched form of any controller, on the codes of one model or world."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import did_you_mean, warn
from langrdp.core.labels import Label, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.policies.controller import Controller, UnlistableError
from langrdp.solving.batched import NO_ACTION, BatchedController, Draws
from langrdp.solving.distributions import Distributions


class Labels(NamedTuple):
    """What a system's codes stand for."""

    actions: Sequence[Label]
    observations: Sequence[Label]
    action_code: Callable[[Label], int]
    alphabet: Alphabet | None = None  # which names the columns

    @classmethod
    def of(cls, alphabet: Alphabet) -> Labels:
        @cache
        def warn_of(action: str) -> None:
            hint = did_you_mean(action, map(text, alphabet.actions))
            warn(f"The policy takes the action {action!r}, which the model does not know.{hint}")

        def action_code(action: Label) -> int:
            if (code := alphabet.action_code(action)) is None:
                warn_of(text(action))
            return NO_ACTION if code is None else code

        return cls(alphabet.actions, alphabet.observations, action_code, alphabet)


class Batched(BatchedController):
    """It numbers the controller's memories, and asks it nothing twice unless it is live."""

    def __init__(self, controller: Controller, labels: Labels, most_calls: float = np.inf) -> None:
        """`most_calls` is given where the controller is to be listed."""
        if controller.is_live and most_calls < np.inf:
            raise UnlistableError(
                "the agent does not say what its state is. Give it a method state_key() that "
                "returns a hashable value with all that its later actions depend on. An agent that "
                "draws at random or learns across episodes can only be simulated, by `evaluate`"
            )
        self._controller, self._labels, self._calls_left = controller, labels, most_calls
        self.steady_from = controller.steady_from
        self._memories: list[Hashable] = []  # by number
        self._numbers: dict[Hashable, int] = {}
        # Two models match their columns by name.
        self._by_name = controller.alphabet is not None and labels.alphabet is not None
        self._start, self._step, self._steady = self._started, self._stepped, self._choices
        if not controller.is_live:
            self._start, self._step = cache(self._started), cache(self._stepped)
            self._steady = cache(self._choices)

    def start(self, observations: Ints) -> Ints:
        distinct, which = np.unique(observations, return_inverse=True)
        return np.array(list(map(self._start, distinct.tolist())), np.int64)[which]

    def choices(self, states: Ints, memories: Ints, time: int) -> Draws:
        ask = self._choices
        if time >= self.steady_from:
            ask, time = self._steady, self.steady_from
        distinct, which = memories, 0 * memories
        if len(memories) > 1:
            distinct, which = np.unique(memories, return_inverse=True)
        answers = [ask(number, time) for number in distinct.tolist()]
        actions, chances = zip(*(pair for answer in answers for pair in answer), strict=True)
        distributions = Distributions(np.array(chances), np.cumsum([0, *map(len, answers)]))
        return Draws(distributions, np.array(actions), which)

    def step(self, memories: Ints, actions: Ints, observations: Ints, rewards: Floats) -> Ints:
        rewards = rewards * self._controller.reads_rewards
        steps: tuple[Any, ...] = memories, actions, observations, rewards
        if len(memories) == 1:
            return np.array([self._step(*(column.item() for column in steps))])
        keys = memories * len(self._labels.actions) + actions
        keys = keys * (observations.max() + 1) + observations
        if self._controller.reads_rewards:
            keys = np.unique(keys, False, True)[1] * len(keys) + np.unique(rewards, False, True)[1]
        _, firsts, which = np.unique(keys, True, True)
        following = map(self._step, *(column[firsts].tolist() for column in steps))
        return np.array(list(following), np.int64)[which]

    def _started(self, observation: int) -> int:
        return self._number(self._controller.start(self._seen(observation)))

    def _stepped(self, number: int, action: int, observation: int, reward: float) -> int:
        acted = self._labels.actions[action]
        if self._by_name and self._labels.alphabet:
            acted = self._labels.alphabet.schema.actions.named(acted)
        memory = self._memories[number]
        return self._number(self._controller.step(memory, acted, self._seen(observation), reward))

    def _choices(self, number: int, time: int) -> list[tuple[int, float]]:
        own, chances = self._controller.alphabet, dict[int, float]()
        for action, chance in self._controller.choices(self._memories[number], time):
            named = own.schema.actions.named(action) if own and self._by_name else action
            code = self._labels.action_code(named)
            chances[code] = chances.get(code, 0.0) + chance
        return list(chances.items())

    def _seen(self, observation: int) -> Label:
        label, alphabet = self._labels.observations[observation], self._labels.alphabet
        return alphabet.schema.observations.named(label) if alphabet and self._by_name else label

    def _number(self, memory: Hashable) -> int:
        self._calls_left -= 1
        if self._calls_left < 0:
            raise UnlistableError(
                "its states and the system's are too many together. Give a shorter horizon, or a "
                "policy that remembers less"
            )
        if (number := self._numbers.setdefault(memory, len(self._memories))) == len(self._memories):
            self._memories.append(memory)
        return number
