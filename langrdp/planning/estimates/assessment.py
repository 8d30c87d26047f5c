"""Any policy's value in a model, and its audit against the log."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.model.compiled import LabelledMDP
from langrdp.model.policies.controller import Controller
from langrdp.model.policies.following import follow
from langrdp.model.rdp import RDP
from langrdp.planning.audit.auditor import Audit
from langrdp.planning.audit.markov import MarkovValues
from langrdp.planning.audit.rollouts import Simulation
from langrdp.planning.audit.sources import auditor_of
from langrdp.planning.estimates.listed import STANDARD_ERRORS, ValueEstimate, listed_estimate
from langrdp.planning.estimates.simulated import simulated_estimate
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.lookahead import Lookahead
from langrdp.planning.plans.regularised import Likeliest
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.returns import return_objective
from langrdp.solving.backup import Uncertainty, solve
from langrdp.solving.unrolling import Unrolled


class Assessment(NamedTuple):
    policy: Controller
    horizon: Horizon
    estimate: ValueEstimate  # in the model alone
    uncovered: float  # the share of its steps that the log lacks
    is_simulated: bool
    audit: Audit | None  # an exact model needs none


def assess(rdp: RDP, policy: Controller, horizon: Horizon) -> Assessment:
    """The value is exact if the policy's choices can be listed, and else simulated."""

    def audited(*, in_full: bool) -> tuple[Simulation, Audit | None]:
        simulation = Simulation.of(rdp, policy, horizon, in_full=in_full)
        return simulation, None if rdp.is_exact else auditor_of(rdp).audit(simulation)

    if isinstance(policy, Likeliest) and policy.rdp.alphabet == rdp.alphabet:
        simulation, audit = audited(in_full=False)
        if audit and isinstance(audit.values, MarkovValues) and not simulation.played.stuck.any():
            return Assessment(policy, horizon, _by_advantage(audit, audit.values), 0.0, True, audit)
    elif listed := _listed(rdp, policy, horizon):
        estimate = listed_estimate(*listed)
        is_covered = not estimate.stuck and not rdp.is_exact
        uncovered = 0.0 if is_covered else _uncovered_share(*listed)
        audit = None if rdp.is_exact else audited(in_full=False)[1]
        return Assessment(policy, horizon, estimate, uncovered, False, audit)
    simulation, audit = audited(in_full=True)
    estimate, uncovered = simulated_estimate(rdp, simulation.played, horizon)
    return Assessment(policy, horizon, estimate, uncovered, True, audit)


def _listed(
    rdp: RDP, policy: Controller, horizon: Horizon
) -> tuple[LabelledMDP, Unrolled, Ints] | None:
    if isinstance(policy, PlanTable) and policy.rdp is rdp and horizon.steps == policy.horizon:
        return policy.mdp, policy.graph._replace(discount=horizon.discount), policy.by_cell
    if not (isinstance(policy, Lookahead) and policy.rdp is rdp):
        with suppress(LimitError):
            mdp, cells = follow(rdp, policy, *horizon)
            return mdp, cells.graph, cells.plan
    return None


def _by_advantage(audit: Audit, values: MarkovValues) -> ValueEstimate:
    """The Markov policy's value plus the simulated advantages over it, which vary far less than
    returns do. This is the performance difference lemma."""
    estimate, played = listed_estimate(values.mdp, values.graph, values.plan), audit.simulation
    times = played.histories.time
    gains = values.of_choices(audit.at.choice, times) - values.of_states(audit.at.state, times)
    by_episode = played.histories.by_episode(played.weights * gains)
    noise = STANDARD_ERRORS * by_episode.std() * len(by_episode) ** 0.5
    mdp = values.mdp
    visits = audit.at.visits(mdp, played.weights)
    visits[0] = 1
    return estimate._replace(
        value=float(np.clip(estimate.value + by_episode.sum(), *estimate.possible)),
        margin=float(np.hypot(estimate.margin, noise)),
        traffic=visits[mdp.choice] * mdp.probability,
    )


def _uncovered_share(mdp: LabelledMDP, graph: Unrolled, choices: Ints) -> float:
    steps = return_objective(mdp, graph, np.where(mdp.choice > 0, -1.0, 0.0))
    uncovered = steps._replace(reward=0 * steps.reward)
    part, whole = (
        solve(graph, o, Uncertainty.none(mdp), choices).value for o in (uncovered, steps)
    )
    return abs(part / whole) if whole else 0.0
