"""What a factored model remembers and what depends on what, as plain values for a reader."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools
from langrdp.core.labels import Label
from langrdp.model.factored.features import Feature
from langrdp.model.factored.forest import Forest
from langrdp.model.factored.trees import LEAF, Tree
from langrdp.patterns.memories import MemoryTerm

MOST_PAYOFFS = 64


class Asked(NamedTuple):
    """A memory, a column of the step itself, or whether the two are equal."""

    memory: MemoryTerm | None
    column: str | None


class Condition(NamedTuple):
    asked: Asked
    passing: list[Label]  # for a comparison, True or False; None is no value yet
    failing: list[Label]


class Payoff(NamedTuple):
    """A leaf of the reward's tree."""

    conditions: list[Condition]
    mean: float
    samples: int


@dataclass(frozen=True)
class Outline:
    latest: dict[MemoryTerm, str]  # the columns whose latest value is kept
    memories: list[MemoryTerm]  # the rest
    habits: tuple[MemoryTerm, ...]
    dependencies: dict[str, list[Asked]]  # of each column, the reward, and perhaps the ending
    irrelevant: list[str]  # the columns that make no difference to the reward
    payoffs: list[Payoff]  # the best first, and last the worst

    @classmethod
    def of(cls, forest: Forest, habits: tuple[MemoryTerm, ...]) -> Outline:
        memory, form = forest.memory, forest.memory.form
        places = {term: memory.latest_of(term) for term in memory.terms}
        trees = sorted((each.tree for each in forest.steps), key=lambda tree: tree.column)
        trees += [forest.ending.tree] * bool(forest.ending.tree.features)
        return cls(
            {term: form.names[place] for term, place in places.items() if place is not None},
            [term for term, place in places.items() if place is None],
            habits,
            {form.names[t.column]: [_asked(forest, f) for f in t.features] for t in trees},
            forest.irrelevant_columns(),
            _payoffs(forest),
        )


def _asked(forest: Forest, feature: Feature) -> Asked:
    names = forest.memory.form.names
    return Asked(feature.memory, None if feature.column is None else names[feature.column])


def _payoffs(forest: Forest) -> list[Payoff]:
    counted = forest.steps[-1]
    nodes = counted.counts.keys // counted.n_outcomes
    totals = np.bincount(nodes, forest.rewards * counted.counts.counts, len(counted.samples))
    leaves = np.flatnonzero((counted.tree.split == LEAF) & (counted.samples > 0))
    means = totals[leaves] / counted.samples[leaves]
    order = np.argsort(-means, kind="stable")
    return [
        Payoff(_path(forest, counted.tree, leaves[i]), means[i], int(counted.samples[leaves[i]]))
        for i in [*order[:-1][:MOST_PAYOFFS], order[-1]]
    ]


def _path(forest: Forest, tree: Tree, node: int) -> list[Condition]:
    memory, passes = forest.memory, dict[Feature, Bools]()
    labels: dict[Feature, list[Label]] = {}
    while node:
        parent = tree.parent[node]
        feature = tree.features[tree.split[parent]]
        if feature.is_comparison:
            labels[feature] = [None, False, True]
        elif feature.column is not None:
            labels[feature] = [None, *memory.form.labels[feature.column]]
        elif feature.memory is not None:
            labels[feature] = list(memory.reading(feature.memory).labels)
        branches = tree.branches[tree.first_branch[parent] :][: len(labels[feature])]
        passes[feature], node = passes.get(feature, True) & (branches == node), parent
    return [
        Condition(
            _asked(forest, feature),
            [label for label, passed in zip(labels[feature], marks, strict=True) if passed],
            [label for label, passed in zip(labels[feature], marks, strict=True) if not passed],
        )
        for feature, marks in reversed(passes.items())
    ]
