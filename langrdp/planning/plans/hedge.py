"""Prefer an untried action to one that has already failed in this episode.

An observation with several states may hide one more, and then an action that failed will fail
again, whatever the model says. So until an episode earns more than the usual reward, the policy
prefers an untried choice to a repeat that is not clearly better. Where the model sees no
difference at all, it does what pays in other states with the same last observation.
"""

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.kernels import kernel, subkernel
from langrdp.model.compiled import LabelledMDP
from langrdp.solving.backup import NO_CHOICE, ROUNDING, Objective, Solution, Uncertainty, backup
from langrdp.solving.unrolling import Unrolled

HEDGE = 3.0  # standard errors


def hedge(
    mdp: LabelledMDP,
    graph: Unrolled,
    objective: Objective,
    uncertainty: Uncertainty,
    solution: Solution,
) -> Ints:
    """The solution's plan, revised forward in time."""
    order, usual = np.argsort(mdp.count, kind="stable"), np.zeros(mdp.n_states, np.int64)
    usual[mdp.target[order]] = mdp.observation[order]
    keys = usual[mdp.choice_state] * (len(mdp.alphabet.actions) + 1) + mdp.choice_action + 1
    group = np.unique(keys, return_inverse=True)[1]  # one action after one usual observation
    margin = HEDGE / np.sqrt(np.maximum(mdp.choice_samples, 1)) * (np.bincount(group)[group] > 1)
    first = mdp.first_transition[1]
    rewards, index = np.unique(mdp.reward[first:], return_inverse=True)
    unpaid = mdp.reward == rewards[np.bincount(index, mdp.count[first:]).argmax()]
    unpaid[:first] = True
    weight = mdp.count / np.maximum(np.bincount(group[mdp.choice], mdp.count), 1)[group[mdp.choice]]
    return _forward(graph, objective, uncertainty, *solution, group, weight, margin, unpaid)


@subkernel
def _pooled(
    graph: Unrolled, reward: Floats, group: Ints, weight: Floats, layer: int, values: Floats
) -> Floats:
    """Value one layer from the next, as if a group's choices were one. Give each group's worth."""
    worths = np.zeros(len(group))
    for choice in range(graph.low[graph.first[layer]], graph.high[graph.last[layer] - 1]):
        for i in range(graph.first_transition[choice], graph.first_transition[choice + 1]):
            going_on = 1 - graph.ending[graph.ending_kind[i], graph.period[layer]]
            later = going_on * values[graph.base[layer + 1] + graph.target[i]]
            worths[group[choice]] += weight[i] * (reward[i] + later)
    for state in range(graph.first[layer], graph.last[layer]):
        for choice in range(graph.low[state], graph.high[state]):
            cell, worth = graph.base[layer] + state, worths[group[choice]]
            values[cell] = worth if choice == graph.low[state] else max(values[cell], worth)
    return worths


@kernel
def _forward(
    graph: Unrolled,
    objective: Objective,
    uncertainty: Uncertainty,
    values: Floats,
    plan: Ints,
    group: Ints,
    weight: Floats,
    margin: Floats,
    unpaid: Bools,
) -> Ints:
    worths, gains = np.zeros((len(group), 2)), np.zeros(len(graph.probability))
    mass, unrewarded = np.zeros(len(values)), np.zeros(len(values))
    failed = np.zeros(len(group))  # by group: how often it was tried while unrewarded
    mass[0] = unrewarded[0] = 1
    pooled = np.zeros(len(values))
    for layer in range(len(graph.base) - 2, 0, -1):
        _pooled(graph, objective.reward, group, weight, layer, pooled)
    for layer in range(len(graph.base) - 1):
        chooses = layer < 0  # never; numba would compile `backup` again for a literal False
        backup(graph, objective, uncertainty, layer, values, plan, chooses, worths, gains)
        base = graph.base[layer]
        usual = _pooled(graph, objective.reward, group, weight, layer, pooled)
        for state in range(graph.first[layer], graph.last[layer]):
            cell, top, hope = base + state, 0.0, 0.0
            penalty = margin[plan[cell]] * worths[plan[cell], 1]
            penalty *= unrewarded[cell] >= mass[cell] / 4
            for choice in range(graph.low[state], graph.high[state]):
                repeat = min(failed[group[choice]], 1)
                value, slack = worths[choice, 0] - penalty * repeat, ROUNDING * abs(top)
                hoped = usual[group[choice]] - 0.9 * repeat * abs(usual[group[choice]])
                is_tied = value >= top - slack and hoped > hope + ROUNDING * abs(hope)
                if choice == graph.low[state] or value > top + slack or is_tied:
                    plan[cell], top, hope = choice, value, hoped
        for cell in range(base + graph.first[layer], base + graph.last[layer]):
            taken = plan[cell]
            if taken != NO_CHOICE:
                failed[group[taken]] += unrewarded[cell]
                for i in range(graph.first_transition[taken], graph.first_transition[taken + 1]):
                    ending = graph.ending[graph.ending_kind[i], graph.period[layer]]
                    flow = graph.probability[i] * (1 - ending)
                    following = graph.base[layer + 1] + graph.target[i]
                    mass[following] += mass[cell] * flow
                    unrewarded[following] += unrewarded[cell] * flow * unpaid[i]
    return plan
