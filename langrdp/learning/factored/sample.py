"""A sample as the search over columns sees it: rows, and the memories that run on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.stream import CUT, Stream
from langrdp.episodes.bins import bin_ranges, numbers_of
from langrdp.learning.sample import Sample
from langrdp.learning.search.merging import NONE
from langrdp.model.memory import Reading
from langrdp.model.registers.compiler import Compiler, compiler_of
from langrdp.model.registers.program import run
from langrdp.model.rows import RowFormat, Steps
from langrdp.model.trees.features import Feature, FeatureValues
from langrdp.patterns.memories import MemoryTerm

MANY_LABELS, STEPS_PER_LABEL = 256, 20
FEEDBACK_LABELS = 8


@dataclass(frozen=True, eq=False)
class ColumnSample(Sample):
    of_actions: bool = False  # whether the action is predicted, and not what follows it

    reads_rewards: bool = False  # whether a memory may

    @cached_property
    def compiler(self) -> Compiler:
        return compiler_of(self.form)

    @cached_property
    def rows(self) -> Ints:
        return rows_with_endings(self.form, self.stream)

    @cached_property
    def acted(self) -> list[int]:
        """The action's places, if a prediction may ask about them."""
        form = self.form
        if self.of_actions:
            return []
        return [form.action, *form.actions] if len(form.actions) > 1 else [form.action]

    @cached_property
    def remembered(self) -> list[int]:
        """The columns that a memory may read."""
        form = self.form
        return [*form.actions, *form.observations, *[form.reward] * self.reads_rewards]

    @cached_property
    def goal(self) -> int:
        """The column that matters most: the action, the reward, or one that only restates that.

        A column that is the whole observation is left to state merging.
        """
        form, steps = self.form, self.steps_with(self.form.reward)
        if self.of_actions:
            return form.action
        for column in form.observations if len(form.observations) > 1 else ():
            if form.size(column) <= FEEDBACK_LABELS:
                pairs = (
                    self.rows[steps, column] * form.size(form.reward)
                    + self.rows[steps, form.reward]
                )
                labels, rewards = np.divmod(np.unique(pairs[pairs >= 0]), form.size(form.reward))
                if 1 < len(labels) == len(set(labels)) == len(set(rewards)):
                    return column
        return form.reward

    def is_thin(self, column: int) -> bool:
        """Whether it has so many labels that there are too few steps of each to show a memory."""
        return self.form.size(column) > max(MANY_LABELS, len(self.rows) / STEPS_PER_LABEL)

    def steps_with(self, column: int) -> Ints:
        """The positions of the steps whose value in a column is known."""
        return np.flatnonzero((self.rows[:, self.form.action] >= 0) & (self.rows[:, column] >= 0))

    def readings(self, terms: list[MemoryTerm]) -> tuple[list[Reading], Ints]:
        """What some memories can be, and what each is before each row."""
        compiled, (events, bounds, _) = self.compiler.compile(terms), self.stream
        slots = np.zeros((len(bounds) - 1, len(compiled.slots)), np.int32)
        rows = self.form.of_events(self.form.alphabet)
        return compiled.readings, run(compiled.program, slots, bounds, rows, events, True)[:-1]

    def reading(self, term: MemoryTerm) -> tuple[Reading, Ints]:
        """As `readings`, for a memory that will be asked about again."""
        if term not in self._readings:
            self.run([term])
        return self._readings[term]

    def provide(self, term: MemoryTerm, reading: Reading, values: Ints) -> None:
        """Let trees ask about a memory that is no DSL term."""
        self._readings[term] = reading, values

    def run(self, terms: Sequence[MemoryTerm]) -> None:
        """Work out some memories' `reading`s together, which is quicker."""
        if new := [term for term in terms if term not in self._readings]:
            self._readings.update(zip(new, zip(*self.readings(new), strict=True), strict=True))

    def values(self, features: list[Feature], positions: Ints) -> Ints:
        """By feature and position."""
        found = {term: self.reading(term) for term, _ in features if term is not None}
        held = {term: values[positions] for term, (_, values) in found.items()}
        steps = Steps(
            self.form, self.form.of_events(self.form.alphabet), self.events[positions], held
        )
        return FeatureValues(features, self.form, {term: it[0] for term, it in found.items()})(
            steps
        )

    def ranks(self, feature: Feature) -> Ints | None:
        """Each value's place in order, if it is measured. Whole numbers may only be names."""
        if feature not in self._ranks:
            term, column = feature
            labels = (
                self.reading(term)[0].labels if term else [None, *self.form.labels[column or 0]]
            )
            may_be = not feature.is_comparison and isinstance(labels, list)
            numbers = numbers_of(labels) if may_be else None
            is_measured = numbers is not None and (bin_ranges(labels) or np.nansum(numbers % 1))
            order = (
                np.argsort(np.nan_to_num(numbers, nan=-np.inf), kind="stable")
                if numbers is not None and is_measured
                else None
            )
            self._ranks[feature] = None if order is None else np.argsort(order)
        return self._ranks[feature]

    @cached_property
    def _ranks(self) -> dict[Feature, Ints | None]:
        return {}

    @cached_property
    def _readings(self) -> dict[MemoryTerm, tuple[Reading, Ints]]:
        return {}


def rows_with_endings(form: RowFormat, log: Stream) -> Ints:
    """A row for each position, up to its ending. A cut leaves that unknown."""
    rows = form.of_events(form.alphabet)[:, : form.ending + 1][log.events]
    fates = np.where(log.events < form.alphabet.end_event, log.fates(form.alphabet.end_event), CUT)
    rows[:, form.ending] = np.where(fates == CUT, NONE, fates)
    return rows
