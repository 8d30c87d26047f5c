"""Grow the tree for one column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import log

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.learning.factored.sample import Sample
from langrdp.learning.factored.splits import (
    CONCENTRATIONS,
    EVERY_VALUE,
    ONE_VALUE,
    Examples,
    Split,
    best_split,
)
from langrdp.model.factored.features import Feature, n_values
from langrdp.model.factored.trees import LEAF, Tree

MAX_DEPTH = 32
MOST_CROSSED = 24  # features that are tried in pairs
FEW_ACTIONS = 8  # so many are each searched for a pair of features
DOUBTFUL_SHARE = 0.1  # of a tree's gain: a feature that brings less may be standing in for others


@dataclass(eq=False)
class Node:
    positions: Ints  # of the sample's steps that come here
    impurity: float  # the nats that its own frequencies lose on them
    concentration: float = 1.0
    feature: Feature | None = None
    gain: float = 0.0
    branches: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # a child for each value
    children: list[Node] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True, eq=False)
class Grown:
    column: int
    root: Node

    @property
    def gains(self) -> Counter[Feature]:
        gains: Counter[Feature] = Counter()
        for node in self.root.walk():
            if node.feature is not None:
                gains[node.feature] += node.gain  # type: ignore[assignment]
        return gains

    @property
    def score(self) -> float:
        """The log-likelihood of the column, less the price of the splits and of their features."""
        nodes = list(self.root.walk())
        # Among many impure nodes, some split on noise is bound to look good.
        price = log(1 + sum(node.impurity > 0 for node in nodes))
        return sum(node.gain for node in nodes) - self.root.impurity - price * len(self.gains)

    def tree(self) -> Tree:
        nodes, features = list(self.root.walk()), tuple(self.gains)
        number = {node: i for i, node in enumerate(nodes)}
        branches = [np.array([number[c] for c in n.children], np.int64)[n.branches] for n in nodes]
        return Tree(
            self.column,
            features,
            np.array([LEAF if n.feature is None else features.index(n.feature) for n in nodes]),
            np.cumsum([0, *map(len, branches[:-1])]),
            np.concatenate(branches),
            np.array([node.concentration for node in nodes]),
        )


def grow(sample: Sample, column: int, positions: Ints, features: Sequence[Feature]) -> Grown:
    """Split greedily for as long as it pays. Of equal splits, the earlier feature is taken."""
    examples = examples_of(sample, column, positions, list(features))
    n_features, alike = len(features), CONCENTRATIONS[-1]
    least_cost = log(max(n_features, 1) * len(CONCENTRATIONS))  # of naming a split

    def node_of(steps: Ints, concentration: float, depth: int) -> tuple[Node, float]:
        node = Node(positions[steps], _impurity(examples.outcomes[steps]), concentration)
        if node.impurity <= least_cost or depth == MAX_DEPTH or not n_features:
            return node, 0.0
        split = best_split(examples, steps, n_features, min(n_features, MOST_CROSSED))
        if split.promise <= 0:
            if column != sample.goal or features[0].column != sample.form.action:
                return node, 0.0
            if not 1 < np.count_nonzero(np.bincount(examples.values[0, steps])) <= FEW_ACTIONS:
                return node, 0.0
            # Which answer pays may rest on a pair, as on whether a cue matches an earlier one.
            split = Split(-least_cost, 0, EVERY_VALUE, 0, alike, alike, 0.0)
        values = examples.values[split.feature, steps]
        branches = _branches(split, values, examples.sizes[split.feature])
        child = branches[values]
        sizes = np.bincount(child, minlength=branches.max() + 1)
        parts = np.split(steps[np.argsort(child, kind="stable")], np.cumsum(sizes)[:-1])
        weights = [split.concentration, *[split.other_concentration] * (len(parts) - 1)]
        grown = [node_of(*each, depth + 1) for each in zip(parts, weights, strict=True)]
        total = split.gain + sum(gain for _, gain in grown)
        if total <= 0:
            return node, 0.0
        node.feature, node.gain, node.branches = features[split.feature], split.gain, branches
        node.children = [each for each, _ in grown]
        return node, total

    return Grown(column, node_of(np.arange(len(positions)), 1.0, 0)[0])


def grow_sparing(
    sample: Sample, column: int, positions: Ints, features: Sequence[Feature]
) -> Grown:
    """As `grow`, without the features that the tree does as well without."""
    grown = grow(sample, column, positions, features)
    gains = grown.gains
    for feature, gain in reversed(gains.most_common()):
        if feature in grown.gains and gain < DOUBTFUL_SHARE * gains.total():
            others = [other for other in features if other != feature and other in gains]
            if (without := grow(sample, column, positions, others)).score >= grown.score:
                grown, features = without, others
    return grown


def divide(sample: Sample, column: int, leaf: Node, feature: Feature) -> None:
    """Give a leaf a child for each value of a feature."""
    examples = examples_of(sample, column, leaf.positions, [feature])
    split = Split(0.0, 0, EVERY_VALUE, 0, 1.0, 1.0, 0.0)
    leaf.feature, leaf.branches = feature, _branches(split, examples.values[0], examples.sizes[0])
    members = (leaf.branches[examples.values[0]] == c for c in range(leaf.branches.max() + 1))
    leaf.children = [Node(leaf.positions[m], _impurity(examples.outcomes[m])) for m in members]


def _impurity(outcomes: Ints) -> float:
    counts = np.bincount(outcomes)
    counts = counts[counts.nonzero()]
    return float(counts @ np.log(len(outcomes) / counts))


def examples_of(sample: Sample, column: int, positions: Ints, features: list[Feature]) -> Examples:
    readings = [None if f.memory is None else sample.reading(f.memory)[0] for f in features]
    pairs = list(zip(features, readings, strict=True))
    return Examples(
        sample.values(features, positions),
        np.array([n_values(f, sample.form, reading) for f, reading in pairs], np.int64),
        np.array([bool(r and r.is_ordered and f.column is None) for f, r in pairs], bool),
        sample.rows[positions, column],
        sample.form.size(column),
    )


def _branches(split: Split, values: Ints, size: int) -> Ints:
    """Where each value has its own child, those that the node never saw share a last one."""
    every = np.arange(size)
    if split.kind == EVERY_VALUE:
        seen = np.bincount(values, minlength=size) > 0
        return np.where(seen, np.cumsum(seen) - 1, seen.sum())
    return np.asarray(every != split.pivot if split.kind == ONE_VALUE else every > split.pivot, int)
