"""A policy's value in a model, estimated from rollouts."""

import numpy as np

from langrdp.model.dynamics.relevance import actions_matter_later
from langrdp.model.rdp import RDP
from langrdp.planning.estimates.listed import FEW_SAMPLES, STANDARD_ERRORS, ValueEstimate
from langrdp.planning.horizon import Horizon
from langrdp.planning.returns import UNSEEN
from langrdp.solving.simulation import Rollouts, returns


def simulated_estimate(rdp: RDP, played: Rollouts, horizon: Horizon) -> tuple[ValueEstimate, float]:
    """The estimate, and the share of the steps that the log does not cover.

    The steps of an episode share their parameters, so their errors are taken to add in full.
    """
    spans = np.array(rdp.alphabet.reward_bins or rdp.alphabet.rewards)
    least, most, n = float(spans.min()), float(spans.max()), len(played.first)
    times, discount = np.arange(len(played.reward)), horizon.discount
    weight = (times[:, None] < played.lengths) * discount ** times[:, None]
    whole = horizon.weight(horizon.known_to(rdp))
    missed = played.stuck * (whole - weight.sum(axis=0))
    first_missed = played.stuck * discount**played.lengths
    worst_rest = np.minimum(least * first_missed, least * missed)  # of an episode that is stuck
    best_rest = np.maximum(most * first_missed, most * missed)
    earned = returns(played, discount) + worst_rest
    value = float(earned.mean())
    error = 0.0
    below = 0.0
    above = float((best_rest - worst_rest).mean())
    if not rdp.is_exact:
        samples = np.maximum(played.samples, 0.5)
        # An outcome that the log missed may spoil this step's reward, and half of the later ones.
        spoiled = (
            weight + actions_matter_later(rdp) * (weight.sum(axis=0) - weight.cumsum(axis=0)) / 2
        )
        reach = spoiled * (weight > 0) * UNSEEN / (samples + UNSEEN) / n
        mean = (weight * played.reward).sum() / (weight.sum() or 1)
        below, above = reach.sum() * (mean - least), above + reach.sum() * (most - mean)
        error = float((weight / np.sqrt(samples)).mean(axis=1) @ played.reward.std(axis=1))
    margin = STANDARD_ERRORS * float(np.hypot(earned.std(ddof=1) / n**0.5, error))
    possible = min(least, least * whole, value), max(most, most * whole, value)
    thin, stuck = (weight * (played.samples < FEW_SAMPLES)).sum(), first_missed.sum()
    thin_share = float((thin + stuck) / (weight.sum() + stuck or 1))
    allowances = margin, float(below), float(above), possible
    estimate = ValueEstimate(value, thin_share, float(stuck / n), np.empty(0), None, *allowances)
    return estimate, float(missed.sum() / (weight.sum() + missed.sum() or 1))
