"""A decision tree that predicts one column, and the log's counts at its nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.dirichlet import smoothed
from langrdp.core.kernels import kernel
from langrdp.counting.counts import Counts
from langrdp.model.checks import require, require_columns, require_within
from langrdp.model.conditional import Conditional, Entries, Prediction
from langrdp.model.memory import Memory
from langrdp.model.rows import NONE, Steps
from langrdp.model.trees.features import Feature, FeatureValues, n_values
from langrdp.patterns.memories import MemoryTerm

LEAF = -1
WITHHELD = 0.02  # of its usual share: an action never taken, and this unlikely, is not offered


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
    def targets(self) -> list[int]:
        return [self.column]

    @property
    def memories(self) -> list[MemoryTerm]:
        return [feature.memory for feature in self.features if feature.memory is not None]

    @property
    def columns(self) -> set[int]:
        return {feature.column for feature in self.features if feature.column is not None}

    def check(self, sizes: Sequence[int]) -> None:
        """Given how many values each feature has."""
        n = len(self.split)
        require_columns(self.split, self.first_branch, self.concentration)
        require(n > 0 and (self.concentration > 0).all(), "a tree's nodes are amiss")
        require_within(self.split, LEAF, len(sizes), "feature")
        fan_out = np.append(sizes, 0).astype(int)[self.split]
        is_whole = np.array_equal(self.first_branch, np.cumsum(fan_out) - fan_out)
        require(is_whole and self.branches.shape == (fan_out.sum(),), "a node lacks a branch")
        parent = np.repeat(np.arange(n), fan_out)
        require(((parent < self.branches) & (self.branches < n)).all(), "no such node")
        has_one = (self.parent[self.branches] == parent).all()
        require(has_one, "each node must have one parent")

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
class CountedTree(Conditional):
    """Its contexts are the tree's nodes."""

    memory: Memory
    tree: Tree
    at_leaves: Counts  # keyed by `leaf * n_outcomes + outcome`
    means: Floats | None = None  # of the exact rewards under each key, where outcomes are bins

    @property
    def n_outcomes(self) -> int:
        return self.memory.form.size(self.tree.column)

    @property
    def targets(self) -> list[int]:
        return self.tree.targets

    @property
    def memories(self) -> list[MemoryTerm]:
        return self.tree.memories

    @property
    def columns(self) -> set[int]:
        return self.tree.columns

    @cached_property
    def entries(self) -> Entries:
        bounds, outcomes, counts = self.counts.rows(len(self.tree.split), self.n_outcomes)
        probability = counts / np.repeat(self.samples, np.diff(bounds))
        return Entries(bounds, self.samples, probability, outcomes[:, None], self._rewards())

    def contexts(self, steps: Steps) -> tuple[Ints, Ints]:
        leaves = self.tree.leaves(self._values(steps))
        return self.informed[leaves], self.samples[leaves]

    def predict(self, steps: Steps) -> Prediction:
        leaves, outcomes = self.tree.leaves(self._values(steps)), steps.column(self.tree.column)
        keys, is_known = leaves * self.n_outcomes + np.maximum(outcomes, 0), outcomes != NONE
        unseen = (self.at_leaves[keys] == 0) | (outcomes < 0)
        return Prediction(
            np.where(is_known, self._smoothed(leaves, outcomes), 1), unseen & is_known
        )

    def offers(self, steps: Steps) -> Bools | None:
        if self._offered.all():
            return None
        nodes, actions = self.contexts(steps)[0], steps.column(self.tree.column)
        return np.asarray(self._offered[nodes, actions])

    def check(self, memory: Memory, known: set[int]) -> None:
        form, tree, keys, times = memory.form, self.tree, self.at_leaves.keys, self.at_leaves.counts
        require(0 <= tree.column <= form.ending, "a tree predicts no column")
        for term, column in tree.features:
            is_known = term in (None, *memory.readings) and column in (None, *known)
            require(is_known and (term, column) != (None, None), "a tree asks about nothing known")
            require(column is None or column < form.ending, "a tree asks about nothing known")
        readings = (memory.readings[term] if term else None for term, _ in tree.features)
        tree.check(list(map(n_values, tree.features, repeat(form), readings)))
        require_columns(keys, times, keys if self.means is None else self.means)
        require_within(keys, 0, len(tree.split) * self.n_outcomes, "node")
        require((np.diff(keys) > 0).all() and (times > 0).all(), "a count is amiss")
        require(len(keys) > 0 or tree.column == form.ending, "a tree has no counts")

    @cached_property
    def counts(self) -> Counts:
        """At every node, of all that passed through it."""
        times = self.at_leaves.counts
        return Counts.sum([Counts.tally(keys, times[kept]) for keys, kept in self._ancestry()])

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

    @cached_property
    def _values(self) -> FeatureValues:
        return FeatureValues(self.tree.features, self.memory.form, self.memory.readings)

    @cached_property
    def smoothed_table(self) -> Floats:
        """By node and outcome."""
        nodes, outcomes = np.indices((len(self.samples), self.n_outcomes)).reshape(2, -1)
        return self._smoothed(self.informed[nodes], outcomes).reshape(-1, self.n_outcomes)

    @cached_property
    def _offered(self) -> Bools:
        """By node and action."""
        shares, actions = self.smoothed_table, np.arange(self.n_outcomes)
        keys = (self.informed[:, None] * self.n_outcomes + actions).ravel()
        taken = self.counts[keys].reshape(shares.shape) > 0
        return np.asarray(taken | (shares >= WITHHELD * shares[0]))

    def _rewards(self) -> Floats:
        """The mean reward of each key of `counts`."""
        form = self.memory.form
        if self.tree.column != form.reward:
            return np.zeros(len(self.counts.keys))
        if self.means is None:
            return np.array(form.alphabet.rewards)[self.counts.keys % self.n_outcomes]
        sums = np.zeros(len(self.counts.keys))
        for keys, kept in self._ancestry():
            places = np.searchsorted(self.counts.keys, keys)
            np.add.at(sums, places, (self.means * self.at_leaves.counts)[kept])
        return sums / self.counts.counts

    def _smoothed(self, nodes: Ints, outcomes: Ints) -> Floats:
        """Each node's frequency is drawn towards its parent's, and the root's towards even odds."""
        keys, index = np.unique(nodes * (self.n_outcomes + 2) + outcomes + 2, return_inverse=True)
        nodes, outcomes = np.divmod(keys, self.n_outcomes + 2)
        path, outcomes = [(nodes, np.arange(len(keys)))], outcomes - 2
        while (below := path[-1][0] > 0).any():
            path.append((self.tree.parent[path[-1][0][below]], path[-1][1][below]))
        chance = np.full(len(keys), 1 / (self.n_outcomes + 1))
        for node, at in reversed(path):
            seen = self.counts[
                np.where(outcomes[at] < 0, -1, node * self.n_outcomes + outcomes[at])
            ]
            weight = self.tree.concentration[node]
            chance[at] = smoothed(seen, self.samples[node], chance[at], weight)
        return chance[index]

    def predict_without_memory(self, steps: Steps) -> Floats:
        """A step takes each branch on a memory as often as the log did."""
        tree, values, outcomes = self.tree, self._values(steps), steps.column(self.tree.column)
        is_memory = np.array([feature.memory is not None for feature in tree.features], bool)
        rows = np.vstack([values * ~is_memory[:, None], outcomes])
        rows, index = np.unique(rows, axis=1, return_inverse=True)
        chance, waiting = np.zeros(rows.shape[1]), [(0, np.arange(rows.shape[1]), 1.0)]
        while waiting:
            node, at, weight = waiting.pop()
            if (feature := tree.split[node]) == LEAF or not self.samples[node]:
                chance[at] += weight * self._smoothed(np.full(len(at), node), rows[-1, at])
            elif is_memory[feature]:
                children = np.flatnonzero((tree.parent == node) & (self.samples > 0))
                shares = weight * self.samples / self.samples[node]
                waiting += [(child, at, shares[child]) for child in children[children > 0]]
            else:
                child = tree.branches[tree.first_branch[node] + rows[feature, at]]
                waiting += [(each, at[child == each], weight) for each in np.unique(child)]
        return np.where(outcomes == NONE, 1, chance[index.ravel()])

    def _ancestry(self) -> list[tuple[Ints, Ints]]:
        """Level by level, the keys above those of `at_leaves`, and which of them still have one."""
        nodes, outcomes = np.divmod(self.at_leaves.keys, self.n_outcomes)
        levels, kept = list[tuple[Ints, Ints]](), np.arange(len(nodes))
        while len(kept):
            levels.append((nodes * self.n_outcomes + outcomes[kept], kept))
            nodes, kept = self.tree.parent[nodes[nodes > 0]], kept[nodes > 0]
        return levels
