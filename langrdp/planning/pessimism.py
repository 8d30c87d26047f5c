"""Value iteration that is wary of what the log shows only thinly."""

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.model.compiled import LabelledMDP
from langrdp.solving.backup import NO_CHOICE, Doubt, Objective, backup, solve
from langrdp.solving.unrolling import Unrolled

# How a choice that the log took n times is marked down. Thin choices feel these, thick ones don't.
DOUBT = 1.0  # over n: imagined outcomes that are as bad as any in the model
BORROWED = 0.5  # imagined outcomes of the same action in all states with the same last observation
MISROUTED = 0.2  # over √n: the chance that its edges lead elsewhere, so that detours must pay
CAUTION = 0.5  # standard errors, lest the luckiest choice look best

# An observation with several states may hide one more, and then a gamble that failed will fail
# again, whatever the model says. So until an episode earns something, it prefers an untried choice
# to a repeat that is better by less than this many standard errors.
HEDGE = 3.0


def earning(mdp: LabelledMDP, sign: int = 1) -> Objective:
    """The return, or its negative. A state that the log never left counts as the worst."""
    reward, lost = sign * mdp.reward, np.diff(mdp.first_choice) == 0
    least = float(reward[mdp.first_transition[1] :].min())
    return Objective.of_return(reward, lost, 1 - mdp.end_probability, least)


def choose(mdp: LabelledMDP, graph: Unrolled) -> Ints:
    """The choice to take in each cell."""
    doubt = Doubt.none(mdp)._replace(
        unseen=DOUBT / np.maximum(mdp.choice_samples, 1),
        errors=CAUTION,
        borrowed=BORROWED,
        group=_groups(mdp),
        misrouted=MISROUTED,
    )
    objective = earning(mdp)
    return _hedge(graph, objective, doubt, *solve(graph, objective, doubt))


def _groups(mdp: LabelledMDP) -> Ints:
    """A number that the choices with one action and one usual last observation share."""
    order, usual = np.argsort(mdp.count, kind="stable"), np.zeros(mdp.n_states, np.int64)
    usual[mdp.target[order]] = mdp.observation[order]
    keys = usual[mdp.choice_state] * (len(mdp.alphabet.actions) + 1) + mdp.choice_action + 1
    return np.asarray(np.unique(keys, return_inverse=True)[1])


@kernel
def _hedge(graph: Unrolled, objective: Objective, doubt: Doubt, values: Floats, plan: Ints) -> Ints:
    """Take the best choices forward in time, but vary those that the log cannot rank."""
    worths, gains = np.zeros((len(doubt.samples), 5)), np.zeros(len(graph.probability))
    mass, unrewarded = np.zeros(len(values)), np.zeros(len(values))
    failed = np.zeros(len(doubt.samples))  # by group: how often it was tried while unrewarded
    alike = np.bincount(doubt.group)
    mass[0] = unrewarded[0] = 1
    for layer in range(len(graph.base) - 1):
        backup(graph, objective, doubt, layer, values, plan, layer < 0, worths, gains)
        for state in range(graph.first[layer], graph.last[layer]):
            cell, top = graph.base[layer] + state, -np.inf
            best = plan[cell]
            wary = alike[doubt.group[best]] > 1 and unrewarded[cell] >= mass[cell] / 4
            margin = HEDGE * worths[best, 1] * wary
            for choice in range(graph.low[state], graph.high[state]):
                value = worths[choice, 0] - margin * min(failed[doubt.group[choice]], 1)
                if value > top:
                    plan[cell], top = choice, value
        for cell in range(
            graph.base[layer] + graph.first[layer], graph.base[layer] + graph.last[layer]
        ):
            if plan[cell] != NO_CHOICE:
                taken = plan[cell]
                failed[doubt.group[taken]] += unrewarded[cell]
                for i in range(graph.first_transition[taken], graph.first_transition[taken + 1]):
                    ending = graph.ending[graph.ending_kind[i], graph.period[layer]]
                    flow = graph.probability[i] * (1 - ending)
                    following = graph.base[layer + 1] + graph.target[i]
                    mass[following] += mass[cell] * flow
                    unrewarded[following] += unrewarded[cell] * flow * (objective.reward[i] == 0)
    return plan
