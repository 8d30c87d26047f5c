"""Each label's log-odds are a bias, plus a weight times each of some regressors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import smoothed
from langrdp.model.checks import require, require_columns, require_within
from langrdp.model.conditional import Conditional, Entries, Prediction
from langrdp.model.dynamics.expansion import check_transitions
from langrdp.model.evidence import SOURCES
from langrdp.model.memory import Memory
from langrdp.model.rows import NONE, Steps
from langrdp.model.trees.features import Feature, FeatureValues, n_values
from langrdp.patterns.memories import MemoryTerm


class Regressor(NamedTuple):
    feature: Feature
    values: Floats  # by the feature's value
    label: int  # whose log-odds it adds to


class Effect(NamedTuple):
    """One weight. Where labels share it, each has a regressor of its own."""

    name: str  # of what it responds to, in words
    source: str  # one of `SOURCES`
    regressors: tuple[Regressor, ...]
    repeats: bool = False  # whether it draws toward the label that its events had
    is_slope: bool = False  # whether it goes by a number's value
    weight: float = 0.0
    error: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Additive(Conditional):
    """Its contexts are the combinations of its features' values."""

    memory: Memory
    column: int
    bias: Floats  # by label, as are the next two
    counts: Ints
    rewards: Floats  # the mean, or 0 if the reward is not its column
    effects: tuple[Effect, ...]

    @property
    def n_weights(self) -> int:
        return 1 + len(self.effects)

    @property
    def targets(self) -> list[int]:
        return [self.column]

    @property
    def memories(self) -> list[MemoryTerm]:
        return [term for term, _ in self._tables if term is not None]

    @property
    def columns(self) -> set[int]:
        return {column for _, column in self._tables if column is not None}

    @cached_property
    def entries(self) -> Entries:
        n, k = prod(self._sizes), len(self.bias)
        check_transitions(n * k)
        logged = np.flatnonzero(self.counts)
        chances = self._chances(np.indices(self._sizes).reshape(-1, n))[:, logged]
        chances = np.maximum(chances / chances.sum(axis=1, keepdims=True), 1e-12)
        # Each weight has its share of the steps, and every context rests on all the weights.
        samples = np.full(n, max(self.counts.sum() // (1 + len(self.effects) // (k - 1)), 1))
        codes, bounds = np.tile(logged, n), np.arange(n + 1) * len(logged)
        return Entries(bounds, samples, chances.ravel(), codes[:, None], self.rewards[codes], True)

    def contexts(self, steps: Steps) -> tuple[Ints, Ints]:
        context = np.zeros(len(steps), np.int64)
        for values, size in zip(self._values(steps), self._sizes, strict=True):
            context = context * size + values
        return context, self.entries.samples[context]

    def predict(self, steps: Steps) -> Prediction:
        labels, new = steps.column(self.column), 1 / (self.counts.sum() + 2)
        chance = self._chances(self._values(steps))[np.arange(len(steps)), np.maximum(labels, 0)]
        chance = np.where(labels < 0, new, np.maximum(chance, new**2) * (1 - new))
        is_new = np.append(self.counts == 0, [True, False])[labels]
        return Prediction(np.where(labels == NONE, 1, chance), is_new)

    def predict_without_memory(self, steps: Steps) -> Floats:
        counts = np.append(self.counts, 0)
        chances = smoothed(counts, counts.sum(), 1 / len(counts), 1)
        return np.asarray(np.append(chances, 1)[steps.column(self.column)])

    def check(self, memory: Memory, known: set[int]) -> None:
        form, k = memory.form, len(self.bias)
        require(
            0 <= self.column < form.ending and k == form.size(self.column) > 1, "no such column"
        )
        require_columns(self.bias, self.counts, self.rewards)
        require(self.counts.min() >= 0 and self.counts.any(), "a count is amiss")
        for effect in self.effects:
            require(effect.source in SOURCES and bool(effect.regressors), "an effect is amiss")
            for feature, values, label in effect.regressors:
                term, column = feature
                is_known = column in known if term is None else term in memory.readings
                require(is_known and not feature.is_comparison, "a weight is on nothing known")
                size = n_values(feature, form, memory.readings[term] if term else None)
                require(values.shape == (size,), "an effect is amiss")
                require_within(np.array([label]), 0, k, "label")

    @cached_property
    def _tables(self) -> dict[Feature, Floats]:
        """What each feature adds, by its value and the label."""
        tables: dict[Feature, Floats] = {}
        for effect in self.effects:
            for feature, values, label in effect.regressors:
                table = tables.setdefault(feature, np.zeros((len(values), len(self.bias))))
                table[:, label] += effect.weight * values
        return tables

    @property
    def _sizes(self) -> list[int]:
        return [len(table) for table in self._tables.values()]

    @cached_property
    def _values(self) -> FeatureValues:
        return FeatureValues(list(self._tables), self.memory.form, self.memory.readings)

    def _chances(self, values: Ints) -> Floats:
        logits = np.tile(self.bias, (values.shape[1], 1))
        for table, own in zip(self._tables.values(), values, strict=True):
            logits += table[own]
        return np.asarray(softmax(logits, axis=1))
