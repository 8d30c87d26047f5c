"""Columns as dictionaries, so that work is done once for each value and not for each cell."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from langrdp.core.arrays import Bools, Ints
from langrdp.core.labels import plain

BLOCK = 2**16  # cells that stay in the processor's cache


@dataclass(frozen=True)
class Categorical:
    """Cell `i` holds `values[codes[i]]`. A value may be listed twice, or be in no cell."""

    values: NDArray[Any]
    codes: Ints

    @classmethod
    def of(cls, cells: NDArray[Any]) -> Categorical:
        """A column of a flat array's cells, which lists each value once."""
        if cells.dtype == object:
            return _of_objects(cells.tolist())
        values, codes = _factorize(cells)
        if values.dtype in (np.float16, np.float32):  # 0.1, not 0.10000000149
            values = values.astype(str).astype(float)
        return cls(values, codes)

    @classmethod
    def constant(cls, value: object, length: int) -> Categorical:
        return cls(objects([value]), np.zeros(length, np.uint8))

    @classmethod
    def concatenate(cls, columns: Sequence[Categorical]) -> Categorical:
        merged = cls.of(np.concatenate([column.values for column in columns]))
        tables = np.split(merged.codes, np.cumsum([len(column.values) for column in columns]))
        codes = [table[column.codes] for table, column in zip(tables, columns, strict=False)]
        return cls(merged.values, np.concatenate(codes))

    @classmethod
    def zip(cls, columns: Sequence[Categorical]) -> Categorical:
        """A column of tuples."""
        codes, rows = distinct_rows(columns)
        parts = [column[rows].cells().tolist() for column in columns]
        return cls(objects(zip(*parts, strict=True)), codes)

    def __getitem__(self, cells: Any) -> Categorical:
        return Categorical(self.values, self.codes[cells])

    def cells(self) -> NDArray[Any]:
        return lookup(self.values, self.codes)

    def map(self, change: Callable[[Any], object]) -> Categorical:
        return Categorical(objects(map(change, self.values.tolist())), self.codes)

    def where(self, holds: Callable[[Any], bool]) -> Bools:
        return self.spread(np.array([holds(value) for value in self.values.tolist()], bool))

    def spread(self, marks: Bools) -> Bools:
        """Each cell's mark, from each value's."""
        return lookup(marks, self.codes) if marks.any() else np.zeros(len(self.codes), bool)

    def blanked(self, cells: Ints) -> Categorical:
        """The column with None in these cells."""
        codes = self.codes.astype(np.min_scalar_type(len(self.values)))
        codes[cells] = len(self.values)
        return Categorical(objects([*self.values, None]), codes)

    def compact(self) -> Categorical:
        """The column without the values that no cell holds."""
        (used,), codes, _ = combinations([self])
        return Categorical(self.values[used], codes)


def objects(values: Iterable[object]) -> NDArray[Any]:
    """A flat array, even of tuples."""
    return np.fromiter(values, object)


def narrow(codes: Ints, size: int) -> Ints:
    """Codes up to `size`, in the fewest bytes."""
    return codes.astype(np.min_scalar_type(size) if size < 2**32 else np.int64, copy=False)


def combinations(columns: Sequence[Categorical]) -> tuple[tuple[Ints, ...], Ints, Ints]:
    """The rows of codes that occur, which of them each row is, and how often each occurs."""
    shape = [max(1, len(column.values)) for column in columns]
    size = math.prod(shape)
    flat = narrow(columns[0].codes, size)
    for column, width in zip(columns[1:], shape[1:], strict=True):
        flat = flat * width + narrow(column.codes, size)
    if size > BLOCK:
        used, codes, counts = np.unique(flat, return_inverse=True, return_counts=True)
        return np.unravel_index(used, shape), narrow(codes, len(used)), counts
    counts = np.zeros(size, np.int64)
    for start in range(0, len(flat), BLOCK):
        counts += np.bincount(flat[start : start + BLOCK], minlength=size)
    used = np.flatnonzero(counts)
    if len(used) < size:
        flat = lookup(narrow(np.cumsum(counts > 0) - 1, len(used)), flat)
    return np.unravel_index(used, shape), flat, counts[used]


def distinct_rows(columns: Sequence[Categorical]) -> tuple[Ints, Ints]:
    """Which of the different rows of codes each row is, and a row that is each."""
    codes: Ints = np.zeros(len(columns[0].codes), np.uint8)
    size = 1
    for column in columns:
        width = max(1, len(column.values))
        if size * width >= 2**62:
            used, codes = np.unique(codes, return_inverse=True)
            size = len(used)
        size *= width
        codes = narrow(codes, size) * width + narrow(column.codes, size)
    used, codes = _factorize(codes)
    rows = np.empty(len(used), np.int64)
    rows[codes] = np.arange(len(codes))
    return codes, rows


def lookup(table: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """`table[codes]`, about twice as fast for narrow codes."""
    found = np.empty(len(codes), table.dtype)
    for start in range(0, len(codes), BLOCK):
        table.take(codes[start : start + BLOCK], out=found[start : start + BLOCK], mode="clip")
    return found


def _factorize(cells: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    values = np.unique(cells)
    if len(values) > BLOCK:
        return values, narrow(np.unique(cells, return_inverse=True)[1], len(values))
    codes = narrow(np.zeros(len(cells), np.uint8), len(values))
    for start in range(0, len(cells), BLOCK):
        codes[start : start + BLOCK] = values.searchsorted(cells[start : start + BLOCK])
    return values, codes


def _of_objects(cells: list[Any]) -> Categorical:
    known: dict[object, int] = {}
    cells = list(map(plain, cells))
    # By repr, since True == 1 and lists have no hash.
    keys = (cell if type(cell) is str else (repr(cell),) for cell in cells)
    codes = np.fromiter((known.setdefault(key, len(known)) for key in keys), np.int64)
    firsts = np.unique(codes, return_index=True)[1]
    return Categorical(objects(cells[i] for i in firsts.tolist()), narrow(codes, len(known)))
