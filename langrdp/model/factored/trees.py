"""A decision tree that predicts one column, and the log's counts at its nodes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.counting.counts import Counts, Rows
from langrdp.model.factored.features import Feature
from langrdp.patterns.memories import MemoryTerm

LEAF = -1


@dataclass(frozen=True, eq=False)
class Tree:
    """Node 0 is the root, and a child comes after its parent."""

    column: int
    features: tuple[Feature, ...]
    split: Ints  # by node: its feature, or `LEAF`
    first_branch: Ints  # by node: where its `branches` begin
    branches: Ints  # the child for each value of a node's feature
    concentration: Floats  # by node: how many steps' worth of weight its parent's estimate has

    @cached_property
    def parent(self) -> Ints:
        """The root is its own."""
        inner, parent = np.flatnonzero(self.split != LEAF), np.zeros(len(self.split), np.int64)
        sizes = np.diff(self.first_branch[inner], append=len(self.branches))
        parent[self.branches] = np.repeat(inner, sizes)
        return parent

    @property
    def memories(self) -> list[MemoryTerm]:
        return [feature.memory for feature in self.features if feature.memory is not None]

    def leaves(self, values: Ints) -> Ints:
        """Where rows end up, given their values by feature and row."""
        return _route(self.split, self.first_branch, self.branches, values)


@kernel
def _route(split: Ints, first_branch: Ints, branches: Ints, values: Ints) -> Ints:
    leaves = np.empty(values.shape[1], np.int64)
    for row in range(len(leaves)):
        node = 0
        while split[node] != LEAF:
            node = branches[first_branch[node] + values[split[node], row]]
        leaves[row] = node
    return leaves


@dataclass(frozen=True, eq=False)
class CountedTree:
    tree: Tree
    n_outcomes: int
    at_leaves: Counts  # keyed by `leaf * n_outcomes + outcome`
    means: Floats | None = None  # of the exact rewards under each key, where outcomes are bins

    @cached_property
    def counts(self) -> Counts:
        """At every node, of all that passed through it."""
        return self._upward(self.at_leaves.counts)

    @cached_property
    def outcomes(self) -> Rows:
        """`counts`, node by node."""
        return self.counts.rows(len(self.tree.split), self.n_outcomes)

    @cached_property
    def samples(self) -> Ints:
        nodes = self.counts.keys // self.n_outcomes
        return np.bincount(nodes, self.counts.counts, len(self.tree.split)).astype(np.int64)

    @cached_property
    def informed(self) -> Ints:
        """For each node, itself or, if the log never came there, the nearest above where it did."""
        nodes = np.arange(len(self.samples))
        while (empty := (self.samples[nodes] == 0) & (nodes > 0)).any():
            nodes[empty] = self.tree.parent[nodes[empty]]
        return nodes

    def mean_values(self, values: Floats) -> Floats:
        """For each entry of `outcomes`, the mean of its rewards, given a value for each bin."""
        if self.means is None:
            return values[self.outcomes.columns]
        sums = np.zeros(len(self.counts.keys))
        for keys, kept in self._ancestry():
            places = np.searchsorted(self.counts.keys, keys)
            np.add.at(sums, places, (self.means * self.at_leaves.counts)[kept])
        return sums / self.counts.counts

    def smoothed(self, nodes: Ints, outcomes: Ints) -> Floats:
        """Each node's frequency is drawn towards its parent's, and the root's towards even odds."""
        keys, index = np.unique(nodes * (self.n_outcomes + 2) + outcomes + 2, return_inverse=True)
        nodes, outcomes = np.divmod(keys, self.n_outcomes + 2)
        chance, weight = np.zeros(len(keys)), np.ones(len(keys))
        live = np.arange(len(keys))
        while len(live):
            node, outcome = nodes[live], outcomes[live] - 2
            seen = self.counts[node * self.n_outcomes + np.maximum(outcome, 0)] * (outcome >= 0)
            total = self.samples[node] + self.tree.concentration[node]
            chance[live] += weight[live] * seen / total
            weight[live] *= self.tree.concentration[node] / total
            nodes[live], live = self.tree.parent[node], live[node > 0]
        return np.asarray((chance + weight / (self.n_outcomes + 1))[index])

    def without_memory(self, values: Ints, outcomes: Ints) -> Floats:
        """`smoothed`, where a row takes each branch on a memory as often as the log did."""
        tree = self.tree
        is_memory = np.array([feature.memory is not None for feature in tree.features], bool)
        rows = np.vstack([values * ~is_memory[:, None], outcomes])
        rows, index = np.unique(rows, axis=1, return_inverse=True)
        chance, waiting = np.zeros(rows.shape[1]), [(0, np.arange(rows.shape[1]), 1.0)]
        while waiting:
            node, at, weight = waiting.pop()
            if (feature := tree.split[node]) == LEAF or not self.samples[node]:
                chance[at] += weight * self.smoothed(np.full(len(at), node), rows[-1, at])
            elif is_memory[feature]:
                children = np.flatnonzero((tree.parent == node) & (self.samples > 0))
                shares = weight * self.samples / self.samples[node]
                waiting += [(child, at, shares[child]) for child in children[children > 0]]
            else:
                child = tree.branches[tree.first_branch[node] + rows[feature, at]]
                waiting += [(each, at[child == each], weight) for each in np.unique(child)]
        return chance[index.ravel()]

    def _upward(self, counts: Ints) -> Counts:
        return Counts.sum([Counts.tally(keys, counts[kept]) for keys, kept in self._ancestry()])

    def _ancestry(self) -> list[tuple[Ints, Ints]]:
        """Level by level, the keys above those of `at_leaves`, and which of them still have one."""
        nodes, outcomes = np.divmod(self.at_leaves.keys, self.n_outcomes)
        levels, kept = list[tuple[Ints, Ints]](), np.arange(len(nodes))
        while len(kept):
            levels.append((nodes * self.n_outcomes + outcomes[kept], kept))
            nodes, kept = self.tree.parent[nodes[nodes > 0]], kept[nodes > 0]
        return levels
