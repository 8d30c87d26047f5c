"""Decision trees over the columns of a step, which say in few words where a state's moves lead."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

import numpy as np
from scipy.sparse import csr_array

from langrdp.core.arrays import Floats, Ints
from langrdp.core.trees import Division, Subtree, grow_tree

MOST_CUBES = 4_000  # past this many, a move is taken whole and not by its columns
UNUSED = -1  # the target of a move that a state never makes


class Cubes:
    """A *cube* is the moves that agree on some columns. Cube 0 is all of them.

    A *row* gives each move's target. Its cost is that of the smallest tree that spells it.
    """

    def __init__(self, codes: Ints) -> None:
        """`codes` go by move and column. Of two trees that are as small, earlier columns win."""
        self.codes = codes
        self.members: list[Ints] = []
        self.splits: list[tuple[int, int, list[int]]] = []  # a cube, a column, and the parts
        if not self._enumerate(codes):
            self.members = [np.arange(len(codes)), *np.arange(len(codes))[:, None]]
            self.splits = [(0, UNUSED, list(range(1, len(codes) + 1)))]
        self._question = np.log(2 * codes.shape[1])

    @cached_property
    def matrix(self) -> csr_array:
        """By cube and move."""
        return _incidence(self.members, len(self.codes))

    def costs(self, rows: Ints, leaf: float) -> Floats:
        """In nats, by row and cube, where naming a target costs `leaf`."""
        moves, firsts = self.matrix.indices, self.matrix.indptr[:-1]
        spread = rows.T.astype(np.int16)[moves]
        highest = np.maximum.reduceat(spread, firsts)
        is_mixed = np.minimum.reduceat(spread.view(np.uint16), firsts) < highest
        costs = leaf * (highest != UNUSED)
        for cubes, starts, parts in self._levels:
            divided = np.minimum.reduceat(parts @ costs, starts) + self._question
            costs[cubes] = np.where(is_mixed[cubes], divided, costs[cubes])
        return np.asarray(costs.T)

    def leaves(self, row: Ints) -> list[tuple[dict[int, int], Ints]]:
        """Of a row's smallest tree: the code that each asks of some columns, and its moves."""
        costs = self.costs(row[None], 1.0)[0]

        def best_split(cubes: Ints, _: object) -> Division[int] | None:
            if costs[cube := cubes[0]] <= 1:
                return None
            splits = (split for split in self.splits if split[0] == cube)
            _, column, parts = min(splits, key=lambda split: round(costs[split[2]].sum(), 6))
            return Division(column, 1.0, list(np.array(parts)[:, None]))

        def below(node: Subtree[int], asked: list[int]) -> Iterator[tuple[dict[int, int], Ints]]:
            if node.test is None:
                moves = self.members[node.examples[0]]
                yield {column: int(self.codes[moves[0], column]) for column in asked}, moves
            for child in node.children:
                more = range(self.codes.shape[1]) if node.test == UNUSED else [node.test or 0]
                yield from below(child, [*asked, *more])

        return list(below(grow_tree(np.array([0]), best_split), []))

    def _enumerate(self, codes: Ints) -> bool:
        self.members, numbers = [np.arange(len(codes))], dict[bytes, int]()
        for cube, moves in enumerate(self.members):
            for column, values in enumerate(codes[moves].T):
                order = np.argsort(values, kind="stable")
                parts = np.split(moves[order], np.flatnonzero(np.diff(values[order])) + 1)
                if len(parts) > 1:
                    for part in parts:
                        if part.tobytes() not in numbers:
                            numbers[part.tobytes()] = len(self.members)
                            self.members.append(part)
                    self.splits.append((cube, column, [numbers[part.tobytes()] for part in parts]))
            if len(self.members) > MOST_CUBES:
                return False
        return True

    @cached_property
    def _levels(self) -> list[tuple[Ints, Ints, csr_array]]:
        """Cubes whose parts are all in earlier levels; where their splits start; those parts."""
        height = np.zeros(len(self.members), np.int64)
        for cube, _, parts in sorted(self.splits, key=lambda split: len(self.members[split[0]])):
            height[cube] = max(height[cube], height[parts].max() + 1)
        levels: list[tuple[Ints, Ints, csr_array]] = []
        ordered = sorted(self.splits, key=lambda split: height[split[0]])
        for _, level in groupby(ordered, lambda split: height[split[0]]):
            owners, _, divided = zip(*level, strict=True)
            cubes, starts = np.unique(owners, return_index=True)
            levels.append((cubes, starts, _incidence(list(map(np.array, divided)), len(height))))
        return levels


def _incidence(sets: list[Ints], width: int) -> csr_array:
    members, bounds = np.concatenate(sets), np.cumsum([0, *map(len, sets)])
    return csr_array((np.ones(len(members)), members, bounds), (len(sets), width))
