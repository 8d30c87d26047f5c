"""The part of a memory that is written in the DSL."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label
from langrdp.episodes.schema import UNKNOWN
from langrdp.languages.memories import check_memory, columns_of
from langrdp.model.checks import require
from langrdp.model.memory import AutomatonState, Memory, MemoryPart, Reading, Slot
from langrdp.model.registers.compiler import Compiled, compiler_of
from langrdp.model.registers.program import run
from langrdp.model.rows import RowFormat
from langrdp.patterns.memories import Lag, MemoryTerm


@dataclass(frozen=True, eq=False, repr=False)
class Registers(MemoryPart):
    """Several small memories, which one kernel runs together."""

    form: RowFormat
    terms: tuple[MemoryTerm, ...]
    behavioural: tuple[MemoryTerm, ...] = ()  # those that only the logging policy speaks for

    @cached_property
    def compiled(self) -> Compiled:
        return compiler_of(self.form).compile(self.terms)

    @property
    def slots(self) -> list[Slot]:
        return self.compiled.slots

    @cached_property
    def readings(self) -> dict[MemoryTerm, Reading]:
        return dict(zip(self.terms, self.compiled.readings, strict=True))

    @property
    def columns(self) -> set[int]:
        return self.compiled.columns

    @property
    def remembers(self) -> bool:
        return any(latest_of(term, self.form) is None for term in self.terms)

    def run(self, slots: Ints, bounds: Ints, rows: Ints, row: Ints, move: bool) -> list[Ints]:
        return list(run(self.compiled.program, slots, bounds, rows, row, move))

    def follow(
        self, state: int, action: Label, observation: Label, reward: float | None
    ) -> tuple[int, bool]:
        form, slots = self.form, self.slots_of([state])
        row = form.of_step(action, observation, reward) if state else form.of_start(observation)
        self.run(slots, np.arange(2), row, np.zeros(1, np.int32), True)
        return int(self.states_of(slots)[0]), UNKNOWN not in row[0, list(self.columns)].tolist()

    def keeping(self, asked: Collection[MemoryTerm]) -> Registers:
        return Registers(self.form, tuple(term for term in self.terms if term in asked))

    def as_terms(self) -> tuple[MemoryTerm, ...]:
        return self.terms

    def check(self) -> None:
        are_written = not any(isinstance(term, AutomatonState) for term in self.terms)
        are_distinct = len({*self.terms, *self.behavioural}) == len(self.terms)
        require(are_written and are_distinct, "its memories are amiss")
        check_memory(self.terms, self.form.alphabet)


def memory_of_terms(form: RowFormat, terms: Iterable[MemoryTerm]) -> Memory:
    return Memory(form, (Registers(form, tuple(terms)),))


def latest_of(term: MemoryTerm, form: RowFormat) -> int | None:
    """The column of the observation whose latest value is all that a memory keeps."""
    if not isinstance(term, Lag) or term.k:
        return None
    place = columns_of(term.column, form.alphabet)[0]
    return place if place in form.observations else None
