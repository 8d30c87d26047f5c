"""The labels of a log, and the integer codes that stand for them inside."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import prod
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError, LimitError, LogError
from langrdp.core.labels import Label, quoted, text, trimmed
from langrdp.episodes.schema import Columns, Schema

MAX_SYMBOLS = 1_000_000


class Step(NamedTuple):
    action: Label
    observation: Label
    reward: float


Trace: TypeAlias = Sequence[Any]
"""A first observation, which may be left out if it is None, and then steps."""


@dataclass(frozen=True)
class Alphabet:
    """A log's labels, sorted by their text, so that a code depends on nothing but the log.

    A *step* code numbers the (action, observation, reward) triples that the log holds.
    A *move* code numbers what the automaton reads: the (action, observation) pairs among
    those steps, or if `rewards_move` the steps themselves, and after them each first observation.
    An *event* code numbers all that happens in an episode: the steps, then the first
    observations, then `end_event` (it ended by itself) and `cut_event` (the log stops there).
    """

    actions: tuple[Label, ...]
    observations: tuple[Label, ...]  # the first observations too, None among them
    rewards: tuple[float, ...]  # ascending; where rewards are binned, one value of each bin
    steps: tuple[tuple[int, int, int], ...]  # ascending
    reward_bins: tuple[tuple[float, float], ...] | None = None  # each one's least and greatest
    action_names: tuple[str, ...] | None = None  # of their columns; None for the default naming
    observation_names: tuple[str, ...] | None = None
    rewards_move: bool = field(default=False, compare=False)  # whether a learner may remember them

    def __post_init__(self) -> None:
        lists: dict[str, list[Any]] = {
            "actions": list(map(text, self.actions)),
            "observations": list(map(text, self.observations)),
            "rewards": list(self.rewards),
            "steps": list(self.steps),
        }
        for name, values in lists.items():
            if not values or not all(map(operator.lt, values, values[1:])):
                raise LogError(f"An alphabet's {name} must be sorted, distinct and not empty.")
        sizes = len(self.actions), len(self.observations), len(self.rewards)
        codes = zip(zip(*self.steps, strict=True), sizes, strict=True)
        if not all(min(column) >= 0 and max(column) < size for column, size in codes):
            raise LogError("An alphabet's steps must be made of its own labels.")
        if self.reward_bins is not None and len(self.reward_bins) != len(self.rewards):
            raise LogError("An alphabet must have one bin for each reward.")

    @cached_property
    def schema(self) -> Schema:
        return Schema(
            Columns.of(self.actions, "action", self.action_names),
            Columns.of(self.observations, "observation", self.observation_names),
        )

    @cached_property
    def step_action(self) -> Ints:
        return np.array([action for action, _, _ in self.steps])

    @cached_property
    def step_observation(self) -> Ints:
        return np.array([observation for _, observation, _ in self.steps])

    @cached_property
    def step_reward(self) -> Ints:
        return np.array([reward for _, _, reward in self.steps])

    @cached_property
    def step_pair(self) -> Ints:
        """A number for each step's action and observation."""
        pairs = self.step_action * len(self.observations) + self.step_observation
        return np.asarray(np.unique(pairs, return_inverse=True)[1])

    @cached_property
    def step_move(self) -> Ints:
        return np.arange(len(self.steps)) if self.rewards_move else self.step_pair

    @cached_property
    def first_move(self) -> int:
        """The move of first observation `o` is `first_move + o`."""
        return int(self.step_move[-1]) + 1

    @cached_property
    def n_moves(self) -> int:
        return self.first_move + len(self.observations)

    @cached_property
    def move_observation(self) -> Ints:
        observations = np.arange(self.n_moves) - self.first_move
        observations[self.step_move] = self.step_observation
        return observations

    @cached_property
    def first_event(self) -> int:
        """The event of first observation `o` is `first_event + o`."""
        return len(self.steps)

    @cached_property
    def end_event(self) -> int:
        return self.first_event + len(self.observations)

    @property
    def cut_event(self) -> int:
        return self.end_event + 1

    @cached_property
    def n_events(self) -> int:
        return self.cut_event + 1

    @cached_property
    def event_move(self) -> Ints:
        """The move of each event before `end_event`."""
        return np.concatenate([self.step_move, np.arange(self.first_move, self.n_moves)])

    def action_code(self, action: Label) -> int | None:
        return _code(self._action_codes, self.schema.actions, action)

    def observation_code(self, observation: Label) -> int | None:
        return _code(self._observation_codes, self.schema.observations, observation)

    def codes_of(self, other: "Alphabet") -> tuple[list[int | None], list[int | None]]:
        """The codes here of another log's actions and observations, matched by columns' names."""
        acted, seen = other.schema
        return (
            [self.action_code(acted.named(label)) for label in other.actions],
            [self.observation_code(seen.named(label)) for label in other.observations],
        )

    def reward_code(self, reward: float) -> int | None:
        bins = self.reward_bins or zip(self.rewards, self.rewards, strict=True)
        return next((code for code, (low, high) in enumerate(bins) if low <= reward <= high), None)

    def step(self, code: int) -> Step:
        action, observation, reward = self.steps[code]
        return Step(self.actions[action], self.observations[observation], self.rewards[reward])

    def split(self, trace: Trace) -> tuple[Label, list[Step]]:
        """A trace's first observation and its steps."""
        first, items = None, list(trace)
        if items and (not _is_step(items[0]) or self.observation_code(items[0]) is not None):
            first = items.pop(0)
        for item in items:
            if not _is_step(item):
                raise ArgumentError(
                    f"{item!r} is no step. Write a trace as "
                    "[first observation, (action, observation, reward), ...]."
                )
        acted, seen = self.schema.actions.aligned, self.schema.observations.aligned
        return seen(first), [Step(acted(a), seen(o), float(reward)) for a, o, reward in items]

    def word(self, trace: Trace) -> tuple[str, ...]:
        """A trace in the symbols of `rdp.to_dfa()` and `language.to_dfa(alphabet)`."""
        first, steps = self.split(trace)
        return (self.start_symbol(first), *map(self.step_symbol, steps))

    @cached_property
    def symbols(self) -> frozenset[str]:
        """Every first observation, and every step that the labels can form."""
        labels = self.actions, self.observations, self.rewards
        if (size := prod(map(len, labels))) > MAX_SYMBOLS:
            raise LimitError(
                f"A DFA over these labels would have {size:,} symbols, and the limit is "
                f"{MAX_SYMBOLS:,}. Use `verify`, which needs no such DFA."
            )
        steps = (self.step_symbol(Step(*step)) for step in product(*labels))
        return frozenset([*map(self.start_symbol, self.observations), *steps])

    def start_symbol(self, observation: Label) -> str:
        return f"[start {quoted(observation)}]"

    def step_symbol(self, step: Step) -> str:
        code = self.reward_code(step.reward)
        reward = step.reward if code is None else self.rewards[code]
        return f"[{quoted(step.action)} {quoted(step.observation)}/{text(reward)}]"

    @cached_property
    def _action_codes(self) -> dict[str, int]:
        return {text(label): code for code, label in enumerate(self.actions)}

    @cached_property
    def _observation_codes(self) -> dict[str, int]:
        return {text(label): code for code, label in enumerate(self.observations)}


def _code(codes: dict[str, int], columns: Columns, label: Label) -> int | None:
    label = columns.aligned(label)
    code = codes.get(text(label))
    return codes.get(text(trimmed(label))) if code is None else code


def _is_step(item: object) -> bool:
    return isinstance(item, tuple | list) and len(item) == 3 and isinstance(item[2], Real)
