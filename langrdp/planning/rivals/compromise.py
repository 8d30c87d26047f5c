"""Prefer a plan that is good in every model which the log cannot rule out."""

from dataclasses import replace

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.model.rdp import RDP
from langrdp.planning.estimates.listed import listed_estimate
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.pessimism import pessimistic_choices
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.returns import return_objective
from langrdp.planning.rivals.values import acting_in, values_in_rivals
from langrdp.solving.backup import Uncertainty, solve
from langrdp.solving.flows import flows

ROUNDS = 3


def compromise(rdp: RDP, plan: PlanTable, horizon: Horizon) -> PlanTable:
    """The plan itself, unless a rival values it below the model's own interval.

    Then each round charges every choice its Bellman residual in the rival with the lowest value,
    and plans again. A new plan is taken if the worst of its values is higher, and their sum too.
    """
    if not rdp.rivals:
        return plan
    mdp, graph, low = plan.mdp, plan.graph, listed_estimate(plan.mdp, plan.graph, plan.by_cell).low
    objective = return_objective(mdp, graph, mdp.reward)
    best, top, charges = plan, (-np.inf, -np.inf), np.zeros(mdp.n_choices)
    for round_ in range(ROUNDS + 1):
        own = solve(graph, objective, Uncertainty.none(mdp), plan.by_cell)
        found = values_in_rivals(rdp, plan, horizon, own.value)
        values = [own.value, *(each.value for each in found)]
        if min(values) > top[0] and sum(values) > top[1]:
            best, top = plan, (min(values), sum(values))
        if round_ == ROUNDS or not found or found[0].value >= min(low, own.value):
            break
        rival = next(each for each in rdp.rivals if each.name == found[0].name)
        charges = np.maximum(charges, _residuals(plan, own.values, rival, horizon))
        charged = replace(mdp, reward=mdp.reward - charges[mdp.choice])
        by_cell = pessimistic_choices(charged, graph)
        plan = PlanTable(rdp, mdp, plan.horizon, graph, by_cell, plan.beyond)
    return best


def _residuals(plan: PlanTable, values: Floats, rival: RDP, horizon: Horizon) -> Floats:
    """By choice: the model's mean Bellman residual, on the episodes of the rival."""
    mdp, (host, controller) = plan.mdp, acting_in(rival, plan)
    base = plan.graph.base[1:]
    residuals, visits = np.zeros((2, mdp.n_choices))
    for flow in flows(host, controller, *horizon):
        time, *_, taken, mass, going_on, memory, next_memory = flow
        if time < 0 or (mdp.layers is not None and time + 1 >= len(base)):
            continue
        here, there = (
            np.clip(base[min(t, len(base) - 1)] + states, 0, len(values) - 1)
            for t, states in enumerate(map(mdp.abstraction.states, (memory, next_memory)), time)
        )
        gains = host.reward[taken] + horizon.discount * going_on * values[there]
        choices = np.maximum(plan.by_cell[here], 0)
        np.add.at(residuals, choices, mass * (values[here] - gains))
        np.add.at(visits, choices, mass)
    residuals[0] = 0
    return np.asarray(residuals / np.maximum(visits, 1e-300))
