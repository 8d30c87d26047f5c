"""Where a tree is still unsure. Only there can a new memory help, so only there is one sought."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.learning.factored.trees.growing import Grown, Node
from langrdp.patterns.memories import MemoryTerm

MOST_CONTEXTS = 48
LEAST_IMPURITY = 3.0  # nats


class Contexts(NamedTuple):
    """Groups of a sample's steps, one group after another."""

    positions: Ints
    bounds: Ints

    @classmethod
    def of(cls, groups: Sequence[Ints]) -> Contexts:
        positions = np.concatenate([np.empty(0, np.int64), *groups])
        return cls(positions, np.cumsum([0, *map(len, groups)]))

    @property
    def group(self) -> Ints:
        """Of each position."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def before(self, stop: int, most: int) -> Contexts:
        """At most so many of the positions before `stop`, the earliest first."""
        if len(self.positions) > most:
            stop = min(stop, int(np.partition(self.positions, most)[most]))
        groups = (group[group < stop] for group in np.split(self.positions, self.bounds[1:-1]))
        return Contexts.of([group for group in groups if len(group) > 1])

    def divided(self, values: Ints) -> Contexts:
        """Each group, apart for each of its steps' values."""
        keys = self.group * (values.max(initial=0) + 1) + values
        order = np.argsort(keys, kind="stable")
        bounds = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
        return Contexts(self.positions[order], bounds)

    def varying(self, outcomes: Ints) -> Contexts:
        """The groups whose steps have more than one outcome."""
        groups = np.split(self.positions, self.bounds[1:-1])
        return Contexts.of([group for group in groups if len(np.unique(outcomes[group])) > 1])


def impure(grown: Grown, apart_from: MemoryTerm | None = None) -> Contexts:
    """The least sure leaves, of the tree as it would be without its splits on some memory."""

    def leaves(node: Node) -> Iterator[Node]:
        if node.test is None or (apart_from and node.test.feature.memory == apart_from):
            yield node
        else:
            for child in node.children:
                yield from leaves(child)

    nodes = sorted(leaves(grown.root), key=lambda node: -grown.impurity[node])[:MOST_CONTEXTS]
    unsure = (node for node in nodes if grown.impurity[node] >= LEAST_IMPURITY)
    return Contexts.of([grown.positions[node.examples] for node in unsure])
