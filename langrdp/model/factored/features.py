"""What a tree may ask about a step."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.model.factored.compiler import Reading
from langrdp.model.factored.rows import RowFormat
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


class Features:
    """Works out some features from rows, and from the values that memories had before them."""

    def __init__(
        self,
        features: Sequence[Feature],
        form: RowFormat,
        terms: Sequence[MemoryTerm],
        readings: Sequence[Reading],
    ) -> None:
        self._recipes = []
        for memory, column in features:
            m = None if memory is None else terms.index(memory)
            reading = None if m is None else readings[m]
            alike = reading and column is not None and codes_alike(reading, form, column)
            self._recipes.append((m, column, reading, alike))

    def __call__(self, rows: Ints, readings: Ints) -> Ints:
        """By feature and row."""
        values = np.empty((len(self._recipes), len(rows)), np.int32)
        for i, (m, column, reading, alike) in enumerate(self._recipes):
            if reading is None:
                values[i] = np.maximum(rows[:, column] + 1, 0)
            elif isinstance(alike, np.ndarray):
                values[i] = compared(readings[m], reading, alike, rows[:, column])
            else:
                values[i] = readings[m]
        return values
