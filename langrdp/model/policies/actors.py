"""A controller on the codes of one model or world."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError, did_you_mean, warn
from langrdp.core.labels import Label, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.policies.controller import Controller, UnpredictableError
from langrdp.solving.actor import NO_ACTION, Draws
from langrdp.solving.lotteries import Lotteries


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


class ControllerActor:
    """It numbers the controller's memories, and asks it nothing twice unless it is live."""

    def __init__(self, controller: Controller, labels: Labels, most_calls: float = np.inf) -> None:
        """`most_calls` is given where the controller is to be listed."""
        if controller.is_live and most_calls < np.inf:
            raise UnpredictableError
        self._controller, self._labels, self._calls_left = controller, labels, most_calls
        self.memories: list[Hashable] = []  # by mind
        self._minds: dict[Hashable, int] = {}
        # Two models match their columns by name.
        self._by_name = controller.alphabet is not None and labels.alphabet is not None
        self._start, self._step, self._steady = self._started, self._stepped, self._choices
        if not controller.is_live:
            self._start, self._step = cache(self._started), cache(self._stepped)
            self._steady = cache(self._choices)

    @property
    def steady_from(self) -> int:
        return self._controller.steady_from

    def begin(self, observations: Ints) -> Ints:
        distinct, which = np.unique(observations, return_inverse=True)
        return np.array(list(map(self._start, distinct.tolist())), np.int64)[which]

    def choose(self, states: Ints, minds: Ints, time: int) -> Draws:
        ask = self._choices
        if time >= self.steady_from:
            ask, time = self._steady, self.steady_from
        distinct, which = (minds, 0 * minds) if len(minds) == 1 else np.unique(minds, False, True)
        answers = [ask(mind, time) for mind in distinct.tolist()]
        actions, chances = zip(*(pair for answer in answers for pair in answer), strict=True)
        lotteries = Lotteries(np.array(chances), np.cumsum([0, *map(len, answers)]))
        return Draws(lotteries, np.array(actions), which)

    def remember(self, minds: Ints, actions: Ints, observations: Ints, rewards: Floats) -> Ints:
        steps: tuple[Any, ...] = (
            minds,
            actions,
            observations,
            rewards * self._controller.reads_rewards,
        )
        if len(minds) == 1:
            return np.array([self._step(*(column.item() for column in steps))])
        keys = (minds * len(self._labels.actions) + actions) * (
            observations.max() + 1
        ) + observations
        if self._controller.reads_rewards:
            keys = np.unique(keys, False, True)[1] * len(keys) + np.unique(rewards, False, True)[1]
        _, firsts, which = np.unique(keys, True, True)
        following = map(self._step, *(column[firsts].tolist() for column in steps))
        return np.array(list(following), np.int64)[which]

    def _started(self, observation: int) -> int:
        return self._mind(self._controller.start(self._seen(observation)))

    def _stepped(self, mind: int, action: int, observation: int, reward: float) -> int:
        acted = self._labels.actions[action]
        if self._by_name and self._labels.alphabet:
            acted = self._labels.alphabet.schema.actions.named(acted)
        memory = self.memories[mind]
        return self._mind(self._controller.step(memory, acted, self._seen(observation), reward))

    def _choices(self, mind: int, time: int) -> list[tuple[int, float]]:
        own, chances = self._controller.alphabet, dict[int, float]()
        for action, chance in self._controller.choices(self.memories[mind], time):
            named = own.schema.actions.named(action) if own and self._by_name else action
            code = self._labels.action_code(named)
            chances[code] = chances.get(code, 0.0) + chance
        return list(chances.items())

    def _seen(self, observation: int) -> Label:
        label, alphabet = self._labels.observations[observation], self._labels.alphabet
        return alphabet.schema.observations.named(label) if alphabet and self._by_name else label

    def _mind(self, memory: Hashable) -> int:
        self._calls_left -= 1
        if self._calls_left < 0:
            raise LimitError(
                "This needs the policy's memory listed beside the system's states, and together "
                "they are too many. Give a shorter horizon, or a policy that remembers less."
            )
        if (mind := self._minds.setdefault(memory, len(self.memories))) == len(self.memories):
            self.memories.append(memory)
        return mind
