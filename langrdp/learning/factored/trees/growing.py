"""Grow the tree for one column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import log
from typing import NamedTuple, TypeAlias

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.kernels import kernel
from langrdp.core.trees import Division, Subtree, grow_tree
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.trees.splits import (
    EVERY_VALUE,
    ONE_VALUE,
    Examples,
    Split,
    best_split,
    log_likelihood,
)
from langrdp.model.trees.features import Feature, n_values
from langrdp.model.trees.tree import LEAF, Tree

MAX_DEPTH = 32
MOST_CROSSED = 24  # features that are tried in pairs
DOUBTFUL_SHARE = 0.1  # of a tree's gain: a feature that brings less may be standing in for others


class Question(NamedTuple):
    feature: Feature
    branches: Ints  # a child for each value
    concentrations: tuple[float, float]  # of the first child, and of the others


Node: TypeAlias = Subtree[Question]


@dataclass(frozen=True, eq=False)
class Grown:
    """The examples of its nodes are places in `positions`."""

    column: int
    positions: Ints
    outcomes: Ints
    root: Node

    @cached_property
    def gains(self) -> Counter[Feature]:
        gains: Counter[Feature] = Counter()
        for node in self.root.walk():
            if node.test:
                gains[node.test.feature] += node.gain  # type: ignore[assignment]
        return gains

    @cached_property
    def impurity(self) -> dict[Node, float]:
        """The nats that each node's own frequencies lose on its steps."""
        n = int(self.outcomes.max(initial=0)) + 1
        return {node: _impurity(self.outcomes, node.examples, n) for node in self.root.walk()}

    @cached_property
    def score(self) -> float:
        """The log-likelihood of the column, less the price of the splits and of their features."""
        # Among many impure nodes, some split on noise is bound to look good.
        price = log(1 + sum(impurity > 0 for impurity in self.impurity.values()))
        return self.gains.total() - self.impurity[self.root] - price * len(self.gains)

    def tree(self) -> Tree:
        nodes, features = list(self.root.walk()), tuple(self.gains)
        number, concentration = {node: i for i, node in enumerate(nodes)}, np.ones(len(nodes))
        split, branches = np.full(len(nodes), LEAF), [np.empty(0, np.int64)] * len(nodes)
        for i, node in enumerate(nodes):
            if node.test:
                children = np.array([number[child] for child in node.children])
                split[i] = features.index(node.test.feature)
                branches[i] = children[node.test.branches]
                concentration[children[0]], concentration[children[1:]] = node.test.concentrations
        first_branch = np.cumsum([0, *map(len, branches[:-1])])
        return Tree(
            self.column, features, split, first_branch, np.concatenate(branches), concentration
        )


def grow(sample: ColumnSample, column: int, positions: Ints, features: Sequence[Feature]) -> Grown:
    """Split greedily for as long as it pays. Of equal splits, the earlier feature is taken."""
    examples, n = examples_of(sample, column, positions, list(features)), len(features)

    def best_division(steps: Ints, above: tuple[Question, ...]) -> Division[Question] | None:
        if len(above) == MAX_DEPTH or not n or not len(steps):
            return None
        split = best_split(examples, steps, n, min(n, MOST_CROSSED))
        if split.promise <= 0:
            return None
        return _division(sample, split, features[split.feature], examples, steps)

    return Grown(
        column, positions, examples.outcomes, grow_tree(np.arange(len(positions)), best_division)
    )


def grow_sparing(
    sample: ColumnSample, column: int, positions: Ints, features: Sequence[Feature]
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


def insisting(sample: ColumnSample, grown: Grown, feature: Feature, marked: Bools) -> Grown:
    """With each leaf that has a marked position split by a feature, whatever that gains."""
    examples = examples_of(sample, grown.column, grown.positions, [feature])

    def visited(node: Node) -> Node:
        if node.test is None and marked[grown.positions[node.examples]].any():
            split = Split(0.0, 0, EVERY_VALUE, 0, 1.0, 1.0, 0.0)
            test, gain, parts = _division(sample, split, feature, examples, node.examples)
            return Subtree(node.examples, test, gain, list(map(Subtree, parts)))
        if node.test is None or node.test.feature == feature:
            return node
        return replace(node, children=list(map(visited, node.children)))

    return replace(grown, root=visited(grown.root))


def examples_of(
    sample: ColumnSample, column: int, positions: Ints, features: list[Feature]
) -> Examples:
    readings = [None if f.memory is None else sample.reading(f.memory)[0] for f in features]
    pairs = list(zip(features, readings, strict=True))
    values, ranks = sample.values(features, positions), list(map(sample.ranks, features))
    for own, rank in zip(values, ranks, strict=True):
        if rank is not None:
            own[:] = rank[own]
    ordered = (bool(r and r.is_ordered and f.column is None) for f, r in pairs)
    return Examples(
        values,
        np.array([n_values(f, sample.form, reading) for f, reading in pairs], np.int64),
        np.array([own or rank is not None for own, rank in zip(ordered, ranks, strict=True)], bool),
        sample.rows[positions, column],
        sample.form.size(column),
    )


def _division(
    sample: ColumnSample, split: Split, feature: Feature, examples: Examples, steps: Ints
) -> Division[Question]:
    """Where each value has its own child, those that the node never saw share a last one."""
    values, every = examples.values[split.feature, steps], np.arange(examples.sizes[split.feature])
    if split.kind == EVERY_VALUE:
        seen = np.bincount(values, minlength=len(every)) > 0
        branches = np.where(seen, np.cumsum(seen) - 1, seen.sum())
    else:
        branches = 1 * (every != split.pivot if split.kind == ONE_VALUE else every > split.pivot)
    child = branches[values]
    bounds = [0, *np.bincount(child, minlength=branches.max() + 1).cumsum().tolist()]
    ordered = steps[child.argsort(kind="stable")]
    parts = [ordered[start:stop] for start, stop in pairwise(bounds)]
    branches = branches if (rank := sample.ranks(feature)) is None else branches[rank]
    question = Question(feature, branches, (split.concentration, split.other_concentration))
    return Division(question, split.gain, parts)


@kernel
def _impurity(outcomes: Ints, steps: Ints, n_outcomes: int) -> float:
    counts = np.zeros(n_outcomes)
    for step in steps:
        counts[outcomes[step]] += 1
    return -log_likelihood(counts)
