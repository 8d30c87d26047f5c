"""`plan`, which may be given a property to keep."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Real

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError, fraction, unwarned, warn
from langrdp.core.files import PathLike
from langrdp.episodes.log import Log
from langrdp.languages import Language
from langrdp.languages.steps.columns import columns_tested
from langrdp.model.plan_record import Claim
from langrdp.model.policies.controller import Controller
from langrdp.model.rdp import RDP, check_model
from langrdp.planning import planner
from langrdp.planning.audit.sources import with_log
from langrdp.planning.estimates.assessment import assess
from langrdp.planning.estimates.interval import claim_of
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.policy import Policy
from langrdp.safety.frontier import ROUNDING, Frontier
from langrdp.safety.policy import SafePolicy, Safety
from langrdp.verification.bounds import ConfidenceSets
from langrdp.verification.checker import verify
from langrdp.verification.monitoring import Monitored, monitor
from langrdp.verification.problem import Property, checked_language
from langrdp.verification.verdicts import Verdict
from langrdp.verification.wording import chance

MOST_TRIES, OVERSHOOT = 4, 1.2
NEAR_SAFEST = 1e-3  # the share of its bound that the safest policy may give up for return


def plan(
    rdp: RDP,
    horizon: float | None = None,
    discount: float = 1.0,
    subject_to: Property | None = None,
    at_least: float = 0.95,
    *,
    confidence: float = 0.95,
    definitions: PathLike = "",
    log: Log | None = None,
) -> Policy:
    """Find the policy that the log best bears out as a gain over the logging policy.

    Args:
        rdp: The model to plan on.
        horizon: The number of steps, or `math.inf`; by default the log's.
        discount: The factor on each later step's reward. With no horizon it must be below 1.
        subject_to: A property to satisfy, in any form that `verify` takes. It needs a horizon.
        at_least: The least that `verify`'s lower bound on the property's probability may be. If
            no policy reaches it, the safest one is returned, with a warning.
        confidence: The confidence of that lower bound.
        definitions: DSL text or a file of it, with names that `subject_to` may use.
        log: For a saved model, the episodes that it was learned from. They narrow its intervals
            for any but the default plan.

    Returns:
        A `Policy`, with its estimated `value`, its `value_interval` and its `gain_interval` over
        the logging policy. With `subject_to`, its `safety` says whether the bound was reached, and
        at what cost in return.
    """
    check_model("rdp", rdp)
    rdp = with_log(rdp, log)
    if subject_to is None:
        return planner.plan(rdp, horizon, discount)
    if isinstance(at_least, bool) or not isinstance(at_least, Real) or not 0 <= at_least <= 1:
        raise ArgumentError(f"at_least={at_least!r} must be a probability, such as 0.95.")
    span, confidence = Horizon.of(rdp, horizon, discount), fraction("confidence", confidence)
    if span.steps == math.inf:
        raise ArgumentError("A plan that is subject to a property needs a horizon. Give one.")
    with unwarned():
        free = planner.plan(rdp, span.steps, discount)
    # Any warning about the property is given here, once.
    verdict = verify(rdp, subject_to, policy=free, confidence=confidence, definitions=definitions)
    with unwarned():
        language = checked_language(rdp, subject_to, definitions)
        policy = _Constrained(free, verdict, language, float(at_least)).best()
    if policy.warning:
        warn(policy.warning)
    return policy


class _Constrained:
    def __init__(self, free: Policy, verdict: Verdict, language: Language, at_least: float) -> None:
        self._free, self._free_verdict, self._language = free, verdict, language
        self._rdp, self._horizon = free.rdp, Horizon(free.horizon, free.discount)
        self._at_least, self._confidence = at_least, verdict.confidence
        self._mdp = self._rdp.compile(columns_tested(language.term, self._rdp.alphabet))
        self._dfa = language.coded(self._mdp.alphabet)

    def best(self) -> SafePolicy:
        if self._is_met(self._free_verdict):
            return self._policy(self._free.controller, self._free_verdict)
        # Rewards still count once the property is settled.
        unsettled = np.zeros_like(self._dfa.safe)
        dfa = replace(self._dfa, doomed=unsettled, safe=unsettled)
        cells = monitor(self._rdp, self._mdp, dfa, self._horizon.steps, None)
        frontier = Frontier(cells, self._horizon.discount, self._confidence, self._bound)
        if isinstance(self._free.controller, PlanTable):
            frontier.add(self._free_plan(cells))
        most = frontier.safest.bound
        if most < self._at_least - ROUNDING:
            policy = frontier.best(most * (1 - NEAR_SAFEST)).policy
            return self._policy(policy, self._verdict(policy))
        # The search goes by the model's own bound. Where a rival's is lower, it aims higher.
        target, tried = self._at_least, []
        for left in reversed(range(MOST_TRIES)):
            policy, _, own = frontier.best(target if left else most)
            tried.append((policy, verdict := self._verdict(policy)))
            if self._is_met(verdict) or own >= most:
                break
            target = min(own + OVERSHOOT * (self._at_least - verdict.bounds[0]), most)
        return self._policy(*max(tried, key=lambda each: each[1].bounds[0]))

    def _bound(self, policy: Controller) -> float:
        monitored = monitor(self._rdp, self._mdp, self._dfa, self._horizon.steps, policy)
        return ConfidenceSets(monitored, self._confidence).bounds(maximise=False)[0]

    def _verdict(self, policy: Controller) -> Verdict:
        steps, confidence = self._horizon.steps, self._confidence
        return verify(
            self._rdp, self._language, policy=policy, horizon=steps, confidence=confidence
        )

    def _is_met(self, verdict: Verdict) -> bool:
        return verdict.bounds[0] >= self._at_least - ROUNDING

    def _free_plan(self, monitored: Monitored) -> Ints:
        cells, mdp = monitored.product, self._mdp
        choices = np.zeros(len(cells.state), np.int32)
        for time in range(int(cells.time[-1]) + 1):
            states = cells.state[now := cells.at(time)]
            actions = self._free.plan.action_codes(mdp.abstraction.model_states(states), time)
            choices[now] = mdp.choices_of(states, actions)
        return np.where(cells.graph.choiceless, -1, choices).astype(np.int32)

    def _policy(self, controller: Controller, verdict: Verdict) -> SafePolicy:
        rdp, free = self._rdp, self._free
        claim: Claim = free
        if controller is not free.controller:
            claim = claim_of(rdp, assess(rdp, controller, self._horizon), free.controller)
        safety = Safety(
            self._at_least,
            self._is_met(verdict),
            verdict.min_probability,
            verdict.bounds[0],
            None if rdp.is_exact else self._confidence,
            free.value,
            self._free_verdict.min_probability,
            max(free.value - claim.value, 0.0),
        )
        figures = claim.as_fields(warning=claim.warning if safety.is_met else _shortfall(safety))
        return SafePolicy(rdp, controller, free.horizon, free.discount, safety=safety, **figures)


def _shortfall(safety: Safety) -> str:
    head = f"No policy can be vouched for with probability {safety.at_least:g}. This is the safest"
    if safety.confidence is None:
        return f"{head}, with {chance(safety.probability)}. Ask for no more than that."
    cure = "Ask for less."
    if safety.probability > safety.at_least:
        cure = "Log more episodes, above all of this policy, or ask for less."
    return (
        f"{head}: the model gives it {chance(safety.probability)}, and the log shows at least "
        f"{chance(safety.lower_bound)}. {cure}"
    )
