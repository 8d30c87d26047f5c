"""Off-policy evaluation: what anyone's policy earns, as far as a model's log can tell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError, warn
from langrdp.model.compiled import LabelledMDP
from langrdp.model.policies.adapters import AnyPolicy, controller_of
from langrdp.model.policies.controller import Controller
from langrdp.model.policies.following import follow, simulate
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.appraisal import Appraisal, appraise
from langrdp.planning.horizon import Horizon
from langrdp.planning.lookahead import Lookahead
from langrdp.planning.policy import Plan, PlanController, PlanTable, Policy
from langrdp.planning.returns import earning
from langrdp.planning.simulated import appraise_rollouts
from langrdp.planning.trust import trust
from langrdp.solving.backup import Doubt, solve
from langrdp.solving.simulation import simulation_size
from langrdp.solving.unrolling import Unrolled

MOST_UNCOVERED = 0.01  # of a policy's steps


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What a model says that a policy earns, and how far its log bears that out."""

    value: float
    value_interval: tuple[float, float]
    thin_share: float  # of its steps, those that the log took only a few times
    uncovered_share: float  # those from an action that the log never took there, to the horizon
    warning: str | None
    horizon: float
    discount: float
    is_simulated: bool
    rival_values: dict[str, float]  # by the names of `rdp.rivals`

    def __repr__(self) -> str:
        low, high = self.value_interval
        horizon = Horizon(self.horizon, self.discount)
        return f"<Evaluation: return {self.value:.4g} ({low:.4g} to {high:.4g}) {horizon}>"


def evaluate(
    rdp: RDP, policy: AnyPolicy, horizon: float | None = None, discount: float = 1.0
) -> Evaluation:
    """The return of any policy, over `horizon` steps, or a `Policy`'s own, or the log's."""
    check_model("rdp", rdp)
    if horizon is None and isinstance(policy, Policy):
        horizon = policy.horizon
    controller, span = controller_of(policy), Horizon.of(rdp, horizon, discount)
    appraisal, uncovered = appraised(rdp, controller, span)
    interval, doubt, rivals = trust(rdp, controller, span, appraisal)
    if warning := _warning(rdp, uncovered) or doubt:
        warn(warning)
    share, is_simulated = appraisal.thin_share, not len(appraisal.traffic)
    return Evaluation(
        appraisal.value, interval, share, uncovered, warning, *span, is_simulated, rivals
    )


def appraised(rdp: RDP, policy: Controller, horizon: Horizon) -> tuple[Appraisal, float]:
    """Of any policy, a model's own plan included; and the share of steps that the log lacks."""
    plan = policy.plan if isinstance(policy, PlanController) and policy.rdp is rdp else None
    try:
        mdp, graph, choices = _listed(rdp, policy, plan, horizon)
    except LimitError:
        if isinstance(plan, Lookahead):
            return appraise_rollouts(rdp, plan.played(horizon), horizon)
        size = simulation_size(horizon.known_to(rdp), horizon.discount)
        return appraise_rollouts(rdp, simulate(rdp, policy, *size)[1], horizon)
    appraisal = appraise(mdp, graph, choices)
    is_covered = not appraisal.stuck and not mdp.is_exact
    return appraisal, 0.0 if is_covered else _uncovered_share(mdp, graph, choices)


def _listed(
    rdp: RDP, policy: Controller, plan: Plan | None, horizon: Horizon
) -> tuple[LabelledMDP, Unrolled, Ints]:
    if isinstance(plan, Lookahead):
        raise LimitError("A plan that looks ahead has no states listed.")
    if isinstance(plan, PlanTable) and horizon.steps == plan.horizon:
        return plan.mdp, plan.graph._replace(discount=horizon.discount), plan.choices
    mdp, cells = follow(rdp, policy, *horizon)
    return mdp, cells.graph, cells.plan


def _uncovered_share(mdp: LabelledMDP, graph: Unrolled, choices: Ints) -> float:
    steps = earning(mdp, graph, np.where(mdp.choice > 0, -1.0, 0.0))
    uncovered = steps._replace(reward=0 * steps.reward)
    part, whole = (solve(graph, o, Doubt.none(mdp), choices).value for o in (uncovered, steps))
    return abs(part / whole) if whole else 0.0


def _warning(rdp: RDP, uncovered: float) -> str | None:
    if rdp.is_exact and uncovered:
        return (
            "The policy takes an action where the model does not offer it, and its value counts "
            f"the worst from there, for {uncovered:.2%} of its steps."
        )
    if uncovered > MOST_UNCOVERED:
        return (
            f"The log does not cover this policy: {uncovered:.0%} of its steps come with or after "
            "an action that the log never took there. Its value counts the worst for those, and "
            "its interval anything. Log some episodes of the policy itself."
        )
    return None
