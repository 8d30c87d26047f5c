"""A model's memory: a tuple of parts, each a deterministic function of the rows so far."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import prod
from operator import mul
from types import MappingProxyType
from typing import ClassVar, NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label
from langrdp.counting.stream import Stream
from langrdp.languages.memories import memory_text
from langrdp.model.evidence import Separator
from langrdp.model.rows import RowFormat, Steps
from langrdp.patterns.memories import MemoryTerm
from langrdp.solving.mdp import INITIAL

MAX_LISTED = 2**20  # states


class Slot(NamedTuple):
    """A whole number that a part keeps. It is 0 before the first observation."""

    name: Hashable  # the same in every memory that has it
    least: int  # once an episode has begun
    stop: int


class Reading(NamedTuple):
    """The values that a conditional can read from one memory."""

    labels: Sequence[Label]  # None for no value yet
    texts: Sequence[str]  # of the labels, by which they match a column's
    is_ordered: bool
    depends_on_action: bool = False  # that is about to be taken


@dataclass(frozen=True)
class AutomatonState(MemoryTerm):
    """How a conditional asks for the state of a part that is a table and not DSL text."""

    name: str

    def __str__(self) -> str:
        return f"<{self.name}>"


class Numbered(ABC):
    """Past state 0, a state's number has a digit for each slot. It may be very large."""

    @property
    @abstractmethod
    def slots(self) -> Sequence[Slot]: ...

    @cached_property
    def n_states(self) -> int:
        return 1 + prod(slot.stop - slot.least for slot in self.slots)

    def slots_of(self, states: Sequence[int] | Ints) -> Ints:
        least, sizes, weights = self._digits
        numbers = np.array(states, weights.dtype)[:, None]
        digits = ((numbers - 1) // weights % sizes).astype(np.int32)
        return np.asarray(np.where(numbers > INITIAL, digits + least, 0), np.int32)

    def states_of(self, slots: Ints) -> Ints:
        least, _, weights = self._digits
        return np.asarray(1 + np.maximum(slots - least, 0).astype(weights.dtype) @ weights)

    @cached_property
    def _digits(self) -> tuple[Ints, Ints, Ints]:
        sizes = [slot.stop - slot.least for slot in self.slots]
        weights = list(accumulate(sizes, mul, initial=1))[:-1]
        kind = np.int64 if self.n_states < 2**62 else object
        least = np.array([slot.least for slot in self.slots], np.int32)
        return least, np.array(sizes, kind), np.array(weights, kind)


class MemoryPart(Numbered):
    """One factor of a memory. A new kind implements this, and is listed in `files.codec`."""

    layers: Ints | None = None  # each state's time, ascending from -1; None if a state can recur
    separators: Mapping[int, Separator] = MappingProxyType({})  # from each state's neighbour
    names: Sequence[str] = ()  # of the states past the initial one, if a machine's file gave any

    @property
    @abstractmethod
    def readings(self) -> Mapping[MemoryTerm, Reading]:
        """What a conditional may ask of it."""

    @property
    @abstractmethod
    def columns(self) -> set[int]:
        """The places in a row that move it."""

    @property
    @abstractmethod
    def remembers(self) -> bool:
        """Whether its state depends on more than the last observation."""

    @abstractmethod
    def run(self, slots: Ints, bounds: Ints, rows: Ints, row: Ints, move: bool) -> Sequence[Ints]:
        """Each of its `readings` before each step, and last its state, if those can be listed.

        Vector `i` of the slots takes the steps from `bounds[i]`, and `move` lets them change it.
        """

    @abstractmethod
    def follow(
        self, state: int, action: Label, observation: Label, reward: float | None
    ) -> tuple[int, bool]:
        """The state after one step, and whether the log vouches for that step there."""

    @abstractmethod
    def as_terms(self) -> Sequence[MemoryTerm]:
        """The same memory in the DSL."""

    @abstractmethod
    def check(self) -> None:
        """Raise `ModelError` if it is inconsistent."""

    def keeping(self, asked: Collection[MemoryTerm]) -> MemoryPart | None:
        """The least of it that has these readings."""
        return self if any(term in asked for term in self.readings) else None


@dataclass(frozen=True, eq=False, repr=False)
class Memory(Numbered):
    """The product of its parts. Its `str` is DSL text that `learn(memory=...)` takes back."""

    form: RowFormat
    parts: tuple[MemoryPart, ...]
    hidden_states: int = 0  # if its states stand for beliefs about so many
    stand_in: MemoryPart | None = None  # a small part that is shown in place of large ones

    @cached_property
    def slots(self) -> list[Slot]:
        return [slot for part in self.parts for slot in part.slots]

    @cached_property
    def readings(self) -> dict[MemoryTerm, Reading]:
        return {term: reading for part in self.parts for term, reading in part.readings.items()}

    @cached_property
    def columns(self) -> set[int]:
        return {column for part in self.parts for column in part.columns}

    @property
    def can_be_listed(self) -> bool:
        return self.n_states <= MAX_LISTED

    @property
    def layers(self) -> Ints | None:
        return self.parts[0].layers if len(self.parts) == 1 else None

    @property
    def remembers(self) -> bool:
        """Whether the state depends on more than the last observation."""
        return any(part.remembers for part in self.parts)

    def separator(self, state: int) -> Separator | None:
        return self.parts[0].separators.get(state) if len(self.parts) == 1 else None

    def name(self, state: int) -> str | None:
        names = self.parts[0].names if len(self.parts) == 1 else ()
        return names[state - 1] if 0 < state <= len(names) else None

    def __str__(self) -> str:
        parts = [self.stand_in] if self.stand_in else self.parts
        return memory_text([term for part in parts for term in part.as_terms()])

    __repr__ = __str__

    def follow(
        self, state: int, action: Label, observation: Label, reward: float | None = None
    ) -> tuple[int, bool]:
        """The state after one step, and whether the log vouches for that step there.

        The reward may be left out where it makes no difference.
        """
        if reward is None and state != INITIAL and self.form.reward in self.columns:
            return self._follow_any_reward(state, action, observation)
        target, weight, is_logged = 1, 1, True
        for part in self.parts:
            own = state and 1 + (state - 1) // weight % (part.n_states - 1)
            own, is_known = part.follow(own, action, observation, reward)
            target, is_logged = target + (own - 1) * weight, is_logged and is_known
            weight *= part.n_states - 1
        return target, is_logged

    def history(self, rows: Ints, stream: Stream) -> Steps:
        """Every position of a stream, given the row of each of its events."""
        slots = np.zeros((len(stream.bounds) - 1, len(self.slots)), np.int32)
        return self._run(slots, stream.bounds, rows, stream.events, move=True)

    def read(self, slots: Ints, rows: Ints) -> Steps:
        """Each row as a step from its own vector of slots."""
        each = np.arange(len(rows) + 1)
        return self._run(slots, each, rows, each[:-1], move=False)

    def advance(self, slots: Ints, rows: Ints) -> Ints:
        """Each vector of slots after its own row."""
        slots, each = slots.copy(), np.arange(len(rows) + 1)
        self._run(slots, each, rows, each[:-1], move=True)
        return slots

    def keeping(self, asked: Collection[MemoryTerm]) -> Memory:
        """The least of it that has these readings."""
        return Memory(self.form, tuple(filter(None, (part.keeping(asked) for part in self.parts))))

    def projected(self, larger: Memory, states: Ints) -> Ints:
        """Its states within those of a memory that it was kept from."""
        slots = larger.slots_of(states)[:, self.places_in(larger)]
        return np.where(states == INITIAL, INITIAL, self.states_of(slots))

    def places_in(self, larger: Memory) -> list[int]:
        """Where a memory that it was kept from has its slots."""
        place = {slot.name: i for i, slot in enumerate(larger.slots)}
        return [place[slot.name] for slot in self.slots]

    def _run(self, slots: Ints, bounds: Ints, rows: Ints, row: Ints, *, move: bool) -> Steps:
        bounds, row = bounds.astype(np.int64, copy=False), row.astype(np.int32, copy=False)
        held, first, weight = dict[MemoryTerm, Ints](), 0, 1
        states = np.ones(len(row), np.int32) if self.can_be_listed else None
        for part in self.parts:
            span = slice(first, first := first + len(part.slots))
            own = np.ascontiguousarray(slots[:, span])
            *values, numbers = part.run(own, bounds, rows, row, move)
            held |= zip(part.readings, values, strict=True)
            slots[:, span] = own
            if states is not None:
                states += (numbers - 1) * weight
            weight *= part.n_states - 1
        return Steps(self.form, rows, row, held, states)

    def _follow_any_reward(self, state: int, action: Label, observation: Label) -> tuple[int, bool]:
        """Try those that the log has for this move or, if it has none, any.

        One that the log never gave in this state is taken not to come there.
        """
        own = self.form.alphabet
        alike = own.step_action == own.action_code(action)
        alike &= own.step_observation == own.observation_code(observation)
        rewards = [own.rewards[code] for code in own.step_reward[alike]] or own.rewards
        found = [self.follow(state, action, observation, reward) for reward in rewards]
        logged = {target for target, is_logged in found if is_logged}
        if len(logged or {target for target, _ in found}) > 1:
            raise ArgumentError(
                f"This model's state after {action!r} and {observation!r} depends on the reward. "
                "Give that too: agent.observe(observation, reward), or reward= in `step`."
            )
        return max(found, key=lambda each: each[1])


class ExplicitAutomaton(MemoryPart):
    """A part whose one slot is a state that its learner has numbered."""

    term: ClassVar[AutomatonState]

    @property
    @abstractmethod
    def size(self) -> int:
        """Its states, with the initial one."""

    @property
    def slots(self) -> list[Slot]:
        return [Slot(self.term, 1, self.size)]

    @property
    def readings(self) -> dict[MemoryTerm, Reading]:
        return {self.term: Reading(range(self.size), (), is_ordered=False)}
