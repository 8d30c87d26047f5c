"""States as the paper's tests compare them: by the largest gap between two frequencies."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.counting.counts import Rows
from langrdp.model.evidence import Separator


class Threshold(NamedTuple):
    """Two samples are distinct when their gap reaches `fixed + √(radius / n)`."""

    fixed: float
    radius: float

    def least(self, sizes: Ints) -> float:
        """No comparison among these candidates has a lower threshold."""
        return float(self.fixed + np.sqrt(self.radius / max(int(sizes.sum()) // 2, 1)))


class FrequencyStates:
    """Keeps, for each state, how many suffixes it has and how many fall in each column."""

    def __init__(
        self,
        sizes: Ints,
        counts: Rows,
        width: int,
        threshold: Threshold,
        name: Callable[[int], str] | None = None,
    ) -> None:
        self._sizes, self._counts, self._threshold, self._name = sizes, counts, threshold, name
        self._n_states = 0
        self._totals = np.zeros((4, width + 1))  # the last column counts the suffixes

    def find_similar(self, candidate: int) -> int | None:
        state = _first_similar(
            self._totals, self._n_states, *self._counts, self._sizes, candidate, *self._threshold
        )
        return None if state < 0 else state

    def promote(self, candidate: int) -> int:
        if self._n_states == len(self._totals):
            self._totals = np.concatenate([self._totals, np.zeros_like(self._totals)])
        self._n_states += 1
        self.absorb(self._n_states - 1, candidate)
        return self._n_states - 1

    def absorb(self, state: int, candidate: int) -> None:
        _add(self._totals, state, *self._counts, self._sizes, candidate)

    def separators(self) -> dict[int, Separator]:
        if self._name is None or self._n_states < 2:
            return {}
        totals = self._totals[: self._n_states]
        return {
            state: Separator(
                other,
                self._name(column),
                None,
                (int(totals[state, column]), int(totals[state, -1])),
                (int(totals[other, column]), int(totals[other, -1])),
            )
            for state, (other, column) in enumerate(_nearest(totals / totals[:, -1:]).tolist())
        }


class SketchStates(FrequencyStates):
    """As `FrequencyStates`, but a count is read from a sketch, and absorbing adds two sketches."""

    def __init__(self, sizes: Ints, sketches: Ints, cells: Ints, threshold: Threshold) -> None:
        self._sketches, self._cells = sketches.reshape(len(sizes), -1), cells
        self._merged: dict[int, Ints] = {}
        estimates = [
            self._read(sketch, size) for sketch, size in zip(self._sketches, sizes, strict=True)
        ]
        columns = [np.flatnonzero(row) for row in estimates]
        counts = [row[kept] for row, kept in zip(estimates, columns, strict=True)]
        bounds = np.cumsum([0, *map(len, columns)])
        rows = Rows(bounds, np.concatenate(columns), np.concatenate(counts))
        super().__init__(sizes, rows, len(cells), threshold)

    def absorb(self, state: int, candidate: int) -> None:
        self._merged[state] = self._sketches[candidate] + self._merged.get(state, 0)
        size = self._totals[state, -1] + self._sizes[candidate]
        self._totals[state] = [*self._read(self._merged[state], size), size]

    def _read(self, sketch: Ints, size: int) -> Ints:
        return np.asarray(np.minimum(sketch[self._cells].min(axis=1), size), np.int64)


@kernel
def _add(
    totals: Floats,
    state: int,
    bounds: Ints,
    columns: Ints,
    counts: Ints,
    sizes: Ints,
    candidate: int,
) -> None:
    for i in range(bounds[candidate], bounds[candidate + 1]):
        totals[state, columns[i]] += counts[i]
    totals[state, -1] += sizes[candidate]


@kernel
def _first_similar(
    totals: Floats,
    n_states: int,
    bounds: Ints,
    columns: Ints,
    counts: Ints,
    sizes: Ints,
    candidate: int,
    fixed: float,
    radius: float,
) -> int:
    own, n = np.zeros((1, totals.shape[1])), sizes[candidate]
    _add(own, 0, bounds, columns, counts, sizes, candidate)
    for state in range(n_states):
        m = totals[state, -1]
        reach = (fixed + np.sqrt(radius / min(n, m))) * n * m  # multiplied out, to spare divisions
        for column in range(totals.shape[1] - 1 if reach <= n * m else 0):
            if abs(own[0, column] * m - totals[state, column] * n) >= reach:
                break
        else:
            return state
    return -1


@kernel
def _nearest(frequencies: Floats) -> Ints:
    """For each row, the row at the least largest gap from it, and the column of that gap."""
    nearest = np.zeros((len(frequencies), 2), np.int64)
    for state, own in enumerate(frequencies):
        least = np.inf
        for other, theirs in enumerate(frequencies):
            largest, at = -1.0, 0
            for column in range(len(own) - 1):
                if abs(own[column] - theirs[column]) > largest:
                    largest, at = abs(own[column] - theirs[column]), column
                    if largest >= least:
                        break
            if other != state and largest < least:
                least, nearest[state, 0], nearest[state, 1] = largest, other, at
    return nearest
