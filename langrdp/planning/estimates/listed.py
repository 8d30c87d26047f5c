"""A policy's exact value in a model whose states are listed, and the error of that value."""

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.compiled import LabelledMDP
from langrdp.planning.returns import UNSEEN, least_returns, return_objective
from langrdp.solving.backup import Uncertainty, solve
from langrdp.solving.mdp import INITIAL
from langrdp.solving.occupancy import Occupancy, occupancy
from langrdp.solving.unrolling import Unrolled

STANDARD_ERRORS = 2.5
FEW_SAMPLES = 5


class ValueEstimate(NamedTuple):
    """A value in one model, with an interval that allows for the noise in its counts."""

    value: float
    thin_share: float
    stuck: float  # the probability of coming to a state that the log never left
    traffic: Floats  # how often an episode is expected to take each transition
    mdp: LabelledMDP | None = None  # whose transitions those are, unless it was simulated
    margin: float = 0.0  # what each end allows for sampling noise
    unseen: float = 0.0  # and what they allow for outcomes that the log missed
    unseen_above: float = 0.0
    possible: tuple[float, float] = (-np.inf, np.inf)  # given the logged rewards and endings
    surprises: float = 0.0  # how many such outcomes an episode may expect
    at_once: float = 1.0  # the share of those that can all be bad, as choices are independent
    dead_ends: float = np.inf  # the most that is lost by moves that may lead nowhere

    @property
    def low(self) -> float:
        return self.within(self.value - self.unseen - self.margin, self.value)[0]

    @property
    def high(self) -> float:
        return self.within(self.value, self.value + self.unseen_above + self.margin)[1]

    def within(self, low: float, high: float) -> tuple[float, float]:
        """An interval around the value, cut to what is possible."""
        least, most = min(self.possible[0], self.value), max(self.possible[1], self.value)
        return float(max(low, least)), float(min(high, most))


def listed_estimate(mdp: LabelledMDP, graph: Unrolled, plan: Ints) -> ValueEstimate:
    nominal = Uncertainty.none(mdp)
    estimate = solve(graph, return_objective(mdp, graph, mdp.reward), nominal, plan)
    flow = occupancy(graph, plan, estimate.values)
    if mdp.is_exact:
        return ValueEstimate(estimate.value, 0.0, 0.0, flow.taken)
    margin = STANDARD_ERRORS * float(np.sqrt(_variance(mdp, flow)))
    steps = flow.taken * (mdp.source != INITIAL)
    thin = steps @ (mdp.samples < FEW_SAMPLES)
    surprises = np.bincount(mdp.choice, steps) * UNSEEN / (UNSEEN + mdp.choice_samples)
    (low, least), (high, most) = (_lower_bounds(mdp, graph, plan, sign) for sign in (1, -1))
    return ValueEstimate(
        estimate.value,
        float((thin + flow.stuck) / (steps.sum() + flow.stuck)),
        flow.stuck,
        flow.taken,
        mdp,
        margin,
        estimate.value - low,
        -high - estimate.value,
        (least, -most),
        float(surprises.sum()),
        float(min(STANDARD_ERRORS * np.linalg.norm(surprises) / (surprises.sum() or 1), 1)),
        float(steps @ mdp.dead_ends[mdp.choice] * (estimate.value - least)),
    )


def _lower_bounds(mdp: LabelledMDP, graph: Unrolled, plan: Ints, sign: int) -> tuple[float, float]:
    """For `sign` times the return: its value if unseen outcomes are bad, and its least value."""
    reward, unseen = sign * mdp.reward, UNSEEN / (UNSEEN + mdp.choice_samples)
    unseen[0] = 0  # a first observation earns nothing
    least = float(reward[mdp.first_transition[1] :].min())
    pessimistic = Uncertainty.none(mdp)._replace(
        unseen=unseen, unseen_reward=least, dead_ends=mdp.dead_ends * (sign > 0)
    )
    value = solve(graph, return_objective(mdp, graph, reward), pessimistic, plan).value
    possible = least_returns(mdp, graph, np.minimum(reward, (sign * _bin_ends(mdp)).min(axis=1)))
    return value, float(possible[0])


def _bin_ends(mdp: LabelledMDP) -> Floats:
    """The least and the greatest reward that each transition may give."""
    alphabet = mdp.alphabet
    if not alphabet.reward_bins:
        return np.transpose([mdp.reward, mdp.reward])
    ends = np.zeros((alphabet.end_event, 2))
    ends[: alphabet.first_event] = np.array(alphabet.reward_bins)[alphabet.step_reward]
    return ends[mdp.event]


def _variance(mdp: LabelledMDP, flow: Occupancy) -> float:
    """The sampling variance of the value, by the delta method."""
    transition, parameter, distribution, share, samples, source = mdp.parameters
    by_log = flow.by_probability * mdp.probability + flow.taken * mdp.reward
    slope = np.bincount(parameter, by_log[transition], len(share)) / share
    centred = slope - np.bincount(distribution, share * slope)[distribution]
    errors = np.sqrt(np.bincount(distribution, share / np.maximum(samples, 1) * centred**2))
    outcomes = np.sum((errors if source is None else np.bincount(source, errors)) ** 2)

    rates, sharing = np.unique(mdp.endings.rate.ravel(), return_inverse=True)
    sharer, sizes = np.unique([sharing, mdp.endings.at_risk.ravel()], axis=1)
    at_risk = np.maximum(np.bincount(sharer, sizes), 1)
    endings = (rates * (1 - rates) / at_risk) @ np.bincount(sharing, flow.by_going_on.ravel()) ** 2

    spread = np.ptp(_bin_ends(mdp), axis=1)  # as if rewards were uniform within a bin
    rewards = (spread**2 / 12 / np.maximum(mdp.probability * mdp.samples, 1)) @ flow.taken**2
    return float(outcomes + endings + rewards)
