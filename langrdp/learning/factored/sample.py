"""The episodes that a search runs on, as rows in this process."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, Stream, buckets, stream
from langrdp.learning.holdout import subsample
from langrdp.learning.learner import Part
from langrdp.model.factored.compiler import Compiler, Reading
from langrdp.model.factored.features import Feature, Features
from langrdp.model.factored.memory import history_readings
from langrdp.model.factored.rows import RowFormat
from langrdp.patterns.memories import MemoryTerm

MANY_LABELS, STEPS_PER_LABEL = 256, 20
FEEDBACK_LABELS = 8


@dataclass(frozen=True, eq=False)
class Sample:
    """A row for each position of a stream."""

    compiler: Compiler
    stream: Stream
    _readings: dict[MemoryTerm, tuple[Reading, Ints]] = field(default_factory=dict)

    @classmethod
    def of(cls, part: Part, most_steps: float) -> Sample:
        """Its episodes are in an order that depends on nothing but the log."""
        form, part = RowFormat(part.log.alphabet, part.censored), subsample(part, most_steps)
        episodes = [events for _, events in sorted(part.shards.ask(partial(_listed, part.fold)))]
        events = np.frombuffer(b"".join(episodes), "<i4").astype(np.int32)
        bounds = np.cumsum([0, *map(len, episodes)]) // 4
        return cls(Compiler(form), Stream(events, bounds, events[:0]))

    @property
    def form(self) -> RowFormat:
        return self.compiler.form

    @cached_property
    def rows(self) -> Ints:
        return self.form.of_stream(self.form.of_events(self.form.alphabet), self.stream)

    @cached_property
    def goal(self) -> int:
        """The reward's column, or one that only restates it, as "right" and "wrong" do.

        A column that is the whole observation is left to state merging.
        """
        form = self.form
        rows = self.rows[self.steps_with(form.reward)]
        for column in form.observations if len(form.observations) > 1 else ():
            known = rows[rows[:, column] >= 0] if form.size(column) <= FEEDBACK_LABELS else rows[:0]
            pairs = np.unique(known[:, column] * form.size(form.reward) + known[:, form.reward])
            labels, rewards = np.divmod(pairs, form.size(form.reward))
            if 1 < len(pairs) == len(set(labels)) == len(set(rewards)):
                return column
        return form.reward

    def head(self, positions: int) -> Sample:
        """The first episodes, up to about so many positions."""
        events, bounds, none = self.stream
        bounds = bounds[: np.searchsorted(bounds, positions) + 1]
        if bounds[-1] == len(events):
            return self
        return Sample(self.compiler, Stream(events[: bounds[-1]], bounds, none))

    def is_thin(self, column: int) -> bool:
        """Whether it has so many labels that there are too few steps of each to show a memory."""
        return self.form.size(column) > max(MANY_LABELS, len(self.rows) / STEPS_PER_LABEL)

    def steps_with(self, column: int) -> Ints:
        """The positions of the steps whose value in a column is known."""
        return np.flatnonzero((self.rows[:, self.form.action] >= 0) & (self.rows[:, column] >= 0))

    def readings(self, terms: list[MemoryTerm]) -> tuple[list[Reading], Ints]:
        """What some memories can be, and what each is before each row."""
        compiled = self.compiler.compile(terms)
        return compiled.readings, history_readings(compiled, self.rows, self.stream.bounds)[:-1]

    def reading(self, term: MemoryTerm) -> tuple[Reading, Ints]:
        """As `readings`, for a memory that will be asked about again."""
        if term not in self._readings:
            (reading,), (values,) = self.readings([term])
            self._readings[term] = reading, values
        return self._readings[term]

    def values(self, features: list[Feature], positions: Ints) -> Ints:
        """By feature and position."""
        terms = list(dict.fromkeys(f.memory for f in features if f.memory is not None))
        found = list(map(self.reading, terms))
        readings = np.array([values[positions] for _, values in found])
        evaluate = Features(features, self.form, terms, [reading for reading, _ in found])
        return evaluate(self.rows[positions], readings)


def _listed(fold: Fold, shard: Shard) -> list[tuple[int, bytes]]:
    events, bounds, _ = stream(shard, fold)
    data = events.astype("<i4").tobytes()
    episodes = (data[4 * start : 4 * stop] for start, stop in pairwise(bounds.tolist()))
    return list(zip(buckets(shard, fold).tolist(), episodes, strict=True))
