"""A world's dynamics as arrays, over the states that can be reached within its horizon."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError, WorldError, did_you_mean
from langrdp.core.labels import Label, plain, text

if TYPE_CHECKING:
    from langrdp.envs.world import World

State: TypeAlias = Any
Start: TypeAlias = tuple[float, State, Label]
Outcome: TypeAlias = tuple[float, State, Label, float]

MAX_STATES = 200_000
MAX_OUTCOMES = 5_000_000
TOLERANCE = 1e-6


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


def tabulate(world: World) -> Tables:
    """Walk the world breadth first, checking all that its functions return."""
    states: dict[State, int] = {}
    observations: dict[str, tuple[int, Label]] = {}

    def coded(row: Sequence[Any]) -> tuple[Any, ...]:
        probability, state, seen, *reward = row
        code, _ = observations.setdefault(text(seen), (len(observations), plain(seen)))
        target = ENDED if state is END else states.setdefault(state, len(states))
        return probability, target, code, *reward

    starts = list(map(coded, _checked(world.start, ("state", "observation"), "start")))
    if any(state == ENDED for _, state, _ in starts):
        raise WorldError("start holds END. An episode must take a step before it ends.")
    outcomes: list[tuple[Any, ...]] = []
    offsets, done = [0], 0
    for _ in range(world.horizon):
        frontier, done = list(states)[done:], len(states)
        if not frontier:
            break
        for state in frontier:
            for action in world.actions:
                rows = world.step(state, action)
                where = f"step({state!r}, {action!r})"
                outcomes += map(coded, _checked(rows, ("state", "observation", "reward"), where))
                offsets.append(len(outcomes))
                check_size(len(states), len(outcomes))
    first_chance, first_state, first_seen = map(np.array, zip(*starts, strict=True))
    chance, target, seen, reward = map(np.array, zip(*outcomes, strict=True))
    return Tables(
        list(states),
        world.actions,
        [label for _, label in observations.values()],
        Lotteries(first_chance, np.array([0, len(starts)])),
        first_state,
        first_seen,
        Lotteries(chance, np.array(offsets)),
        target,
        seen,
        reward.astype(float),
    )


def normalized(probabilities: Sequence[Any], where: str) -> list[float]:
    """The probabilities without their rounding error, if they are a distribution."""
    for probability in probabilities:
        if not _is_number(probability) or probability < 0:
            raise WorldError(f"{where} gives the probability {probability!r}. Give one of 0 to 1.")
    total = math.fsum(probabilities)
    if abs(total - 1) > TOLERANCE:
        raise WorldError(f"The probabilities of {where} sum to {total:g}. They must sum to 1.")
    return [probability / total for probability in probabilities]


def _checked(rows: object, fields: tuple[str, ...], where: str) -> list[tuple[Any, ...]]:
    """The rows that can happen, if all have the form (probability, *fields)."""
    listed: list[Any] = list(rows) if isinstance(rows, Iterable) else [rows]
    for row in listed:
        if not isinstance(row, tuple | list) or len(row) != 1 + len(fields):
            raise WorldError(
                f"{where} gives {row!r}. It must give a list of (probability, {', '.join(fields)})."
            )
        if not _is_hashable(row[1]):
            raise WorldError(f"{where} gives the state {row[1]!r}. Use a tuple: it must hash.")
        if not all(map(_is_number, row[3:])):
            raise WorldError(f"{where} gives the reward {row[3]!r}. It must be a finite number.")
    chances = normalized([row[0] for row in listed], where)
    return [(p, *row[1:]) for p, row in zip(chances, listed, strict=True) if p > 0]


def _is_number(value: Any) -> bool:
    return isinstance(value, float | int | Real | np.bool_) and math.isfinite(value)


def _is_hashable(value: Hashable) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def check_size(states: int, outcomes: int = 0) -> None:
    if states > MAX_STATES or outcomes > MAX_OUTCOMES:
        raise LimitError(
            f"A world may have {MAX_STATES:,} states and {MAX_OUTCOMES:,} outcomes within its "
            "horizon, and this one has more. Keep less in a state, or shorten the horizon."
        )
