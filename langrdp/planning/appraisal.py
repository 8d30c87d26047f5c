"""What a plan earns in the model, and how far the log bears that out."""

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.model.rdp import RDP
from langrdp.planning.process import STUCK, Process, extreme, worth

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


def appraise(rdp: RDP, model: Process, plan: Ints) -> Appraisal:
    values = _evaluate(model, plan, 0.0, -1)
    taken, by_arrow, by_state, stuck = _follow(model, plan, values)
    margin = STANDARD_ERRORS * float(np.sqrt(_variance(rdp, model, taken, by_arrow, by_state)))
    steps = taken * (rdp.arrow_action >= 0)
    thin = steps @ (rdp.arrow_tries < FEW_SAMPLES)
    return Appraisal(
        _at_start(model, values),
        _at_start(model, _evaluate(model, plan, UNSEEN, -1)) - margin,
        _at_start(model, _evaluate(model, plan, UNSEEN, +1)) + margin,
        float((thin + stuck) / (steps.sum() + stuck)),
        stuck,
        taken,
    )


def _at_start(model: Process, values: Floats) -> float:
    starts = slice(model.arrows[1])
    return float(model.probability[starts] @ values[model.base[0] + model.target[starts]])


def _variance(rdp: RDP, model: Process, taken: Floats, by_arrow: Floats, by_state: Floats) -> float:
    """The sampling variance of the value, by the delta method."""
    choice = np.repeat(np.arange(len(model.tries)), np.diff(model.arrows))
    centred = by_arrow - np.bincount(choice, model.probability * by_arrow)[choice]
    outcomes = model.probability / rdp.arrow_tries @ centred**2

    rates, sharing = np.unique(rdp.end_rates, return_inverse=True)
    at_risk = np.maximum(np.bincount(sharing, rdp.at_risk), 1)
    endings = (rates * (1 - rates) / at_risk) @ np.bincount(sharing, by_state) ** 2

    alphabet, spread = rdp.alphabet, np.zeros(rdp.alphabet.end_event)
    if alphabet.reward_bins:  # as if rewards were uniform within a bin
        spread[: alphabet.first_event] = np.ptp(alphabet.reward_bins, axis=1)[alphabet.step_reward]
    rewards = (spread[rdp.arrows.event] ** 2 / 12 / rdp.arrows.times) @ taken**2
    return float(outcomes + endings + rewards)


@kernel
def _evaluate(model: Process, plan: Ints, unseen: float, sign: int) -> Floats:
    """Each cell's value, if `unseen` more outcomes were as bad (-1) or as good (+1) as any."""
    values = np.zeros(len(plan))
    reward = model.least_reward if sign < 0 else model.most_reward
    for time in range(len(model.base) - 2, -1, -1):
        imagined = reward + extreme(model, values, time, sign)
        for cell in range(
            model.base[time] + model.first[time], model.base[time] + model.last[time]
        ):
            choice, values[cell] = plan[cell], imagined
            if choice != STUCK:
                mean = 0.0
                for arrow in range(model.arrows[choice], model.arrows[choice + 1]):
                    mean += model.probability[arrow] * worth(model, values, time, arrow)
                values[cell] = mean + (imagined - mean) * unseen / (model.tries[choice] + unseen)
    return values


@kernel
def _follow(model: Process, plan: Ints, values: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Run the plan forward, for how often an episode takes each arrow and how often it is stuck.

    Between those come the return's derivatives: by each arrow's probability, and by each state's
    probability of going on.
    """
    taken, by_arrow = np.zeros(len(model.target)), np.zeros(len(model.target))
    by_state, stuck = np.zeros(len(model.going_on)), 0.0
    mass = np.zeros(len(plan))
    for arrow in range(model.arrows[1]):
        cell = model.base[0] + model.target[arrow]
        taken[arrow], by_arrow[arrow] = model.probability[arrow], values[cell]
        mass[cell] += model.probability[arrow]
    for time in range(len(model.base) - 1):
        for cell in range(
            model.base[time] + model.first[time], model.base[time] + model.last[time]
        ):
            if plan[cell] == STUCK:
                stuck += mass[cell]
            elif mass[cell] > 0:
                for arrow in range(model.arrows[plan[cell]], model.arrows[plan[cell] + 1]):
                    target, flow = model.target[arrow], mass[cell] * model.probability[arrow]
                    taken[arrow] += flow
                    by_arrow[arrow] += mass[cell] * worth(model, values, time, arrow)
                    by_state[target] += flow * values[model.base[time + 1] + target]
                    mass[model.base[time + 1] + target] += flow * model.going_on[target]
    return taken, by_arrow, by_state, stuck
