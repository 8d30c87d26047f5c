"""Prefer a plan that is good in every model which the log cannot rule out."""

from dataclasses import replace

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.model.parts import Rival
from langrdp.model.rdp import RDP
from langrdp.planning.abroad import PlanAbroad
from langrdp.planning.appraisal import appraise
from langrdp.planning.horizon import Horizon
from langrdp.planning.pessimism import choose
from langrdp.planning.policy import PlanController, PlanTable
from langrdp.planning.returns import earning
from langrdp.planning.rivals import course_in, opinions
from langrdp.solving.backup import Doubt, solve

ROUNDS = 3


def compromise(rdp: RDP, plan: PlanTable, horizon: Horizon) -> PlanTable:
    """The plan itself, unless a rival values it below the model's own interval.

    Then each round charges every choice what the least convinced rival finds it overrated by, and
    plans again. A new plan is taken if the worst of its values is higher, and their sum too.
    """
    if not rdp.rivals:
        return plan
    mdp, graph, low = plan.mdp, plan.graph, appraise(plan.mdp, plan.graph, plan.choices).low
    best, top, charges = plan, (-np.inf, -np.inf), np.zeros(mdp.n_choices)
    for round_ in range(ROUNDS + 1):
        own = solve(graph, earning(mdp, graph, mdp.reward), Doubt.none(mdp), plan.choices)
        found = opinions(rdp, PlanController(rdp, plan), horizon, own.value)
        values = [own.value, *(opinion.value for opinion in found)]
        if min(values) > top[0] and sum(values) > top[1]:
            best, top = plan, (min(values), sum(values))
        if round_ == ROUNDS or not found or found[0].value >= min(low, own.value):
            break
        charges = np.maximum(charges, _overrated(rdp, plan, own.values, found[0].rival, horizon))
        charged = replace(mdp, reward=mdp.reward - charges[mdp.choice])
        plan = replace(plan, choices=choose(charged, graph))
    return best


def _overrated(rdp: RDP, plan: PlanTable, values: Floats, rival: Rival, horizon: Horizon) -> Floats:
    """By choice: the model's mean Bellman residual, on the episodes of the rival."""
    mdp, actor = plan.mdp, PlanAbroad(rdp, plan, rival)
    base = plan.graph.base[1:]
    residuals, visits = np.zeros((2, mdp.n_choices))
    for time, _, taken, mass, going_on, mind, next_mind in course_in(actor.mdp, actor, horizon):
        if time < 0 or (mdp.layers is not None and time + 1 >= len(base)):
            continue
        here, there = (
            np.clip(base[min(t, len(base) - 1)] + states, 0, len(values) - 1)
            for t, states in enumerate(map(mdp.abstraction.states, (mind, next_mind)), time)
        )
        gains = actor.mdp.reward[taken] + horizon.discount * going_on * values[there]
        choices = np.maximum(plan.choices[here], 0)
        np.add.at(residuals, choices, mass * (values[here] - gains))
        np.add.at(visits, choices, mass)
    residuals[0] = 0
    return np.asarray(residuals / np.maximum(visits, 1e-300))
