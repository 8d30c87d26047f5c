"""Off-policy evaluation: what anyone's policy earns, as far as a model's log can tell."""

from __future__ import annotations

from dataclasses import dataclass

from langrdp.core.errors import warn
from langrdp.episodes.log import Log
from langrdp.model.plan_record import Claim
from langrdp.model.policies.adapters import AnyPolicy, controller_of
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.audit.sources import auditor_of, with_log
from langrdp.planning.audit.weighted import Weighted, doubly_robust
from langrdp.planning.estimates.assessment import assess
from langrdp.planning.estimates.interval import claim_of
from langrdp.planning.horizon import Horizon
from langrdp.planning.policy import Policy

MOST_UNCOVERED = 0.01  # of a policy's steps


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Claim):
    """A policy's estimated return, and how far the model's log bears it out.

    Attributes:
        value: The expected return in the model.
        value_interval: `(low, high)` for the true return.
        gain_interval: `(low, high)` for the true return less the logging policy's. None if the
            model is exact.
        thin_share: The share of its steps that the log took fewer than five times.
        warning: Why not to trust the value and what would help, or None.
        rival_values: The return in each model that the log cannot rule out, by name.
        uncovered_share: The share of its steps that come with or after an action that the log
            never took there.
        horizon: The number of steps that the return is summed over, or `math.inf`.
        discount: The factor on each later step's reward.
        is_simulated: Whether the value is a mean over simulated episodes, and not exact.
        weighted: The doubly robust estimate, with its `value`, `interval` and
            `effective_episodes`. None without the log.
    """

    uncovered_share: float
    horizon: float
    discount: float
    is_simulated: bool
    weighted: Weighted | None

    def __repr__(self) -> str:
        low, high = self.value_interval
        horizon = Horizon(self.horizon, self.discount)
        return f"<Evaluation: return {self.value:.4g} ({low:.4g} to {high:.4g}) {horizon}>"


def evaluate(
    rdp: RDP,
    policy: AnyPolicy,
    horizon: float | None = None,
    discount: float | None = None,
    *,
    log: Log | None = None,
) -> Evaluation:
    """Estimate any policy's expected return from a model, without running it in the real system.

    The value is exact in the model if the policy's choices can be listed, and else simulated.
    Its interval is audited against the histories in the log.

    Args:
        rdp: The model.
        policy: A `Policy` of any model; a chooser; a function from the latest observation to an
            action or to `{action: probability}`; or an agent with `reset`, `act` and `observe`.
            An agent of your own is listed only if it has a `state_key()`.
        horizon: The number of steps, or `math.inf`. By default a `Policy`'s own, or the log's.
        discount: The factor on each later step's reward. By default a `Policy`'s own, or 1. With
            no horizon it must be below 1.
        log: For a saved model, the episodes that it was learned from. They narrow its intervals.

    Returns:
        The `value`, its `value_interval` and `gain_interval`, a `weighted` estimate beside the
        model's, and how much of the policy the log covers. Its `warning`, if any, is also issued
        as a `LangRDPWarning`.
    """
    check_model("rdp", rdp)
    if horizon is None and isinstance(policy, Policy):
        horizon = policy.horizon
    if discount is None:
        discount = policy.discount if isinstance(policy, Policy) else 1.0
    controller, span = controller_of(policy), Horizon.of(rdp, horizon, discount)
    is_own = isinstance(policy, Policy) and _are_one(policy.rdp, rdp) and log is None
    assessment = assess(rdp := with_log(rdp, log), controller, span)
    is_known = is_own and span == (policy.horizon, policy.discount)
    claim: Claim = policy if is_known else claim_of(rdp, assessment)
    if warning := _warning(rdp, assessment.uncovered) or claim.warning:
        warn(warning)
    weighted, possible = None, assessment.estimate.possible
    if rdp.log is not None and assessment.audit:
        weighted = doubly_robust(auditor_of(rdp), assessment.audit, controller, claim, possible)
    figures = assessment.uncovered, span.steps, span.discount, assessment.is_simulated, weighted
    return Evaluation(*figures, **claim.as_fields(warning=warning))


def _are_one(rdp: RDP, other: RDP) -> bool:
    """Whether they are the same model, even if its file was loaded twice."""
    if rdp.record and other.record and rdp.totals == other.totals:
        return rdp.record.claim.as_fields() == other.record.claim.as_fields()
    return rdp is other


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
