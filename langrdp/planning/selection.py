"""Which plan to follow: the one whose gain over the log has the best audited low end."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, cast

from langrdp.model.plan_record import Claim
from langrdp.model.rdp import RDP
from langrdp.planning.audit.auditor import Audit
from langrdp.planning.audit.sources import auditor_of
from langrdp.planning.estimates.assessment import Assessment, assess
from langrdp.planning.estimates.baseline import baseline_of
from langrdp.planning.estimates.interval import claim_of
from langrdp.planning.estimates.listed import STANDARD_ERRORS
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.path import Path
from langrdp.planning.plans.plan import Plan
from langrdp.planning.plans.regularised import Clone, Likeliest
from langrdp.planning.plans.table import PlanTable

CAUTION = 1.5  # standard errors, taken off a gain
PATIENCE = 2  # plans in a row that may be clearly worse than the best so far


class Audited(NamedTuple):
    assessment: Assessment
    audit: Audit

    @classmethod
    def of(cls, rdp: RDP, plan: Plan, horizon: Horizon) -> Audited:
        assessment = assess(rdp, plan, horizon)
        return cls(assessment, cast(Audit, assessment.audit))

    @property
    def value(self) -> float:
        return self.assessment.estimate.value

    def least_gain(self, other: Audited) -> float:
        """The correction is noisy, so it counts only against the plan.

        The gain must also outweigh what the plan's long runs of departures could lose.
        """
        correction, error = self.audit.beside(other.audit)
        unseen = max(self.audit.rare[0] - other.audit.rare[0], 0)
        gain, adrift = self.value - other.value, self.audit.adrift - other.audit.adrift
        least = gain + min(correction, 0) - CAUTION * error - unseen
        return min(least, gain - adrift) if adrift > gain else least


def chosen(rdp: RDP, ranked: list[Audited]) -> tuple[Plan, Claim]:
    """The best plan whose interval shows a gain over the log.

    If there is none, a gain is only likely, and is not worth long departures that could undo it.
    """
    baseline = baseline_of(rdp, ranked[0].assessment.horizon).value
    for plan in ranked if len(ranked) > 1 else ():
        audit = plan.audit
        doubt = audit.adrift + STANDARD_ERRORS * audit.error
        if plan.value + audit.clear_correction - doubt > baseline:
            claim = claim_of(rdp, plan.assessment)
            if claim.gain_interval and claim.gain_interval[0] > 0:
                return cast(Plan, plan.assessment.policy), claim

    def is_prudent(plan: Audited) -> bool:
        gain = plan.value + min(plan.audit.correction, 0) - baseline
        return plan.audit.adrift <= max(gain, plan.audit.error)

    best = next(filter(is_prudent, ranked), ranked[0]).assessment
    return cast(Plan, best.policy), claim_of(rdp, best)


def ranked_plans(rdp: RDP, greedy: Plan, horizon: Horizon) -> list[Audited]:
    """Those that were tried, the best first."""
    bold, logging = Audited.of(rdp, greedy, horizon), auditor_of(rdp).logging
    if logging.is_random and bold.audit.clear_correction >= 0:
        return [bold]  # random play knows nothing, so only a refutation speaks for it
    clone = Audited.of(rdp, Clone(rdp, logging), horizon)
    if logging.is_random:
        return sorted([bold, clone], key=lambda plan: -plan.value - plan.audit.correction)

    references = _references(clone, Audited.of(rdp, Likeliest(rdp, logging), horizon))

    def low_end(plan: Audited) -> float:
        return max(lead + plan.least_gain(reference) for lead, reference in references)

    tried, idle = references[:], 0
    for step in _path(rdp, greedy):
        low = low_end(plan := Audited.of(rdp, step, horizon))
        noise = plan.audit.beside(tried[-1][1].audit)[1]
        idle = idle + 1 if low < max(other for other, _ in tried) - noise else 0
        tried.append((low, plan))
        if idle == PATIENCE:
            break
    # Of plans that are as good, the simplest is first, and one that draws at random is last.
    simple = low_end(bold) + 1e-9 * abs(bold.value - clone.value), bold
    ranked = sorted([simple, *tried[1:], tried[0]], key=lambda each: -each[0])
    return [plan for _, plan in ranked]


def _references(clone: Audited, likeliest: Audited) -> list[tuple[float, Audited]]:
    """The plans that need no proof, each with its lead over the clone.

    A competent policy is taken to do no worse without its slips, unless the model says otherwise.
    """
    gain = likeliest.value - clone.value
    error = likeliest.assessment.estimate.margin / STANDARD_ERRORS
    if gain + max(likeliest.audit.clear_correction, 0) < -CAUTION * error:
        return [(0.0, clone)]
    return [(0.0, clone), (max(gain, 0.0), likeliest)]


def _path(rdp: RDP, greedy: Plan) -> Iterable[Plan]:
    if not isinstance(greedy, PlanTable):
        return ()
    path = Path(greedy, auditor_of(rdp).logging, auditor_of(rdp).moves)
    return path if path.is_affordable else ()
