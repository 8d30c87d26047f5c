"""The events that a memory may wait for: one column's value, or several columns' together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints, Words
from langrdp.languages.memories import column_names, step_pattern
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.stages.edits import Arcs
from langrdp.patterns.terms import Term

MOST_EVENTS = 2_000  # of one set of columns; the rarest are left out
LEAST_OCCURRENCES = 3

Tests: TypeAlias = tuple[tuple[int, int], ...]  # an event's columns, each with a code
NamedArcs: TypeAlias = tuple[tuple[int, Tests, int], ...]  # which mean the same in any sample


@dataclass(frozen=True, eq=False)
class Events:
    sample: ColumnSample
    tests: list[Tests]
    bits: Words  # for each event: a bit for each of the sample's positions
    column_set: Ints  # for each event: which set of columns it is about

    @classmethod
    def of(cls, sample: ColumnSample, column_sets: Sequence[tuple[int, ...]]) -> Events:
        tests, blocks, n_words = list[Tests](), [], len(sample.rows) // 64 + 1
        for columns in column_sets:
            positions = np.flatnonzero((sample.rows[:, columns] >= 0).all(axis=1))
            codes, keys = sample.rows[positions][:, columns], np.zeros(len(positions), np.int64)
            for i, column in enumerate(columns):
                keys = (keys * sample.form.size(column) + codes[:, i]) % 2**48
            _, firsts, which, counts = np.unique(keys, True, True, True)
            kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_EVENTS])
            kept = kept[(counts[kept] >= LEAST_OCCURRENCES) & (len(counts) > 1)]
            number = np.full(len(counts), len(kept))
            number[kept] = np.arange(len(kept))
            bits = np.zeros((len(kept) + 1, n_words), np.uint64)
            marks = np.uint64(1) << (positions % 64).astype(np.uint64)
            np.add.at(bits, (number[which], positions // 64), marks)
            blocks.append(bits[:-1])
            tests += [tuple(zip(columns, row, strict=True)) for row in codes[firsts[kept]].tolist()]
        column_set = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
        return cls(
            sample, tests, np.vstack([np.empty((0, n_words), np.uint64), *blocks]), column_set
        )

    def __len__(self) -> int:
        return len(self.tests)

    def shares(self, positions: Ints) -> Floats:
        """For each event, the share of these positions at which it happens."""
        marks = np.zeros(self.bits.shape[1], np.uint64)
        np.add.at(marks, positions // 64, np.uint64(1) << (positions % 64).astype(np.uint64))
        return np.asarray(np.bitwise_count(self.bits & marks).sum(axis=1) / len(positions))

    def named(self, arcs: Arcs) -> NamedArcs:
        return tuple((source, self.tests[event], target) for source, event, target in arcs)

    def numbered(self, arcs: NamedArcs) -> Arcs:
        """No arcs at all, if one's event is not among these."""
        if any(tests not in self._numbers for _, tests, _ in arcs):
            return ()
        return tuple((source, self._numbers[tests], target) for source, tests, target in arcs)

    @cached_property
    def _numbers(self) -> dict[Tests, int]:
        return {tests: event for event, tests in enumerate(self.tests)}

    def pattern(self, event: int) -> Term:
        form = self.sample.form
        names = column_names(form.alphabet)
        labels = {names[column]: form.labels[column][code] for column, code in self.tests[event]}
        return step_pattern(labels, form.alphabet)
