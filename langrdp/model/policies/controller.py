"""The one form that every policy is brought into."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from langrdp.core.errors import ArgumentError, LimitError
from langrdp.core.labels import Label
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.compiled import LabelledMDP
from langrdp.solving.actor import Actor

Choices: TypeAlias = list[tuple[Label, float]]
"""Actions, each with a probability above 0."""

TOLERANCE = 1e-6  # of a sum of probabilities


class Controller(ABC):
    """A policy as a pure function of a memory, which it updates a step at a time."""

    alphabet: Alphabet | None = None  # of the model that it was made for, whose columns it names
    steady_from = 0  # the time from which its choices no longer depend on the time
    reads_rewards = False
    is_live = False  # it is no pure function: it plays one episode at a time, and in order

    @abstractmethod
    def start(self, observation: Label) -> Hashable: ...

    @abstractmethod
    def choices(self, memory: Any, t: int) -> Choices: ...

    @abstractmethod
    def step(self, memory: Any, action: Label, observation: Label, reward: float) -> Hashable: ...

    def live(self) -> Controller:
        """The same policy, for playing and not for listing."""
        return self

    def own_actor(self, model: object, mdp: LabelledMDP) -> Actor | None:
        """In the model that it was made for, a quicker actor that reads the MDP's states."""
        return None

    def columns_in(self, model: object) -> Collection[int] | None:
        """Those of a model's observations that it needs beside the reward's, or None for all."""
        return None


class UnpredictableError(LimitError):
    """The policy does not always answer alike, so its choices cannot be listed."""

    def __init__(self) -> None:
        super().__init__(
            "This needs the policy's choices listed, and it gave two answers to one history. Give "
            "a function that returns {action: probability}, or an agent that leaves nothing to "
            "chance."
        )


def choices_in(answer: object) -> Choices:
    """What a user's policy returned: an action, or {action: probability}."""
    if not isinstance(answer, Mapping):
        return [(answer, 1.0)]
    chances = list(answer.values())
    are_numbers = all(isinstance(p, Real | np.bool_) and 0 <= float(p) < math.inf for p in chances)
    if not are_numbers or abs((total := math.fsum(chances)) - 1) > TOLERANCE:
        raise ArgumentError(
            f"The policy gave {answer!r:.200}. It must give an action, or {{action: probability}} "
            "with probabilities that sum to 1."
        )
    return [(action, float(p / total)) for action, p in answer.items() if p > 0]


def drawn(choices: Choices, rng: np.random.Generator) -> Label:
    if len(choices) == 1:
        return choices[0][0]
    return choices[rng.choice(len(choices), p=[chance for _, chance in choices])][0]
