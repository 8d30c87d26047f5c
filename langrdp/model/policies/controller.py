"""The one form that every policy is brought into."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from langrdp.core.errors import ArgumentError, LimitError
from langrdp.core.labels import Label, plain, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.compiled import LabelledMDP
from langrdp.model.tracker import Followed
from langrdp.solving.batched import BatchedController
from langrdp.solving.mdp import INITIAL

Choices: TypeAlias = list[tuple[Label, float]]
"""Actions, each with a probability above 0."""

TOLERANCE = 1e-6  # of a sum of probabilities


class Controller(ABC):
    """A policy as pure functions of a hashable memory, which is updated a step at a time."""

    alphabet: Alphabet | None = None  # of the model that it was made for, whose columns it names
    steady_from = 0  # the time from which its choices no longer depend on the time
    reads_rewards = False
    is_live = False  # it is not pure, so it can only play one episode at a time, in order

    @abstractmethod
    def start(self, observation: Label) -> Hashable:
        """The memory after a first observation."""

    @abstractmethod
    def choices(self, memory: Any, t: int) -> Choices:
        """The distribution of the next action, after `t` steps."""

    @abstractmethod
    def step(
        self, memory: Any, action: Label, observation: Label, reward: float | None
    ) -> Hashable:
        """The memory after a step."""

    def choices_among(self, memory: Any, t: int, allowed: list[Label]) -> Choices:
        """Its choices, if only these actions may be taken."""
        code = self.alphabet.action_code if self.alphabet else text
        kept = restricted(self.choices(memory, t), allowed, code)
        return kept or [(self.second_best(memory, t, allowed), 1.0)]

    def second_best(self, memory: Any, t: int, allowed: list[Label]) -> Label:
        """The action to take if none of its own choices is allowed."""
        return allowed[0]

    def knows(self, action: Label, observation: Label, reward: float | None) -> bool:
        """Whether its memory is more than a guess after this step."""
        return True

    def live(self) -> Controller:
        """The same policy, for playing and not for listing."""
        return self

    def batched(self, model: object, mdp: LabelledMDP) -> BatchedController | None:
        """A batched form that is quicker than the general one, if it has one for this MDP."""
        return None

    def columns_in(self, model: object) -> Collection[int] | None:
        """Those of a model's observations that it needs beside the reward's, or None for all."""
        return None


class ModelController(Controller):
    """A controller that was made for a model. By default its memory is that model's state."""

    def __init__(self, rdp: Followed) -> None:
        self.rdp, self.alphabet = rdp, rdp.alphabet
        self.reads_rewards = rdp.reads_rewards

    def start(self, observation: Label) -> Any:
        return self.rdp.follow(INITIAL, None, observation)[0]

    def step(self, memory: Any, action: Label, observation: Label, reward: float | None) -> Any:
        return self.rdp.follow(memory, action, observation, reward)[0]


class UnlistableError(LimitError):
    """A policy's choices cannot be listed, so it can only be simulated."""

    def __str__(self) -> str:
        return f"This needs the policy's choices listed, and {self.args[0]}."


def choices_in(answer: object) -> Choices:
    """What a user's policy returned: an action, or {action: probability}."""
    if not isinstance(answer, Mapping):
        return [(plain(answer) if isinstance(answer, np.ndarray) else answer, 1.0)]
    chances = list(answer.values())
    are_numbers = all(isinstance(p, Real | np.bool_) and 0 <= float(p) < math.inf for p in chances)
    if not are_numbers or abs((total := math.fsum(chances)) - 1) > TOLERANCE:
        raise ArgumentError(
            f"The policy gave {answer!r:.200}. It must give an action, or {{action: probability}} "
            "with probabilities that sum to 1."
        )
    return [(action, float(p / total)) for action, p in answer.items() if p > 0]


def restricted(
    choices: Choices, allowed: list[Label], code: Callable[[Label], Hashable] = text
) -> Choices:
    """The choices, given that the action is allowed. Labels match if they have the same `code`."""
    by_code = {code(action): action for action in allowed}
    kept = [(by_code[code(action)], p) for action, p in choices if code(action) in by_code]
    total = sum(chance for _, chance in kept)
    return [(action, chance / total) for action, chance in kept]


def drawn(choices: Choices, rng: np.random.Generator) -> Label:
    if len(choices) == 1:
        return choices[0][0]
    return choices[rng.choice(len(choices), p=[chance for _, chance in choices])][0]
