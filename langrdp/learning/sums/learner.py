"""The learners of sums: for the action, and for those columns of an outcome where one pays."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf, log
from typing import Any

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.learning.factored.budget import shrink
from langrdp.learning.factored.learner import Factored
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.trees.contexts import impure
from langrdp.learning.factored.trees.counting import Trees
from langrdp.learning.factored.trees.growing import grow, grow_sparing
from langrdp.learning.options import MAX_STATES, Options
from langrdp.learning.part import NothingFoundError, Part
from langrdp.learning.selection.holdout import SAMPLE_STEPS
from langrdp.learning.sums.regression import Regression
from langrdp.learning.sums.terms import Term, for_choices, for_outcome, is_joint
from langrdp.model.evidence import HISTORY, SOURCES
from langrdp.model.memory import Memory
from langrdp.model.model import Totals
from langrdp.model.rdp import RDP
from langrdp.model.registers.registers import memory_of_terms
from langrdp.model.sums.additive import Additive, Effect
from langrdp.patterns.memories import MemoryTerm

MOST_LABELS = 9  # of a target
CHOICE_CELLS, OUTCOME_CELLS = 2**24, 2**20  # of a design that is searched, at an effort of 1
SMALL = 0.1  # of the usual prior's width: that of the effects which are only kept together
HISTORY_PRICE = 2.0  # nats: of two terms that do about as well, the one with no memory is taken


@dataclass(frozen=True)
class ChoiceSums:
    options: Options
    sources: Collection[str] = SOURCES
    name: str = "a sum of weights"

    def search(self, part: Part, start: Any = None) -> Sums:
        sample = replace(ColumnSample.of(part, SAMPLE_STEPS), of_actions=True)
        options = self.options
        terms = [term for term in for_choices(sample) if term[0].source in self.sources]
        # Nothing lists such a chooser's states, so the usual limit is not for it.
        most = inf if options.max_states >= MAX_STATES else options.max_states
        sample, steps = _searched(sample, sample.form.action, terms, CHOICE_CELLS * options.effort)
        effects, _ = _selected(sample, sample.form.action, steps, terms, [], most)
        return Sums({sample.form.action: effects})


@dataclass(frozen=True)
class OutcomeSums:
    """It keeps the trees of the other columns."""

    trees: Factored
    name: str = "sums of weights beside trees"

    def search(self, part: Part, start: Any = None) -> Sums:
        search, options = self.trees.searched(part).copy(), self.trees.options
        shrink(search, options.max_states)
        form, sums = search.sample.form, dict[int, list[Effect]]()
        for column in dict.fromkeys([search.sample.goal, form.reward, *search.order]):
            unsure = (
                len(impure(search.grown[column]).positions)
                > len(search.grown[column].positions) / 2
            )
            if not (unsure and 1 < form.size(column) <= MOST_LABELS):
                continue
            terms = for_outcome(search.sample, column, search.features(column, ()))
            sample, steps = _searched(search.sample, column, terms, OUTCOME_CELLS * options.effort)
            others = [g for c, g in search.grown.items() if c != column and c not in sums]
            needed = [f.memory for g in others for f in g.gains if f.memory]
            needed += _memories(effect for own in sums.values() for effect in own)
            effects, net = _selected(sample, column, steps, terms, needed, options.max_states)
            features = search.features(column, search.used)
            if (
                len(effects) >= form.size(column)
                and net > grow_sparing(sample, column, steps, features).score
            ):
                sums[column], search.grown[column] = effects, grow(sample, column, steps, [])
        if not sums:
            raise NothingFoundError(
                "no sum of several weights predicts a column better than its tree"
            )
        own = tuple(_memories(effect for effects in sums.values() for effect in effects))
        search.given = own
        return Sums(sums, search.trees(options.max_states))


@dataclass(frozen=True, eq=False)
class Sums:
    """All of a model but its weights and counts."""

    effects: dict[int, list[Effect]]  # by column
    trees: Trees | None = None  # of a model of outcomes

    def fit(self, part: Part) -> RDP:
        sample = ColumnSample.of(part, 4 * SAMPLE_STEPS)
        form = sample.form
        if self.trees is None:
            effects = self.effects[form.action]
            memory = memory_of_terms(form, _memories(effects))
            action = _fitted(sample, memory, form.action, effects, np.zeros(form.size(form.action)))
            totals = Totals(part.log.n_episodes, int(action.counts.sum()), 0.0)
            return RDP(horizon=part.log.horizon, totals=totals, memory=memory, action=action)
        model, outcomes = self.trees.fit(part), []
        for tree in model.outcomes:
            if (column := tree.targets[0]) in self.effects:  # its tree is a single leaf
                codes, earned = tree.entries.codes[:, 0], tree.entries.reward
                rewards = np.bincount(codes, earned, form.size(column)).astype(float)
                tree = _fitted(sample, model.memory, column, self.effects[column], rewards)
            outcomes.append(tree)
        return replace(model, outcomes=tuple(outcomes), traffic=None)


def _searched(
    sample: ColumnSample, column: int, terms: Sequence[Term], cells: float
) -> tuple[ColumnSample, Ints]:
    """As many steps as the work allows, and a sample that holds them."""
    most = max(int(cells / (sample.form.size(column) - 1) / (1 + sum(map(len, terms)))), 500)
    return (head := sample.head(most)), head.steps_with(column)[: 2 * most]


def _selected(
    sample: ColumnSample,
    column: int,
    steps: Ints,
    terms: Sequence[Term],
    needed: Sequence[MemoryTerm],
    most_states: float,
) -> tuple[list[Effect], float]:
    """The effects that pay, and their evidence. Other columns have `needed` some memories."""

    def effects(chosen: list[int]) -> list[Effect]:
        every = (effect for term in chosen[1:] for effect in terms[term - 1])
        return list({(e.name, *e.regressors[0][::2]): e for e in every}.values())

    def allows(chosen: list[int]) -> bool:
        memories = dict.fromkeys([*needed, *_memories(effects(chosen))])
        return most_states == inf or memory_of_terms(sample.form, memories).n_states <= most_states

    sizes = np.cumsum([sample.form.size(column) - 1, *map(len, terms)])
    naming = log(1 + len(terms)) / 2  # traces at like rates are hardly different candidates
    prices = np.array([0, *(naming + HISTORY_PRICE * (t[0].source == HISTORY) for t in terms)])
    regression = _regression(sample, column, steps, [effect for term in terms for effect in term])
    columns = np.split(np.arange(sizes[-1]), sizes[:-1])
    for term, own in zip(terms, columns[1:], strict=True):
        if is_joint(term):
            regression.design[:, :, own] *= SMALL
    chosen, net = regression.select(columns, prices, allows)
    return effects(chosen), net


def _regression(
    sample: ColumnSample, column: int, steps: Ints, effects: list[Effect]
) -> Regression:
    """Its first weights are the biases."""
    k = sample.form.size(column) - 1
    features = {r.feature: None for e in effects for r in e.regressors}
    sample.run(_memories(effects))
    values = dict(zip(features, sample.values(list(features), steps), strict=True))
    design = np.zeros((k + len(effects), k, len(steps)), np.float32)
    design[range(k), range(k)] = 1
    for own, effect in zip(design[k:], effects, strict=True):
        for feature, numbers, label in effect.regressors:
            if label:
                own[label - 1] += numbers[values[feature]]
            else:
                own -= numbers[values[feature]]
    clusters = np.repeat(sample.buckets, np.diff(sample.stream.bounds))[steps]
    index = np.unique(clusters, return_inverse=True)[1]
    return Regression(np.ascontiguousarray(design.T), sample.rows[steps, column], index)


def _fitted(
    sample: ColumnSample, memory: Memory, column: int, effects: list[Effect], rewards: Floats
) -> Additive:
    k, steps = len(rewards) - 1, sample.steps_with(column)
    fit = _regression(sample, column, steps, effects).fit(range(k + len(effects)))
    # Rounded, since the last digits depend on how the machine adds.
    weights, errors = fit.weights.round(4), np.maximum(fit.covariance, fit.robust).diagonal() ** 0.5
    found = zip(effects, weights[k:].tolist(), errors[k:].round(4).tolist(), strict=True)
    weighed = tuple(effect._replace(weight=weight, error=error) for effect, weight, error in found)
    counts = np.bincount(sample.rows[steps, column], minlength=k + 1)
    return Additive(memory, column, np.append(0, weights[:k]), counts, rewards, weighed)


def _memories(effects: Iterable[Effect]) -> list[MemoryTerm]:
    features = (regressor.feature for effect in effects for regressor in effect.regressors)
    return list(dict.fromkeys(term for term, _ in features if term is not None))
