"""A world's dynamics as arrays, over the states that can be reached within its horizon."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import WorldError, did_you_mean
from langrdp.core.labels import Label, text

State: TypeAlias = Any
Start: TypeAlias = tuple[float, State, Label]
Outcome: TypeAlias = tuple[float, State, Label, float]


class _End(Enum):
    END = "END"

    def __repr__(self) -> str:
        return "END"


END = _End.END
"""The next state of a step that ends its episode."""
ENDED = -1  # its code


@dataclass(frozen=True, eq=False)
class Lotteries:
    """Many distributions, end to end: number `i` is over `offsets[i]:offsets[i + 1]`."""

    probability: Floats
    offsets: Ints

    @cached_property
    def owner(self) -> Ints:
        """The distribution that each entry belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def _cumulative(self) -> Floats:
        return np.concatenate([[0], np.cumsum(self.probability)])

    def draw(self, lotteries: Ints, rng: np.random.Generator) -> Ints:
        """One entry of each of these distributions."""
        tickets = self._cumulative[self.offsets[lotteries]] + rng.random(len(lotteries))
        drawn = np.searchsorted(self._cumulative, tickets, side="right")
        entries: Ints = np.minimum(drawn, self.offsets[lotteries + 1]) - 1  # rounding may overshoot
        return entries

    def spread(self, lotteries: Ints) -> tuple[Ints, Ints]:
        """Every entry of these distributions: (its distribution's place in `lotteries`, it)."""
        sizes = self.offsets[lotteries + 1] - self.offsets[lotteries]
        places = np.repeat(np.arange(len(lotteries)), sizes)
        shifts = self.offsets[lotteries] - (np.cumsum(sizes) - sizes)
        return places, np.arange(len(places)) + shifts[places]


@dataclass(frozen=True, eq=False)
class Tables:
    """The outcomes of action `a` in state `s` are distribution `s * len(actions) + a`.

    A state that is first reached at the horizon has no outcomes.
    """

    states: Sequence[State]
    actions: Sequence[Label]
    observations: Sequence[Label]
    starts: Lotteries
    start_state: Ints
    start_observation: Ints
    outcomes: Lotteries
    target: Ints
    observation: Ints
    reward: Floats

    @cached_property
    def source(self) -> Ints:
        return self.outcomes.owner // len(self.actions)

    @cached_property
    def action(self) -> Ints:
        return self.outcomes.owner % len(self.actions)

    @cached_property
    def n_acting(self) -> int:
        """How many states have outcomes. They come first."""
        return int(self.source[-1]) + 1

    @cached_property
    def _action_codes(self) -> dict[str, int]:
        return {text(action): code for code, action in enumerate(self.actions)}

    def action_code(self, action: Label) -> int:
        if text(action) not in self._action_codes:
            raise WorldError(
                f"The policy takes the action {action!r}, and the world has only "
                f"{', '.join(self._action_codes)}.{did_you_mean(text(action), self._action_codes)}"
            )
        return self._action_codes[text(action)]
