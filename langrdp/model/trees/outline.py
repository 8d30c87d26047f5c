"""What a factored model remembers and what depends on what, as plain values for a reader."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools
from langrdp.core.labels import Label
from langrdp.model.dynamics.relevance import bearing_on
from langrdp.model.model import Model
from langrdp.model.registers.registers import Registers, latest_of
from langrdp.model.rows import RowFormat
from langrdp.model.trees.features import Feature
from langrdp.model.trees.tree import LEAF, CountedTree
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
    behavioural: list[MemoryTerm]  # those that only the logging policy speaks for
    dependencies: dict[str, list[Asked]]  # of each column, the reward, and perhaps the ending
    irrelevant: list[str]  # the columns that make no difference to the reward
    payoffs: list[Payoff]  # the best first, and last the worst

    @classmethod
    def of(cls, model: Model) -> Outline | None:
        """None unless its conditionals are trees."""
        form, memory, chain = model.form, model.memory, model.outcomes or (model.action,)
        if len(trees := [each for each in chain if isinstance(each, CountedTree)]) < len(chain):
            return None
        shown = sorted((each.tree for each in trees), key=lambda tree: tree.column)
        if isinstance(ending := model.ending.describer, CountedTree) and ending.tree.features:
            shown.append(ending.tree)
        places = {term: latest_of(term, form) for term in memory.readings}
        registers = (part for part in memory.parts if isinstance(part, Registers))
        return cls(
            {term: form.names[place] for term, place in places.items() if place is not None},
            [term for term, place in places.items() if place is None],
            [term for part in registers for term in part.behavioural],
            {form.names[t.column]: [_asked(form, f) for f in t.features] for t in shown},
            [] if model.is_chooser else _irrelevant(model),
            [] if model.is_chooser else _payoffs(trees[-1]),
        )


def _asked(form: RowFormat, feature: Feature) -> Asked:
    return Asked(feature.memory, None if feature.column is None else form.names[feature.column])


def _irrelevant(model: Model) -> list[str]:
    kept = {
        place for each in bearing_on(model, (), offers=False).outcomes for place in each.targets
    }
    return [model.form.names[place] for place in model.form.observations if place not in kept]


def _payoffs(counted: CountedTree) -> list[Payoff]:
    nodes, earned = counted.entries.distributions.owner, counted.entries.reward
    totals = np.bincount(nodes, earned * counted.counts.counts, len(counted.samples))
    leaves = np.flatnonzero((counted.tree.split == LEAF) & (counted.samples > 0))
    means = totals[leaves] / counted.samples[leaves]
    order = np.argsort(-means, kind="stable")
    return [
        Payoff(_path(counted, leaves[i]), means[i], int(counted.samples[leaves[i]]))
        for i in [*order[:-1][:MOST_PAYOFFS], order[-1]]
    ]


def _path(counted: CountedTree, node: int) -> list[Condition]:
    memory, tree, passes = counted.memory, counted.tree, dict[Feature, Bools]()
    labels: dict[Feature, list[Label]] = {}
    while node:
        parent = tree.parent[node]
        feature = tree.features[tree.split[parent]]
        if feature.is_comparison:
            labels[feature] = [None, False, True]
        elif feature.column is not None:
            labels[feature] = [None, *memory.form.labels[feature.column]]
        elif feature.memory is not None:
            labels[feature] = list(memory.readings[feature.memory].labels)
        branches = tree.branches[tree.first_branch[parent] :][: len(labels[feature])]
        passes[feature], node = passes.get(feature, True) & (branches == node), parent
    return [
        Condition(
            _asked(memory.form, feature),
            [label for label, passed in zip(labels[feature], marks, strict=True) if passed],
            [label for label, passed in zip(labels[feature], marks, strict=True) if not passed],
        )
        for feature, marks in reversed(passes.items())
    ]
