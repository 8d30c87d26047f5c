"""The intervals of a policy's return and of its gain over the log, and its warning."""

from functools import partial
from math import hypot, inf

import numpy as np

from langrdp.model.plan_record import Claim
from langrdp.model.policies.controller import Controller
from langrdp.model.rdp import RDP
from langrdp.planning.audit.arrows import redirections
from langrdp.planning.audit.auditor import Audit
from langrdp.planning.audit.sources import auditor_of
from langrdp.planning.estimates.assessment import Assessment
from langrdp.planning.estimates.baseline import Baseline, baseline_of
from langrdp.planning.estimates.bias import maximisation_bias
from langrdp.planning.estimates.listed import STANDARD_ERRORS, ValueEstimate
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

    least, most, unknown = _corrections(audit, auditor.misfit)
    sampling = auditor.margin(audit.influence)
    margin = max(hypot(own.margin, STANDARD_ERRORS * audit.error), sampling)
    unseen, bias = _unseen(rdp, own, baseline), _bias(rdp, chosen_like or policy, horizon)
    below = margin + max(unseen, audit.rare[0], audit.adrift) - least + bias
    above = margin + max(own.unseen_above, audit.rare[1], audit.adrift) + most
    # A rival's value is about as noisy as the model's.
    below = max([below, *(own.value - each.value + own.margin - max(least, 0) for each in others)])
    above = max([above, *(each.value - own.value + own.margin + min(most, 0) for each in others)])
    low, high = own.within(own.value - max(below, 0), own.value + max(above, 0))

    # The log's luck moves both returns alike, so the gain's error is not the sum of theirs.
    paired = auditor.margin(audit.influence - baseline.influence)
    change = (paired**2 + max(margin**2 - sampling**2, 0)) ** 0.5 - margin
    gain, luck = own.value - baseline.value, auditor.margin(baseline.influence)
    lowest, highest = (end - baseline.value for end in own.within(-inf, inf))
    gains = max(gain - below - change, lowest - luck), min(gain + above + change, highest + luck)
    history = max(-least, 0) + max(audit.rare[0], audit.adrift) + margin - own.margin
    doubts = Doubts(low, gain, baseline.deviation, others, bias, history, unknown)
    warning = warning_of(rdp, horizon, own._replace(unseen=unseen), doubts)
    values = {each.name: each.value for each in rivals}
    return claim(
        value_interval=(low, high), gain_interval=gains, warning=warning, rival_values=values
    )


def _corrections(audit: Audit, misfit: float | None) -> tuple[float, float, float]:
    """The least and the most that the log may add to a value, and how much of that is a guess.

    A linear fit finds only part of what the model misses, so the far end has a clear one twice.
    """
    if misfit is not None:
        unknown = 2 * misfit * audit.error
        return -unknown, unknown, unknown
    least, most = sorted([audit.clear_correction, audit.correction + audit.clear_correction])
    return least, most, 0.0


def _unseen(rdp: RDP, own: ValueEstimate, baseline: Baseline) -> float:
    """What outcomes that the log missed may cost, if none leads below its worst episode."""
    worst_case = max(own.value - baseline.worst, float(np.ptp(rdp.alphabet.rewards)))
    unseen = own.at_once * min(own.unseen, own.surprises * worst_case)
    return min(unseen + own.dead_ends, own.unseen)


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
