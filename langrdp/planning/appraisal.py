"""What a plan earns in the model, and how far the log bears that out."""

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.compiled import LabelledMDP
from langrdp.planning.pessimism import earning
from langrdp.solving.backup import Doubt, solve
from langrdp.solving.mdp import INITIAL
from langrdp.solving.occupancy import Occupancy, occupancy
from langrdp.solving.unrolling import Unrolled

UNSEEN = 0.5  # outcomes that each choice may have and the log missed, for the interval's ends
STANDARD_ERRORS = 2.5  # more than 2, since the plan was picked for looking best
FEW_SAMPLES = 5


class Appraisal(NamedTuple):
    value: float
    low: float
    high: float
    thin_share: float
    stuck: float  # the probability of coming to a state that the log never left
    traffic: Floats


def appraise(mdp: LabelledMDP, graph: Unrolled, plan: Ints) -> Appraisal:
    nominal = Doubt.none(mdp)
    wary = nominal._replace(unseen=UNSEEN * (mdp.choice_state != INITIAL))
    estimate = solve(graph, earning(mdp), nominal, plan)
    flow = occupancy(graph, plan, estimate.values)
    margin = STANDARD_ERRORS * float(np.sqrt(_variance(mdp, flow)))
    steps = flow.taken * (mdp.source != INITIAL)
    thin = steps @ (mdp.samples < FEW_SAMPLES)
    return Appraisal(
        estimate.value,
        solve(graph, earning(mdp), wary, plan).value - margin,
        -solve(graph, earning(mdp, sign=-1), wary, plan).value + margin,
        float((thin + flow.stuck) / (steps.sum() + flow.stuck)),
        flow.stuck,
        flow.taken,
    )


def _variance(mdp: LabelledMDP, flow: Occupancy) -> float:
    """The sampling variance of the value, by the delta method."""
    transition, parameter, distribution, share, samples = mdp.parameters
    by_log = flow.by_probability * mdp.probability + flow.taken * mdp.reward
    slope = np.bincount(parameter, by_log[transition], len(share)) / share
    centred = slope - np.bincount(distribution, share * slope)[distribution]
    outcomes = share / samples @ centred**2

    rates, sharing = np.unique(mdp.endings.rate.ravel(), return_inverse=True)
    at_risk = np.maximum(np.bincount(sharing, mdp.endings.at_risk.ravel()), 1)
    endings = (rates * (1 - rates) / at_risk) @ np.bincount(sharing, flow.by_going_on.ravel()) ** 2

    alphabet, spread = mdp.alphabet, np.zeros(mdp.alphabet.end_event)
    if alphabet.reward_bins:  # as if rewards were uniform within a bin
        spread[: alphabet.first_event] = np.ptp(alphabet.reward_bins, axis=1)[alphabet.step_reward]
    rewards = (spread[mdp.event] ** 2 / 12 / mdp.count) @ flow.taken**2
    return float(outcomes + endings + rewards)
