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
ROUNDING = 1e-13  # values within this share of each other are tied, and the first choice is taken


class Objective(NamedTuple):
    """What an episode earns: its transitions' rewards, and the worth of the node where it stops."""

    reward: Floats  # by transition
    final: Floats  # by node
    lost: Bools  # by node: going on from it counts as the worst that can happen
    least: Floats  # by layer, the last standing for all later ones: that worst
    maximise: bool
    discount: float  # on top of the graph's

    @classmethod
    def of_return(cls, reward: Floats, lost: Bools, least: Floats) -> Objective:
        return cls(reward, np.zeros(len(lost)), lost, least, True, 1.0)

    @classmethod
    def of_probability(cls, mdp: MDP, goal: Bools, lost: Bools, maximise: bool) -> Objective:
        """That an episode stops in a goal."""
        return cls(np.zeros(len(mdp.reward)), goal.astype(float), lost, np.zeros(1), maximise, 1.0)


class Doubt(NamedTuple):
    """How far below the model's own figure each choice is valued. Arrays go by choice."""

    # Pessimistic: a lower confidence bound.
    unseen: Floats  # the chance of an outcome that the log missed, which leads to the worst state
    unseen_reward: float
    dead_ends: Floats  # the chance that it leads nowhere, so that the episode earns the least
    errors: Floats  # the standard deviations of its outcomes' worth that it loses
    # Robust: the worst case in a confidence set.
    radius: Floats  # the most Kullback-Leibler divergence from the model
    surprises: Bools  # whether that may go to outcomes never seen, which are worth 0
    least_ending: Floats  # as `Endings.rate`
    most_ending: Floats

    @classmethod
    def none(cls, mdp: MDP) -> Doubt:
        zeros, rate = np.zeros(mdp.n_choices), np.ascontiguousarray(mdp.endings.rate, float)
        return cls(zeros, 0.0, zeros, zeros, zeros, zeros > 0, rate, rate)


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
    worths, gains = np.zeros((len(doubt.unseen), 2)), np.zeros(len(graph.probability))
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
    """Value one layer from the next. A row of `worths` gets a choice's value and its deviation."""
    least = objective.least[min(layer, len(objective.least) - 1)]
    unseen = doubt.unseen_reward + _worst_sequel(graph, objective, layer, values)
    sign = 1 if objective.maximise else -1
    for node in range(graph.last[layer] - 1, graph.first[layer] - 1, -1):  # arms come first
        cell = graph.base[layer] + node
        if graph.arms[node]:
            values[cell] = 0.0
            for arm in range(1, graph.arms[node] + 1):
                values[cell] += graph.share[node + arm] * values[cell + arm]
            continue
        low, high = graph.low[node], graph.high[node]
        if follow:
            low, high = max(plan[cell], 0), plan[cell] + 1
        best = least if objective.lost[node] else objective.final[node]
        for choice in range(low, low if objective.lost[node] else high):
            start, stop = graph.first_transition[choice], graph.first_transition[choice + 1]
            value = _gains(graph, objective, doubt, layer, values, node, choice, gains)
            if doubt.radius[choice] > 0:
                radius, surprises = doubt.radius[choice], doubt.surprises[choice]
                value = least_mean(
                    gains[start:stop], graph.probability[start:stop], radius, surprises
                )
            if doubt.errors[choice] > 0:
                variance = 0.0
                for i in range(start, stop):
                    variance += graph.probability[i] * (gains[i] - value) ** 2
                worths[choice, 1] = np.sqrt(variance)
            value -= doubt.unseen[choice] * max(value - unseen, 0)
            value -= doubt.dead_ends[choice] * max(value - least, 0)
            worths[choice, 0] = value = value - doubt.errors[choice] * worths[choice, 1]
            if choice == low or sign * (value - best) > ROUNDING * abs(best):
                best, plan[cell] = value, choice
        values[cell] = max(best, least)


@kernel
def _worst_sequel(graph: Unrolled, objective: Objective, layer: int, values: Floats) -> float:
    """The least that can follow a step of this layer: an ending, or a state that the log knows."""
    worst = 0.0 if graph.ending[:, graph.period[layer]].any() else np.inf
    discount = graph.discount * objective.discount
    for node in range(graph.first[layer + 1], graph.last[layer + 1]):
        if not objective.lost[node]:
            worst = min(worst, discount * values[graph.base[layer + 1] + node])
    return worst if worst < np.inf else 0.0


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
) -> float:
    """What each of a choice's transitions earns, then and afterwards; and the mean of that."""
    shift = graph.first_edge[node] - graph.first_transition[graph.low[node]]
    mean = total = 0.0
    discount = graph.discount * objective.discount if layer else 1.0  # a start takes no time
    for i in range(graph.first_transition[choice], graph.first_transition[choice + 1]):
        target = graph.target[i + shift]
        later, final = values[graph.base[layer + 1] + target], objective.final[target]
        endings = doubt.least_ending if final > later else doubt.most_ending
        ending = endings[graph.ending_kind[i], graph.period[layer]]
        gains[i] = objective.reward[i] + discount * ((1 - ending) * later + ending * final)
        mean += graph.probability[i] * gains[i]
        total += graph.probability[i]
    return mean / total
