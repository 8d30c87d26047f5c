"""Which of a model's columns and memories bear on a question."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from langrdp.model.conditional import Conditional
from langrdp.model.memory import Memory
from langrdp.patterns.memories import MemoryTerm

if TYPE_CHECKING:
    from langrdp.model.model import Model


class Dependent(Protocol):
    """A conditional, or a tree that has no counts yet."""

    @property
    def targets(self) -> Sequence[int]: ...

    @property
    def memories(self) -> Collection[MemoryTerm]: ...

    @property
    def columns(self) -> set[int]: ...


def bearing_on(model: Model, columns: Collection[int], *, offers: bool = True) -> Model:
    """Only what these columns, the reward, the ending and the actions on offer depend on."""
    memory, always = model.memory, _ending(model)
    no_steps = memory.read(memory.slots_of([]), model.form.blank(0))
    if offers and model.action.offers(no_steps) is not None:
        always.append(model.action)
    needed, memory = dependencies(memory, model.outcomes, always, {*columns, model.form.reward})
    outcomes = tuple(each for each in model.outcomes if needed.intersection(each.targets))
    return replace(model, memory=memory, first=needed_for(model.first, needed), outcomes=outcomes)


def needed_for(chain: Sequence[Conditional], columns: set[int]) -> tuple[Conditional, ...]:
    """The conditionals that some columns of the same row depend on."""
    kept: list[Conditional] = []
    for each in reversed(chain):
        if columns.intersection(each.targets):
            columns, kept = columns | each.columns, [each, *kept]
    return tuple(kept)


def actions_matter_later(model: Model) -> bool:
    """Whether an action can bear on anything but its own step's reward."""
    core = bearing_on(model, (), offers=False)
    return steers(core.memory, [*core.outcomes, *_ending(core)])


def dependencies(
    memory: Memory, chain: Sequence[Dependent], always: Sequence[Dependent], columns: set[int]
) -> tuple[set[int], Memory]:
    """The columns and the part of the memory that some columns need, and all that `always` asks."""
    while True:
        used = [*always, *(each for each in chain if columns.intersection(each.targets))]
        part = memory.keeping({term for each in used for term in each.memories})
        needed = columns.union(part.columns, *(each.columns for each in used))
        if needed == columns:
            return columns, part
        columns = needed


def steers(memory: Memory, chain: Sequence[Dependent]) -> bool:
    """Whether an action can change a memory or the ending."""
    form = memory.form
    read = memory.columns | {form.ending}
    for each in reversed(chain):
        read |= each.columns if read.intersection(each.targets) else set()
    return bool(read & {*form.actions, form.action})


def _ending(model: Model) -> list[Conditional]:
    return [model.ending.describer] if model.ending.describer else []
