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
from langrdp.planning.estimates.interval import interval_and_warning
from langrdp.planning.estimates.listed import ValueEstimate, listed_estimate
from langrdp.planning.estimates.simulated import simulated_estimate
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.lookahead import Lookahead
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.policy import Policy
from langrdp.planning.returns import return_objective
from langrdp.solving.backup import Uncertainty, solve
from langrdp.solving.simulation import simulation_size
from langrdp.solving.unrolling import Unrolled

MOST_UNCOVERED = 0.01  # of a policy's steps


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A policy's estimated return, and how far the model's log bears it out.

    Attributes:
        value: The expected return in the model.
        value_interval: `(low, high)` for the true return.
        thin_share: The share of its steps that the log took fewer than five times.
        uncovered_share: The share that come with or after an action that the log never took there.
        warning: Why not to trust the value and what would help, or None.
        horizon: The number of steps that the return is summed over, or `math.inf`.
        discount: The factor on each later step's reward.
        is_simulated: Whether the value is a mean over simulated episodes, and not exact.
        rival_values: The return in each model that the log cannot rule out, by name.
    """

    value: float
    value_interval: tuple[float, float]
    thin_share: float
    uncovered_share: float
    warning: str | None
    horizon: float
    discount: float
    is_simulated: bool
    rival_values: dict[str, float]

    def __repr__(self) -> str:
        low, high = self.value_interval
        horizon = Horizon(self.horizon, self.discount)
        return f"<Evaluation: return {self.value:.4g} ({low:.4g} to {high:.4g}) {horizon}>"


def evaluate(
    rdp: RDP, policy: AnyPolicy, horizon: float | None = None, discount: float = 1.0
) -> Evaluation:
    """Estimate any policy's expected return from a model, without running it in the real system.

    The value is exact in the model if the policy's choices can be listed, and else simulated.

    Args:
        rdp: The model.
        policy: A `Policy` of any model; a chooser; a function from the latest observation to an
            action or to `{action: probability}`; or an agent with `reset`, `act` and `observe`.
            An agent of your own is listed only if it has a `state_key()`.
        horizon: The number of steps, or `math.inf`. By default a `Policy`'s own, or the log's.
        discount: The factor on each later step's reward. With no horizon it must be below 1.

    Returns:
        The `value`, its `value_interval`, and how much of the policy the log covers. Its
        `warning`, if any, is also issued as a `LangRDPWarning`.
    """
    check_model("rdp", rdp)
    if horizon is None and isinstance(policy, Policy):
        horizon = policy.horizon
    controller, span = controller_of(policy), Horizon.of(rdp, horizon, discount)
    estimate, uncovered = estimate_value(rdp, controller, span)
    interval, caveat, rivals = interval_and_warning(rdp, controller, span, estimate)
    if warning := _warning(rdp, uncovered) or caveat:
        warn(warning)
    share, is_simulated = estimate.thin_share, not len(estimate.traffic)
    return Evaluation(
        estimate.value, interval, share, uncovered, warning, *span, is_simulated, rivals
    )


def estimate_value(rdp: RDP, policy: Controller, horizon: Horizon) -> tuple[ValueEstimate, float]:
    """A policy's value in this model alone, and the share of its steps that the log lacks."""
    if isinstance(policy, Lookahead) and policy.rdp is rdp:
        return simulated_estimate(rdp, policy.rollouts(horizon), horizon)
    try:
        mdp, graph, choices = _listed(rdp, policy, horizon)
    except LimitError:
        size = simulation_size(horizon.known_to(rdp), horizon.discount)
        return simulated_estimate(rdp, simulate(rdp, policy, *size)[1], horizon)
    estimate = listed_estimate(mdp, graph, choices)
    is_covered = not estimate.stuck and not mdp.is_exact
    return estimate, 0.0 if is_covered else _uncovered_share(mdp, graph, choices)


def _listed(rdp: RDP, policy: Controller, horizon: Horizon) -> tuple[LabelledMDP, Unrolled, Ints]:
    if isinstance(policy, PlanTable) and policy.rdp is rdp and horizon.steps == policy.horizon:
        return policy.mdp, policy.graph._replace(discount=horizon.discount), policy.by_cell
    mdp, cells = follow(rdp, policy, *horizon)
    return mdp, cells.graph, cells.plan


def _uncovered_share(mdp: LabelledMDP, graph: Unrolled, choices: Ints) -> float:
    steps = return_objective(mdp, graph, np.where(mdp.choice > 0, -1.0, 0.0))
    uncovered = steps._replace(reward=0 * steps.reward)
    part, whole = (
        solve(graph, o, Uncertainty.none(mdp), choices).value for o in (uncovered, steps)
    )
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
