"""The Bellman backup: nominal, pessimistic or robust, according to its `Doubt`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.solving.mdp import MDP
from langrdp.solving.robust import least_mean
from langrdp.solving.unrolling import Unrolled

NO_CHOICE = -1  # in a plan


class Objective(NamedTuple):
    """What an episode earns: its transitions' rewards, and the worth of the node where it stops."""

    reward: Floats  # by transition
    final: Floats  # by node
    lost: Bools  # by node: going on from it counts as the worst that can happen
    survival: Floats  # by node: the usual chance of going on after a step into it
    least_reward: float  # that a step can earn
    least: float  # that an episode can earn
    maximise: bool

    @classmethod
    def of_return(cls, reward: Floats, lost: Bools, survival: Floats, least: float) -> Objective:
        return cls(reward, np.zeros(len(lost)), lost, survival, least, -np.inf, True)

    @classmethod
    def of_probability(cls, mdp: MDP, goal: Bools, lost: Bools, maximise: bool) -> Objective:
        """That an episode stops in a goal."""
        nothing, ones = np.zeros(len(mdp.reward)), np.ones(len(goal))
        return cls(nothing, goal.astype(float), lost, ones, -np.inf, 0.0, maximise)


class Doubt(NamedTuple):
    """How far below the model's own figure each choice is valued. Arrays go by choice."""

    samples: Floats
    # Pessimistic: a lower confidence bound.
    unseen: Floats  # imagined outcomes that are as bad as any
    errors: float  # standard errors
    borrowed: float  # imagined outcomes that are those of the choices of its `group`
    group: Ints
    misrouted: float  # over √samples: the chance that its transitions lead elsewhere
    # Robust: the worst case in a confidence set.
    radius: Floats  # the most Kullback-Leibler divergence from the model
    surprises: Bools  # whether that may go to outcomes never seen, which are worth 0
    least_ending: Floats  # as `Endings.rate`
    most_ending: Floats

    @classmethod
    def none(cls, mdp: MDP) -> Doubt:
        zeros, rate = np.zeros(mdp.n_choices), np.ascontiguousarray(mdp.endings.rate, float)
        samples, group = mdp.choice_samples.astype(float), zeros.astype(np.int64)
        return cls(samples, zeros, 0.0, 0.0, group, 0.0, zeros, zeros > 0, rate, rate)


class Solution(NamedTuple):
    values: Floats  # by cell, given that the episode has not ended on arriving there
    plan: Ints  # by cell: a choice, or `NO_CHOICE`

    @property
    def value(self) -> float:
        return float(self.values[0])


def solve(
    graph: Unrolled, objective: Objective, doubt: Doubt, plan: Ints | None = None
) -> Solution:
    """Value iteration backward from the horizon, for the best plan or under a given one."""
    chosen = np.full(graph.n_cells, NO_CHOICE, np.int32) if plan is None else plan
    return Solution(_iterate(graph, objective, doubt, chosen, plan is not None), chosen)


@kernel
def _iterate(
    graph: Unrolled, objective: Objective, doubt: Doubt, plan: Ints, follow: bool
) -> Floats:
    values, end = np.zeros(len(plan)), len(graph.base) - 1
    for node in range(graph.first[end], graph.last[end]):
        values[graph.base[end] + node] = objective.final[node]
    worths, gains = np.zeros((len(doubt.samples), 5)), np.zeros(len(graph.probability))
    for layer in range(end - 1, -1, -1):
        backup(graph, objective, doubt, layer, values, plan, follow, worths, gains)
    return values


@kernel
def backup(
    graph: Unrolled,
    objective: Objective,
    doubt: Doubt,
    layer: int,
    values: Floats,
    plan: Ints,
    follow: bool,
    worths: Floats,
    gains: Floats,
) -> None:
    """Value one layer from the next. A row of `worths` gets a choice's value and its error."""
    floor = np.inf if graph.first[layer + 1] < graph.last[layer + 1] else 0.0
    for node in range(graph.first[layer + 1], graph.last[layer + 1]):
        floor = min(floor, objective.survival[node] * values[graph.base[layer + 1] + node])
    worst = max(objective.least_reward + floor, objective.least)
    moments = worths[:, 2:]  # by group
    if doubt.borrowed > 0:
        _pool(graph, objective, doubt, layer, values, moments, gains)
    for node in range(graph.first[layer], graph.last[layer]):
        cell = graph.base[layer] + node
        low, high = graph.low[node], graph.high[node]
        if follow:
            low, high = max(plan[cell], 0), plan[cell] + 1
        best = worst if objective.lost[node] else objective.final[node]
        for choice in range(low, low if objective.lost[node] else high):
            mean, square = _gains(graph, objective, doubt, layer, values, node, choice, gains)
            n, unseen, error = doubt.samples[choice], doubt.unseen[choice], 0.0
            if unseen > 0:
                group, weight = moments[doubt.group[choice]], n + doubt.borrowed + unseen
                usual = group[1] / max(group[0], 1)
                spread = max(group[2] / max(group[0], 1) - usual**2, 0) / max(group[0], 1)
                error = np.sqrt(n * max(square - mean**2, 0) + doubt.borrowed**2 * spread) / weight
                value = (n * mean + doubt.borrowed * usual + unseen * worst) / weight
                value -= doubt.errors * error
                value -= doubt.misrouted / np.sqrt(weight) * max(value - floor, 0)
            else:
                span = slice(graph.first_transition[choice], graph.first_transition[choice + 1])
                radius, surprises = doubt.radius[choice], doubt.surprises[choice]
                value = least_mean(gains[span], graph.probability[span], radius, surprises)
            worths[choice, 0], worths[choice, 1] = value, error
            if choice == low or (value > best if objective.maximise else value < best):
                best, plan[cell] = value, choice
        values[cell] = max(best, worst) if layer else best


@kernel
def _gains(
    graph: Unrolled,
    objective: Objective,
    doubt: Doubt,
    layer: int,
    values: Floats,
    node: int,
    choice: int,
    gains: Floats,
) -> tuple[float, float]:
    """What each of a choice's transitions earns, then and afterwards; and two moments of that."""
    shift = graph.first_edge[node] - graph.first_transition[graph.low[node]]
    mean = square = 0.0
    for i in range(graph.first_transition[choice], graph.first_transition[choice + 1]):
        target = graph.target[i + shift]
        later, final = values[graph.base[layer + 1] + target], objective.final[target]
        endings = doubt.least_ending if final > later else doubt.most_ending
        ending = endings[graph.ending_kind[i], graph.period[layer]]
        gains[i] = objective.reward[i] + ((1 - ending) * later + ending * final)
        mean += graph.probability[i] * gains[i]
        square += graph.probability[i] * gains[i] ** 2
    return mean, square


@kernel
def _pool(
    graph: Unrolled,
    objective: Objective,
    doubt: Doubt,
    layer: int,
    values: Floats,
    moments: Floats,
    gains: Floats,
) -> None:
    """The number, sum and sum of squares of the logged gains of each group of choices."""
    for choice in range(graph.low[graph.first[layer]], graph.high[graph.last[layer] - 1]):
        moments[doubt.group[choice]] = 0
    for node in range(graph.first[layer], graph.last[layer]):
        for choice in range(graph.low[node], graph.high[node]):
            mean, square = _gains(graph, objective, doubt, layer, values, node, choice, gains)
            n, group = doubt.samples[choice], moments[doubt.group[choice]]
            group[0] += n
            group[1] += n * mean
            group[2] += n * square
