"""What any kind of conditional must offer: one target, given the memory and the row so far."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.model.memory import Memory
from langrdp.model.rows import Steps
from langrdp.patterns.memories import MemoryTerm
from langrdp.solving.distributions import Distributions

if TYPE_CHECKING:
    from langrdp.model.compiled import LabelledMDP
    from langrdp.model.endings import Features
    from langrdp.model.model import Model


@dataclass(frozen=True, eq=False)
class Entries:
    """A conditional's distributions, one for each *context*, end to end. They are not smoothed."""

    bounds: Ints  # where each context's entries begin, and the last one's end
    samples: Ints  # by context: the logged steps that it rests on
    probability: Floats
    codes: Ints  # by entry and target
    reward: Floats  # the mean, or 0 if the reward is no target
    share_errors: bool = False  # whether all contexts rest on the same steps

    @cached_property
    def distributions(self) -> Distributions:
        return Distributions(self.probability, self.bounds)


class Prediction(NamedTuple):
    """By step."""

    chance: Floats  # of what it holds at the targets, and never 0
    unseen: Bools  # whether the model's own log never held that there


class Conditional(ABC):
    """The distribution of some places in a row. A new kind is listed in `files.codec`.

    Plans and proofs read its `entries`, in which what the log never held is impossible. Scores read
    `predict`, in which it is only surprising.
    """

    @property
    def n_weights(self) -> int:
        """If it is a formula, whose size does not grow with the states; and otherwise 0."""
        return 0

    @property
    @abstractmethod
    def targets(self) -> Sequence[int]:
        """One column, or all those that it predicts together."""

    @property
    @abstractmethod
    def memories(self) -> Collection[MemoryTerm]:
        """Those that it asks about."""

    @property
    @abstractmethod
    def columns(self) -> set[int]:
        """The row's earlier places that it asks about."""

    @property
    @abstractmethod
    def entries(self) -> Entries: ...

    @abstractmethod
    def contexts(self, steps: Steps) -> tuple[Ints, Ints]:
        """Each step's context, and its samples: 0 if that only stands in for one never logged."""

    @abstractmethod
    def predict(self, steps: Steps) -> Prediction: ...

    @abstractmethod
    def predict_without_memory(self, steps: Steps) -> Floats:
        """The chances by the same counts, pooled over all states."""

    @abstractmethod
    def check(self, memory: Memory, known: set[int]) -> None:
        """Raise `ModelError` if it is inconsistent, or asks about a column that is not `known`."""

    def features(self, steps: Steps) -> Features:
        """What it can tell a `Hazard` of each step."""
        return {"leaf": self.contexts(steps)[0]}

    def listed(self, model: Model) -> LabelledMDP | None:
        """The model's MDP, if this conditional holds all of its transitions already."""
        return None

    def distribution(self, steps: Steps) -> Floats:
        """Of the action's conditional: each action's chance, given one step for each action."""
        chances = self.predict(steps).chance
        return np.asarray(chances / chances.sum())

    def offers(self, steps: Steps) -> Bools | None:
        """Of the action's conditional: whether each step's action can be taken. None if all can."""
        return None
