"""One-step patterns as tables over a step's columns, for any combination of their labels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import LimitError
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.steps.columns import columns_of
from langrdp.languages.steps.matching import Mask, Matcher, Steps, packed, unpacked
from langrdp.languages.steps.spelling import check_labels
from langrdp.patterns import terms
from langrdp.patterns.terms import EVERY, Choice, ColumnTests, Domain, Literal, Term

MAX_CELLS = 2**24  # of a table
MAX_AXES = 64  # numpy's own limit

_Clause: TypeAlias = list[tuple[int, Bools]]
"""Columns that must all pass, and which of each one's codes do."""


class Classified(NamedTuple):
    """A table with a row for each pattern or state, and then an axis for each column's classes.

    The columns are the action's, the observation's and the reward. `classes[i][code]` is the class
    of a code of column `i`; at -2 is that of a label that the log never held, and at -1 that of no
    value. A flat table has those axes as one, in row-major order, and so takes any number of them.
    """

    classes: list[Ints]
    table: NDArray[Any]


def classify(patterns: Sequence[Term], alphabet: Alphabet, *, flat: bool = False) -> Classified:
    """Whether each one-step pattern matches each combination of classes.

    With no value in a column, a step fails every test of that column, a negated one too.
    """
    grid = _Grid(patterns, alphabet)
    check_cells(len(patterns) * len(grid))
    rows = [unpacked(grid.matching(pattern), len(grid)) for pattern in patterns]
    return coarsest(grid.classes, np.array(rows, bool).reshape(len(rows), len(grid)), flat)


def coarsest(classes: list[Ints], table: NDArray[Any], flat: bool) -> Classified:
    """A flat table, with the classes of a column merged wherever it treats them alike."""
    sizes, merged = [int(column.max()) + 1 for column in classes], list(classes)
    for i in [i for i, size in enumerate(sizes) if size > 1]:
        cube = table.reshape(len(table) * prod(sizes[:i]), sizes[i], prod(sizes[i + 1 :]))
        kept, new = _distinct(cube[:, c].tobytes() for c in range(sizes[i]))
        merged[i], sizes[i] = new[classes[i]], len(kept)
        table = cube[:, kept].reshape(len(table), prod(sizes))
    if not flat and len(sizes) >= MAX_AXES:
        raise LimitError(f"Only a flat table can have more than {MAX_AXES - 1} columns.")
    return Classified(merged, np.ascontiguousarray(table if flat else table.reshape(-1, *sizes)))


def check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise LimitError(
            f"A table of these patterns would have {cells:,} cells, past the limit of "
            f"{MAX_CELLS:,}. Test fewer columns or labels in one memory."
        )


class _Grid(Matcher):
    """A step for each combination of the classes that the patterns' tests tell apart."""

    def __init__(self, patterns: Sequence[Term], alphabet: Alphabet) -> None:
        self._alphabet, self._steps = alphabet, Steps.logged(alphabet)
        check_labels(patterns, self._steps)
        leaves = (part for p in patterns for part in p.walk() if isinstance(part, terms.Step))
        tests = dict.fromkeys(test for leaf in leaves for test in leaf.choices.items())
        self._clauses = {test: self._clauses_of(*test) for test in tests if test[1] != EVERY}
        by_column = defaultdict(list)
        for column, passes in (x for found in self._clauses.values() for c in found for x in c):
            by_column[column].append(passes)

        sides = alphabet.schema.actions, alphabet.schema.observations
        counts = [len(column.labels) for side in sides for column in side.columns]
        self.classes: list[Ints] = [
            np.zeros(count + 2, np.int32) for count in [*counts, len(alphabet.rewards)]
        ]
        self._codes: dict[int, list[int]] = {}  # one of each class, in each tested column
        for column in sorted(by_column):
            no_value = np.arange(len(self.classes[column])) == len(self.classes[column]) - 1
            rows = np.column_stack([*by_column[column], no_value])
            self._codes[column], self.classes[column] = _distinct(map(np.ndarray.tobytes, rows))
        self._shape = list(map(len, self._codes.values()))
        check_cells(prod(self._shape))

    def __len__(self) -> int:
        return prod(self._shape)

    def passing(self, kind: Domain, choice: Choice) -> Mask:
        if choice == EVERY:
            return self.all
        clauses, passes = self._clauses[kind, choice], np.zeros(self._shape, bool)
        for clause in clauses:
            passes |= reduce(np.logical_and, (self._along(*test) for test in clause))
        passes ^= choice.negated
        for column in {column for clause in clauses for column, _ in clause}:
            codes = np.arange(len(self.classes[column]))
            passes &= self._along(column, codes != codes[-1])
        return packed(passes.reshape(-1))

    def _along(self, column: int, passes: Bools) -> Bools:
        shape = [-1 if other == column else 1 for other in self._codes]
        return np.asarray(passes[self._codes[column]].reshape(shape))

    def _clauses_of(self, kind: Domain, choice: Choice) -> list[_Clause]:
        """A label meets one of the choice's options if it passes one of these."""
        places = columns_of(kind, self._alphabet)
        if kind is Domain.R:
            return [
                [(places[0], _padded(self._steps.labels_passing(kind, Choice(choice.options))))]
            ]
        labels, clauses = self._steps.labels(kind), list[_Clause]()
        place_of = {labels.columns[name]: i for name, i in zip(labels.names, places, strict=True)}
        for option in choice.options:
            if isinstance(option, ColumnTests):
                tests = [
                    (labels.column(n.text), c) for n, c in option.tests if isinstance(n, Literal)
                ]
                clauses.append(
                    [(place_of[x], _padded(x.meeting(c.options)) ^ c.negated) for x, c in tests]
                )
            elif isinstance(option, Literal):
                for code in np.flatnonzero(labels.whole.meeting([option])).tolist() or [-1]:
                    clauses.append([])
                    for cells, place in place_of.items():
                        part = -1 if code < 0 else cells.codes[code]
                        clauses[-1].append((place, _padded(np.arange(len(cells.texts)) == part)))
        return clauses


def _padded(passes: Bools) -> Bools:
    return np.concatenate([passes, [False, False]])


def _distinct(keys: Iterable[bytes]) -> tuple[list[int], Ints]:
    """Where each distinct key first comes, and each key's number among those."""
    first: dict[bytes, int] = {}
    places = [first.setdefault(key, place) for place, key in enumerate(keys)]
    kept = list(first.values())
    return kept, np.searchsorted(kept, places).astype(np.int32)
