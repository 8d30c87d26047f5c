"""The intervals of a policy's return and of its gain over the log, and its warning."""

from functools import partial
from math import hypot

import numpy as np

from langrdp.model.plan_record import Claim
from langrdp.model.policies.controller import Controller
from langrdp.model.rdp import RDP
from langrdp.planning.audit.arrows import redirections
from langrdp.planning.audit.auditor import Audit
from langrdp.planning.audit.sources import auditor_of
from langrdp.planning.estimates.assessment import Assessment
from langrdp.planning.estimates.baseline import baseline_of
from langrdp.planning.estimates.bias import maximisation_bias
from langrdp.planning.estimates.listed import STANDARD_ERRORS
from langrdp.planning.estimates.rivals import values_in_redirections, values_in_rivals
from langrdp.planning.estimates.warnings import Doubts, warning_of
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.regularised import Regularised
from langrdp.planning.plans.table import PlanTable


def claim_of(rdp: RDP, assessment: Assessment, chosen_like: Controller | None = None) -> Claim:
    """A policy that was made from another has that one's maximisation bias."""
    policy, horizon, own, *_, audit = assessment
    claim = partial(Claim, value=own.value, thin_share=own.thin_share)
    if not isinstance(audit, Audit):
        warning, interval = warning_of(rdp, horizon, own, None), (own.low, own.high)
        return claim(value_interval=interval, gain_interval=None, warning=warning, rival_values={})
    auditor, baseline = auditor_of(rdp), baseline_of(rdp, horizon)
    rivals = values_in_rivals(rdp, policy, horizon, own.value)
    others = values_in_redirections(rdp, policy, horizon, own.value, redirections(auditor, audit))
    others = sorted([*rivals, *others], key=lambda each: each.value)

    # A linear fit finds only part of what the model misses, so a clear correction counts twice.
    correction = audit.correction + audit.clear_correction
    unknown = 0.0
    if auditor.misfit is not None:
        correction, unknown = 0.0, 2 * auditor.misfit * audit.error
    sampling = auditor.margin(audit.influence)
    margin = max(hypot(own.margin, STANDARD_ERRORS * audit.error), sampling)
    worst_case = max(own.value - baseline.worst, float(np.ptp(rdp.alphabet.rewards)))
    unseen = own.at_once * min(own.unseen, own.surprises * worst_case)
    unseen = min(unseen + own.dead_ends, own.unseen)
    bias = _bias(rdp, chosen_like or policy, horizon)
    below = (
        margin + max(unseen, audit.rare[0]) + max(-correction, 0) + unknown + audit.adrift + bias
    )
    above = (
        margin + max(own.unseen_above, audit.rare[1]) + max(correction, 0) + unknown + audit.adrift
    )

    # A rival's value is about as noisy as the model's.
    below = max([below, *(own.value - each.value + own.margin for each in others)])
    above = max([above, *(each.value - own.value + own.margin for each in others)])
    low, high = own.within(own.value - below, own.value + above)

    # The log's luck moves both returns alike, so the gain's error is not the sum of theirs.
    paired = auditor.margin(audit.influence - baseline.influence)
    change = (paired**2 + max(margin**2 - sampling**2, 0)) ** 0.5 - margin
    gain, luck = own.value - baseline.value, auditor.margin(baseline.influence)
    gains = (
        max(gain - below - change, low - baseline.value - luck),
        min(gain + above + change, high - baseline.value + luck),
    )
    history = max(-correction, 0) + audit.rare[0] + audit.adrift + margin - own.margin
    doubts = Doubts(low, gain, baseline.deviation, others, bias, history, unknown)
    warning = warning_of(rdp, horizon, own._replace(unseen=unseen), doubts)
    values = {each.name: each.value for each in rivals}
    return claim(
        value_interval=(low, high), gain_interval=gains, warning=warning, rival_values=values
    )


def _bias(rdp: RDP, policy: Controller, horizon: Horizon) -> float:
    """The maximisation bias, which only a plan that was made from the same log has."""
    share = 1.0
    if isinstance(policy, Regularised):
        share, policy = policy.boldness, policy.greedy
    if not isinstance(policy, PlanTable) or policy.horizon != horizon.steps:
        return 0.0
    if policy.rdp.totals != rdp.totals:
        return 0.0
    return share * maximisation_bias(policy.mdp, policy.graph, policy.by_cell)
