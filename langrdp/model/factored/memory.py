"""A memory that is the product of several small ones."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label
from langrdp.episodes.schema import UNKNOWN
from langrdp.languages.memories import columns_of, memory_text
from langrdp.model.evidence import Separator
from langrdp.model.factored.compiler import MAX_LISTED, Compiled, Compiler, Reading
from langrdp.model.factored.program import run
from langrdp.model.factored.rows import RowFormat
from langrdp.patterns.memories import Lag, MemoryTerm
from langrdp.solving.mdp import INITIAL


@dataclass(frozen=True, eq=False, repr=False)
class FactoredMemory:
    """Past state 0, a state's number has a digit for each slot. It may be very large."""

    form: RowFormat
    terms: tuple[MemoryTerm, ...]

    @cached_property
    def compiled(self) -> Compiled:
        return Compiler(self.form).compile(self.terms)

    @cached_property
    def n_states(self) -> int:
        return 1 + prod(self._radices)

    @property
    def can_be_listed(self) -> bool:
        return self.n_states <= MAX_LISTED

    @property
    def layers(self) -> None:
        return None

    @property
    def remembers(self) -> bool:
        return any(self.latest_of(term) is None for term in self.terms)

    def latest_of(self, term: MemoryTerm) -> int | None:
        """The column of the observation whose latest value is all that a memory keeps."""
        if not isinstance(term, Lag) or term.k:
            return None
        place = columns_of(term.column, self.form.alphabet)[0]
        return place if place in self.form.observations else None

    def reading(self, term: MemoryTerm) -> Reading:
        return self.compiled.readings[self.terms.index(term)]

    def values(self, state: int) -> dict[MemoryTerm, Label]:
        """Each memory's value in a state, but for those that depend on the action to be taken."""
        values = self.read(self.slots_of([state]), self.form.blank(1))[:-1, 0]
        known = zip(self.terms, self.compiled.readings, values, strict=True)
        return {term: it.labels[value] for term, it, value in known if not it.depends_on_action}

    def follow(self, state: int, action: Label, observation: Label) -> tuple[int, bool]:
        row = self.form.of_move(action, observation, is_first=state == INITIAL)
        slots = self.advance(self.slots_of([state]), row)
        return self.states_of(slots)[0], UNKNOWN not in row[0, self._columns].tolist()

    def separator(self, state: int) -> Separator | None:
        return None

    def __str__(self) -> str:
        return memory_text(self.terms)

    __repr__ = __str__

    def advance(self, slots: Ints, rows: Ints) -> Ints:
        """Each vector of slots after its own row."""
        slots = slots.copy()
        run(self.compiled.program, slots, np.arange(len(rows) + 1), rows, True)
        return slots

    def read(self, slots: Ints, rows: Ints) -> Ints:
        """Each memory's value in each vector of slots, given its row's action."""
        return run(self.compiled.program, slots, np.arange(len(rows) + 1), rows, False)

    def slots_of(self, states: Sequence[int] | Ints) -> Ints:
        """All are 0 in the initial state."""
        numbers = np.array(states, self._weights.dtype)[:, None]
        digits = ((numbers - 1) // self._weights % self._sizes).astype(np.int32)
        return np.asarray(np.where(numbers > INITIAL, digits + self._least, 0), np.int32)

    def states_of(self, slots: Ints) -> list[int]:
        digits = np.maximum(slots - self._least, 0).astype(self._weights.dtype)
        return list((1 + digits @ self._weights).tolist())

    def projected(self, larger: FactoredMemory, states: Ints) -> Ints:
        """The states of this memory within those of one that has all of its terms."""
        slots = larger.slots_of(states)[:, self.places_in(larger)]
        return np.where(states == INITIAL, INITIAL, self.states_of(slots))

    def places_in(self, larger: FactoredMemory) -> list[int]:
        """Where a memory that has all of this one's terms keeps this one's slots."""
        return [larger._place[slot.name] for slot in self.compiled.slots]

    @cached_property
    def _place(self) -> dict[Hashable, int]:
        return {slot.name: i for i, slot in enumerate(self.compiled.slots)}

    @cached_property
    def _columns(self) -> list[int]:
        return sorted(self.compiled.columns)

    @cached_property
    def _least(self) -> Ints:
        return np.array([slot.least for slot in self.compiled.slots], np.int32)

    @cached_property
    def _radices(self) -> list[int]:
        return [slot.stop - slot.least for slot in self.compiled.slots]

    @cached_property
    def _sizes(self) -> Ints:
        return np.array(self._radices, self._weights.dtype)

    @cached_property
    def _weights(self) -> Ints:
        weights = [1]
        for radix in self._radices:
            weights.append(weights[-1] * radix)
        return np.array(weights[:-1], np.int64 if weights[-1] < 2**62 else object)


def check_reads_no_reward(terms: Sequence[MemoryTerm], compiler: Compiler) -> None:
    for term in terms:
        if compiler.form.reward in compiler.compile([term]).columns:
            raise ArgumentError(
                f"The memory {' '.join(str(term).split())[:200]} reads rewards, which a model of "
                "outcomes is not shown. Name the reward's column as an observation too, and test "
                "that column."
            )


def history_readings(compiled: Compiled, rows: Ints, bounds: Ints) -> Ints:
    """Each memory's value before each row of some episodes, and last any listed state's number."""
    slots = np.zeros((len(bounds) - 1, len(compiled.slots)), np.int32)
    return run(compiled.program, slots, np.asarray(bounds, np.int64), rows, True)
