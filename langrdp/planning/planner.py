"""Plan pessimistically, and say how far the plan's value can be trusted."""

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.errors import ArgumentError, warn, whole_number
from langrdp.core.rdp import RDP
from langrdp.planning.iteration import FREE, follow, iterate
from langrdp.planning.policy import Policy
from langrdp.planning.process import Process, unroll

DOUBT = 0.5  # imagined bad outcomes of each choice, when planning
INTERVAL_DOUBT = 0.5  # and for the ends of the interval
STANDARD_ERRORS = 2.0
FEW_SAMPLES = 5
MOST_THIN = 0.25


def plan(rdp: RDP, horizon: int | None = None) -> Policy:
    """The best policy over `horizon` steps (by default the log's) that the log gives grounds for."""
    if not isinstance(rdp, RDP):
        raise ArgumentError(f"rdp={rdp!r} must be a model, from `learn`, `adact_h` or `load`.")
    horizon = rdp.horizon if horizon is None else whole_number("horizon", horizon)
    if rdp.layers is not None and horizon > rdp.horizon:
        warn(
            f"This layered model knows only the first {rdp.horizon} of the {horizon} steps. After "
            "them the policy takes the log's most common action, and its value counts nothing."
        )
    model = unroll(rdp, horizon)
    choices = np.full(model.n_cells, FREE, np.int32)
    iterate(model, choices, DOUBT, -1)

    values = iterate(model, choices, 0.0, -1)
    taken, by_arrow, by_state, stuck = follow(model, choices, values)
    margin = STANDARD_ERRORS * np.sqrt(_variance(rdp, model, taken, by_arrow, by_state))
    low = _at_start(model, iterate(model, choices, INTERVAL_DOUBT, -1)) - margin
    high = _at_start(model, iterate(model, choices, INTERVAL_DOUBT, +1)) + margin

    steps = taken * (rdp.arrow_action >= 0)
    thin = float((steps @ (rdp.arrow_tries < FEW_SAMPLES) + stuck) / (steps.sum() + stuck))
    warning = None
    if thin > MOST_THIN:
        warning = (
            f"The log is too small to trust this policy: {thin:.0%} of its steps were taken "
            f"fewer than {FEW_SAMPLES} times there. Log more episodes."
        )
        warn(warning)
    actions = np.append(rdp.arrow_action[model.arrows[:-1]], [-1, -1]).astype(np.int32)[choices]
    interval = float(low), float(high)
    return Policy(
        rdp, horizon, _at_start(model, values), interval, thin, warning, taken, actions, model.base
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
