"""Which plan to follow: the one on the path whose gain over the log has the best audited low end."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple, cast

from langrdp.model.rdp import RDP
from langrdp.planning.audit.auditor import Audit
from langrdp.planning.audit.sources import auditor_of
from langrdp.planning.estimates.assessment import Assessment, assess
from langrdp.planning.estimates.listed import STANDARD_ERRORS
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.path import Path
from langrdp.planning.plans.plan import Plan
from langrdp.planning.plans.regularised import Clone, Likeliest
from langrdp.planning.plans.table import PlanTable

CAUTION = float(os.environ.get("CAUTION", 1.5))  # standard errors, taken off a gain
PATIENCE = 2  # plans in a row that may be worse than the best so far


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
        """The correction is noisy, so it counts only against the plan."""
        correction, error = self.audit.beside(other.audit)
        unseen = max(self.audit.rare[0] - other.audit.rare[0], 0)
        return self.value - other.value + min(correction, 0) - CAUTION * error - unseen


def audited_plans(rdp: RDP, greedy: Plan, horizon: Horizon) -> list[Audited]:
    """Those that were tried, with the one to follow first."""
    bold, logging = Audited.of(rdp, greedy, horizon), auditor_of(rdp).logging
    if logging.is_random and -bold.audit.correction <= STANDARD_ERRORS * bold.audit.error:
        return [bold]  # random play knows nothing, so only a refutation speaks for it
    usual = Audited.of(rdp, Clone(rdp, logging), horizon)
    if logging.is_random:
        is_worse = bold.value + bold.audit.correction < usual.value + usual.audit.correction
        return [usual, bold] if is_worse else [bold, usual]

    # A competent policy is taken to do no worse without its slips, unless the model says otherwise.
    likeliest = Audited.of(rdp, Likeliest(rdp, logging), horizon)
    gain, noise = likeliest.value - usual.value, likeliest.assessment.estimate.margin
    references = [(usual, 0.0)]
    if gain + max(likeliest.audit.clear_correction, 0) >= -noise * CAUTION / STANDARD_ERRORS:
        references.append((likeliest, max(gain, 0.0)))

    def low_end(plan: Audited) -> float:
        return max(lead + plan.least_gain(reference) for reference, lead in references)

    tried, idle = [(lead, plan) for plan, lead in references], 0
    for plan in _path(rdp, greedy):
        found = Audited.of(rdp, plan, horizon)
        is_worse = (
            low_end(found)
            < max(low for low, _ in tried) - found.audit.beside(tried[-1][1].audit)[1]
        )
        tried.append((low_end(found), found))
        if (idle := (idle + 1) * is_worse) == PATIENCE:
            break
    tried.append((low_end(bold), bold))
    if os.environ.get("SHOW"):
        for low, it in tried:
            print(
                type(it.assessment.policy).__name__[:3],
                f"v {it.value:.2f} c {it.audit.correction:.2f} e {it.audit.error:.2f} rare {it.audit.rare[0]:.2f} low {low:.2f}",
                it.audit.beside(likeliest.audit),
            )
    slack = 1e-9 * abs(bold.value)  # of plans that are as good, the later is the simpler
    best = max(low for low, _ in tried)
    chosen = next(plan for low, plan in reversed(tried) if low >= best - slack)
    return [chosen, *(plan for _, plan in tried if plan is not chosen)]


def _path(rdp: RDP, greedy: Plan) -> Iterator[Plan]:
    if isinstance(greedy, PlanTable):
        auditor = auditor_of(rdp)
        if (path := Path(greedy, auditor.logging, auditor.moves)).is_affordable:
            yield from path
