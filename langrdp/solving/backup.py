"""The Bellman backup: nominal, pessimistic or robust, according to an `Uncertainty`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.errors import ArgumentError, LimitError
from langrdp.core.kernels import kernel, subkernel
from langrdp.solving.endless import Anderson, Loop
from langrdp.solving.mdp import MDP
from langrdp.solving.robust import least_mean
from langrdp.solving.unrolling import Unrolled

NO_CHOICE = -1  # in a plan
ROUNDING = 1e-13  # values within this share of each other are tied, and the first choice is taken
# Of an endless graph:
SETTLED = 1e-15  # the most that a sweep changes a value by, as a share of the largest
SETTLED_BOUND = 1e-10  # the same, under uncertainty
PROGRESS = 1e-12  # the least share by which a probability rises where its choice changes
SWEEPS, EXTRAPOLATED_SWEEPS = 200, 30  # between two linear systems, or two extrapolations
SETTLING_WORK, SWEEP_WORK = 2_000_000_000, 100  # in transitions: some seconds, and a sweep's own


class Objective(NamedTuple):
    """What an episode earns: its transitions' rewards, and the worth of the node where it stops."""

    reward: Floats  # by transition
    final: Floats  # by node
    lost: Bools  # by node: going on from it counts as the worst that can happen
    least: Floats  # by layer, the last standing for all later ones: that worst
    maximise: bool
    discount: float  # on top of the graph's
    fading: float = 1.0  # a discount on the rewards alone, which leaves `final` whole

    @classmethod
    def of_return(cls, reward: Floats, lost: Bools, least: Floats) -> Objective:
        return cls(reward, np.zeros(len(lost)), lost, least, True, 1.0)

    @classmethod
    def of_probability(cls, mdp: MDP, goal: Bools, lost: Bools, maximise: bool) -> Objective:
        """That an episode stops in a goal."""
        return cls(np.zeros(len(mdp.reward)), goal.astype(float), lost, np.zeros(1), maximise, 1.0)


class Uncertainty(NamedTuple):
    """The uncertainty set, by choice: how far below its estimate each one is valued."""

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
    def none(cls, mdp: MDP) -> Uncertainty:
        zeros, rate = np.zeros(mdp.n_choices), np.ascontiguousarray(mdp.endings.rate, float)
        return cls(zeros, 0.0, zeros, zeros, zeros, zeros > 0, rate, rate)

    @property
    def is_none(self) -> bool:
        return not any(map(np.any, (self.unseen, self.dead_ends, self.errors, self.radius)))


class Solution(NamedTuple):
    values: Floats  # by cell, given that the episode has not ended on arriving there
    plan: Ints  # by cell: a choice, or `NO_CHOICE`

    @property
    def value(self) -> float:
        return float(self.values[0])


def solve(
    graph: Unrolled, objective: Objective, uncertainty: Uncertainty, plan: Ints | None = None
) -> Solution:
    """Value iteration backward from the horizon, for the best plan or under a given one."""
    follow = plan is not None
    chosen = np.full(graph.n_cells, NO_CHOICE, np.int32) if plan is None else plan
    values, end = np.zeros(graph.n_cells), len(graph.base) - 1
    if not graph.is_endless:
        last = np.arange(graph.first[end], graph.last[end])
        values[graph.base[end] + last] = objective.final[last]
    elif graph.discount < 1 or objective.maximise or not uncertainty.is_none:
        _settle(graph, objective, uncertainty, values, chosen, follow)
        end -= 1
    else:  # the least probability of a goal is the greatest of missing it
        missed = objective._replace(final=1 - objective.final, maximise=True)
        values, chosen = solve(graph, missed, uncertainty, plan)
        return Solution(1 - values, chosen)
    _iterate(graph, objective, uncertainty, np.arange(end)[::-1].copy(), values, chosen, follow)
    return Solution(values, chosen)


def choice_values(
    graph: Unrolled, objective: Objective, uncertainty: Uncertainty, values: Floats, layer: int
) -> Floats:
    """What each choice of a layer is worth, given the cells' values."""
    worths, gains = np.zeros((len(uncertainty.unseen), 2)), np.zeros(len(graph.probability))
    plan = np.zeros(len(values), np.int32)
    backup(graph, objective, uncertainty, layer, values.copy(), plan, False, worths, gains)
    return worths[:, 0]


