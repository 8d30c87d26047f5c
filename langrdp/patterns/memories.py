"""Memories: functions of the history, as values that know no alphabet.

All but a `LanguageState` read the first observation as a step that has no action and no reward.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from langrdp.patterns.printing import memory_call_text
from langrdp.patterns.terms import ANY, ARC, Call, Column, Domain, Term

ColumnName: TypeAlias = str | Domain | Column
"""A column by its name; all of the action, the observation or the reward; or `A("name")`."""


@dataclass(frozen=True)
class MemoryTerm:
    """`str` gives DSL text that parses back to an equal term."""

    def __str__(self) -> str:
        return memory_call_text(call_of(self))


@dataclass(frozen=True)
class Stages(MemoryTerm):
    """Starts in state 0, and takes the first arc of its state that a step matches, if any does."""

    arcs: tuple[tuple[int, int, Term], ...]  # source, target, one-step pattern


@dataclass(frozen=True)
class Lag(MemoryTerm):
    """The value that the column had `k` steps before its latest."""

    column: ColumnName
    k: int


@dataclass(frozen=True)
class First(MemoryTerm):
    """The column's value at the first step that matches and has one."""

    column: ColumnName
    pattern: Term = ANY


@dataclass(frozen=True)
class Last(MemoryTerm):
    """The column's value at the latest step that matches and has one."""

    column: ColumnName
    pattern: Term


@dataclass(frozen=True)
class Count(MemoryTerm):
    """How many steps have matched, up to `most`."""

    pattern: Term
    most: int


@dataclass(frozen=True)
class Balance(MemoryTerm):
    """Goes up on one pattern and down on the other, between `-most` and `most`."""

    up: Term
    down: Term
    most: int


@dataclass(frozen=True)
class Fading(MemoryTerm):
    """A trace that keeps `percent` of itself at each step, and takes the rest from that step: 1 if
    it matches `pattern`, -1 if it matches `against`, and otherwise 0. It is rounded to a grid.
    """

    pattern: Term
    percent: int
    against: Term | None = None

    @property
    def grid(self) -> int:
        """The value that stands for 1. One step then moves a trace by about four values."""
        return -(-400 // (100 - self.percent)) if self.percent else 1


@dataclass(frozen=True)
class Since(MemoryTerm):
    """The memory, started afresh on each step that matches `reset`."""

    memory: MemoryTerm
    reset: Term


@dataclass(frozen=True)
class Per(MemoryTerm):
    """A copy of a register for each label of `column`. That for the label of `read` is read."""

    column: ColumnName
    memory: MemoryTerm
    read: ColumnName


@dataclass(frozen=True)
class LanguageState(MemoryTerm):
    """The state of a language's DFA."""

    language: Term


_CALLED = {
    kind.__name__.lower(): kind
    for kind in (Lag, First, Last, Count, Balance, Fading, Since, Per, Stages)
}


def memory_of(written: Call | Term) -> MemoryTerm:
    """The memory that a language is, or a call with no variables left in it."""
    if isinstance(written, Term):
        return LanguageState(written)
    arguments: list[Any] = list(written.arguments)
    if written.name == "stages":
        return Stages(tuple(arc.arguments for arc in arguments))
    if written.name in ("since", "per"):
        inner = int(written.name == "per")
        arguments[inner] = memory_of(arguments[inner])
    memory: MemoryTerm = _CALLED[written.name](*arguments)
    return memory


def call_of(memory: MemoryTerm) -> Call | Term:
    """The inverse of `memory_of`."""
    if isinstance(memory, LanguageState):
        return memory.language
    if isinstance(memory, Stages):
        return Call("stages", tuple(Call(ARC, tuple(arc)) for arc in memory.arcs))
    given = (x for x in vars(memory).values() if x is not None)
    arguments = (call_of(x) if isinstance(x, MemoryTerm) else x for x in given)
    return Call(type(memory).__name__.lower(), tuple(arguments))
