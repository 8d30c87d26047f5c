"""What a tree may ask about a step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.model.memory import Reading
from langrdp.model.rows import RowFormat, Steps
from langrdp.patterns.memories import MemoryTerm

NO_VALUE, DIFFERS, EQUALS = 0, 1, 2


class Feature(NamedTuple):
    """A memory's value before the step, a column's value in it, or whether those two are equal.

    A column's value is its code plus one, and 0 if it has none.
    """

    memory: MemoryTerm | None = None
    column: int | None = None

    @property
    def is_comparison(self) -> bool:
        return self.memory is not None and self.column is not None


def n_values(feature: Feature, form: RowFormat, reading: Reading | None) -> int:
    if feature.column is None:
        assert reading is not None
        return len(reading.labels)
    return EQUALS + 1 if feature.is_comparison else form.size(feature.column) + 1


def codes_alike(reading: Reading, form: RowFormat, column: int) -> Ints:
    """For each of a memory's values, the code of the column's label with its text, or -3."""
    return np.fromiter(map(form.codes_by_text[column].get, reading.texts, repeat(-3)), np.int64)


def compared(values: Ints, reading: Reading, alike: Ints, codes: Ints) -> Ints:
    is_blank = (values == 0) & (reading.labels[0] is None)
    return np.where(is_blank, NO_VALUE, DIFFERS + (alike[values] == codes)).astype(np.int32)


class FeatureValues:
    """Works out some features for any steps."""

    def __init__(
        self, features: Sequence[Feature], form: RowFormat, readings: Mapping[MemoryTerm, Reading]
    ) -> None:
        self._features = features
        self._comparisons = {
            (memory, column): (readings[memory], codes_alike(readings[memory], form, column))
            for memory, column in features
            if memory is not None and column is not None
        }

    def __call__(self, steps: Steps) -> Ints:
        """By feature and step."""
        values = np.empty((len(self._features), len(steps)), np.int32)
        for i, (memory, column) in enumerate(self._features):
            if column is None:
                assert memory is not None
                values[i] = steps.held[memory]
            elif memory is None:
                values[i] = np.maximum(steps.column(column) + 1, 0)
            else:
                reading, alike = self._comparisons[memory, column]
                values[i] = compared(steps.held[memory], reading, alike, steps.column(column))
        return values