def _settle(
    graph: Unrolled,
    objective: Objective,
    uncertainty: Uncertainty,
    values: Floats,
    plan: Ints,
    follow: bool,
) -> None:
    """Back an endless graph's last layer up until it stops changing.

    Without a discount the objective is a probability, and the values rise to it from below. With
    no uncertainty, a plan that is slow to settle is valued by a linear system (policy iteration).
    A discounted bound is not linear in the values, so it is extrapolated instead.
    """
    loop, layer = Loop.of(graph, objective.discount), len(graph.base) - 2
    own, is_probability = values[loop.cells], graph.discount == 1
    if is_probability and uncertainty.is_none:
        _stay_in_goals(loop, objective.final[loop.nodes] == 1, own, plan, follow)
    extrapolates = not is_probability and not uncertainty.is_none
    sweeps = np.full(EXTRAPOLATED_SWEEPS if extrapolates else SWEEPS, layer)
    work = (loop.onward.nnz + SWEEP_WORK) * (1 + 20 * uncertainty.radius.any()) * len(sweeps)
    anderson, before = Anderson(graph.discount ** len(sweeps)), own.copy()
    for round_ in range(max(SETTLING_WORK // work, 1)):
        if extrapolates and round_:
            own[:] = anderson.extrapolate(before, own.copy())
        before[:] = own
        if _iterate(graph, objective, uncertainty, sweeps, values, plan, follow):
            return
        if uncertainty.is_none:
            # An option that is not yet known to lead anywhere may lead round in a circle.
            options = loop.planned(plan) & ((own > 0) & (own < 1) | (not is_probability))[loop.node]
            own += loop.total(options, _rise(graph, objective, uncertainty, loop, values, plan))
    if uncertainty.radius.any() or uncertainty.errors.any():
        return  # a robust value is a lower bound all the way, and a pessimistic one only a guide
    raise LimitError(
        "With no horizon, the values did not settle within the limit of work. Give a horizon"
        + ("." if is_probability else ", or a smaller discount.")
    )


def _rise(
    graph: Unrolled,
    objective: Objective,
    uncertainty: Uncertainty,
    loop: Loop,
    values: Floats,
    plan: Ints,
) -> Floats:
    """What one more step of the plan adds to each value of the last layer."""
    base = graph.base.copy()
    base[-2] += len(own := values[loop.cells])
    both, twice = np.append(values, own), np.append(plan, plan[loop.cells])
    apart, layers = graph._replace(base=base), np.array([len(base) - 2])
    _iterate(apart, objective, uncertainty, layers, both, twice, True)
    return np.where(graph.arms[loop.nodes] > 0, 0, both[len(values) :] - own)


def _stay_in_goals(loop: Loop, goal: Bools, values: Floats, plan: Ints, follow: bool) -> None:
    """An episode that never ends is judged by the nodes that it stays among."""
    options = loop.planned(plan) if follow else np.ones(len(loop.node), bool)
    component, staying = loop.end_components(options)
    nodes = loop.node[staying]
    if np.intersect1d(component[nodes[goal[nodes]]], component[nodes[~goal[nodes]]]).size:
        raise ArgumentError(
            "With no horizon this property has no probability: an episode can go on for ever, "
            "satisfying it and breaking it in turn. Give a horizon."
        )
    values[nodes] = goal[nodes]
    plan[loop.cells][nodes] = loop.choice[staying]


@kernel
def _iterate(
    graph: Unrolled,
    objective: Objective,
    uncertainty: Uncertainty,
    layers: Ints,
    values: Floats,
    plan: Ints,
    follow: bool,
) -> bool:
    """Back these layers up in turn. If one that leads into itself has settled, stop and say so."""
    worths, gains = np.zeros((len(uncertainty.unseen), 2)), np.zeros(len(graph.probability))
    is_bound = uncertainty.radius.any() or uncertainty.errors.any() or uncertainty.unseen.any()
    for layer in layers:
        start, stop = graph.base[layer] + graph.first[layer], graph.base[layer] + graph.last[layer]
        if start == stop or start != graph.base[layer + 1] + graph.first[layer + 1]:
            backup(graph, objective, uncertainty, layer, values, plan, follow, worths, gains)
            continue
        before, planned = values[start:stop].copy(), plan[start:stop].copy()
        backup(graph, objective, uncertainty, layer, values, plan, follow, worths, gains)
        change = size = 0.0
        for i in range(stop - start):
            step = abs(values[start + i] - before[i])
            change, size = max(change, step), max(size, abs(before[i]))
            # With no discount, going round in a circle is worth as much as the way out of it.
            if graph.discount == 1 and planned[i] != NO_CHOICE and step <= PROGRESS * before[i]:
                plan[start + i] = planned[i]
        if change <= (SETTLED_BOUND if is_bound else SETTLED) * size:
            return True
    return False


@kernel
def backup(
    graph: Unrolled,
    objective: Objective,
    uncertainty: Uncertainty,
    layer: int,
    values: Floats,
    plan: Ints,
    follow: bool,
    worths: Floats,
    gains: Floats,
) -> None:
    """Value one layer from the next. A row of `worths` gets a choice's value and its deviation."""
    least = objective.least[min(layer, len(objective.least) - 1)]
    unseen = uncertainty.unseen_reward + _worst_sequel(graph, objective, layer, values)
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
            value = _gains(graph, objective, uncertainty, layer, values, node, choice, gains)
            if uncertainty.radius[choice] > 0:
                radius, surprises = uncertainty.radius[choice], uncertainty.surprises[choice]
                value = least_mean(
                    gains[start:stop], graph.probability[start:stop], radius, surprises
                )
            if uncertainty.errors[choice] > 0:
                variance = 0.0
                for i in range(start, stop):
                    variance += graph.probability[i] * (gains[i] - value) ** 2
                worths[choice, 1] = np.sqrt(variance)
            value -= uncertainty.unseen[choice] * max(value - unseen, 0)
            if uncertainty.dead_ends[choice] > 0:
                value -= uncertainty.dead_ends[choice] * max(value - least, 0)
            worths[choice, 0] = value = value - uncertainty.errors[choice] * worths[choice, 1]
            if choice == low or sign * (value - best) > ROUNDING * abs(best):
                best, plan[cell] = value, choice
        values[cell] = max(best, least)


@subkernel
def _worst_sequel(graph: Unrolled, objective: Objective, layer: int, values: Floats) -> float:
    """The least that can follow a step of this layer: an ending, or a state that the log knows."""
    worst = 0.0 if graph.ending[:, graph.period[layer]].any() else np.inf
    discount = graph.discount * objective.discount
    for node in range(graph.first[layer + 1], graph.last[layer + 1]):
        if not objective.lost[node]:
            worst = min(worst, discount * values[graph.base[layer + 1] + node])
    return worst if worst < np.inf else 0.0


@subkernel
def _gains(
    graph: Unrolled,
    objective: Objective,
    uncertainty: Uncertainty,
    layer: int,
    values: Floats,
    node: int,
    choice: int,
    gains: Floats,
) -> float:
    """What each of a choice's transitions earns, then and afterwards; and the mean of that."""
    shift = graph.first_edge[node] - graph.first_transition[graph.low[node]]
    mean = total = 0.0
    weight = 1.0 if objective.fading == 1 else objective.fading ** max(layer - 1, 0)
    discount = graph.discount * objective.discount if layer else 1.0  # a start takes no time
    start, stop = graph.first_transition[choice], graph.first_transition[choice + 1]
    base, period = graph.base[layer + 1], np.uint64(graph.period[layer])
    for i in range(np.uint64(start), np.uint64(stop)):  # an unsigned index needs no check
        target, kind = graph.target[np.uint64(np.int64(i) + shift)], np.uint64(graph.ending_kind[i])
        later, final = values[np.uint64(base + target)], objective.final[np.uint64(target)]
        least, most = uncertainty.least_ending[kind, period], uncertainty.most_ending[kind, period]
        ending, chance = least if final > later else most, graph.probability[i]
        gain = weight * objective.reward[i] + discount * ((1 - ending) * later + ending * final)
        gains[i], mean, total = gain, mean + chance * gain, total + chance
    return mean / total
