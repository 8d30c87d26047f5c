"""An RDP over a horizon, as the arrays that value iteration reads."""

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.core.kernels import kernel
from langrdp.model.rdp import RDP

MAX_CELLS = 2**25
STUCK = -1  # in a plan: the log never left this state


class Process(NamedTuple):
    """A *choice* is an action that the log took in a state. Choice 0 starts an episode.

    A *cell* is a state at a time when it can occur: state `q` at time `t` is cell `base[t] + q`.
    """

    choices: Ints  # where each state's choices begin
    arrows: Ints  # where each choice's arrows begin
    tries: Floats  # of each choice
    pool: Ints  # of each choice: shared by those with one action and one usual last observation
    target: Ints  # of each arrow
    probability: Floats
    reward: Floats
    going_on: Floats  # of each state: the probability that an episode does not end there
    first: Ints  # for each time up to the horizon, the range of its states
    last: Ints
    base: Ints
    least_reward: float
    most_reward: float


def unroll(rdp: RDP, horizon: int) -> Process:
    if rdp.layers is None and horizon * rdp.n_states > MAX_CELLS:
        raise LimitError(
            f"Planning {rdp.n_states:,} states over {horizon:,} steps is past the limit of "
            f"{MAX_CELLS:,} states × steps. Give a shorter horizon."
        )
    if rdp.layers is None:
        first, last = np.ones(horizon + 1, np.int64), np.full(horizon + 1, rdp.n_states)
    else:
        bounds = np.searchsorted(rdp.layers, np.arange(min(horizon, rdp.layers[-1]) + 2))
        first, last = bounds[:-1], bounds[1:]
    source = rdp.arrows.source
    begins = np.flatnonzero(np.diff(source, prepend=-1) | np.diff(rdp.arrow_action, prepend=0))
    sight, action = _usual_sight(rdp)[source[begins]], rdp.arrow_action[begins]
    rewards = rdp.arrows.reward[rdp.first_arrow[1] :]
    return Process(
        np.searchsorted(source[begins], np.arange(rdp.n_states + 1)),
        np.append(begins, len(source)),
        rdp.arrow_tries[begins].astype(float),
        np.unique(sight * (len(rdp.alphabet.actions) + 1) + action + 1, return_inverse=True)[1],
        rdp.arrows.target,
        rdp.arrow_probability,
        rdp.arrows.reward,
        1 - rdp.end_rates,
        first,
        last,
        np.cumsum(last - first) - last,
        float(rewards.min()),
        float(rewards.max()),
    )


def _usual_sight(rdp: RDP) -> Ints:
    """The observation on the busiest arrow into each state."""
    order, sight = np.argsort(rdp.arrows.times, kind="stable"), np.zeros(rdp.n_states, np.int64)
    sight[rdp.arrows.target[order]] = rdp.arrow_observation[order]
    return sight


@kernel
def worth(model: Process, values: Floats, time: int, arrow: int) -> float:
    """What taking an arrow at this time earns, then and afterwards."""
    target = model.target[arrow]
    later: float = model.going_on[target] * values[model.base[time + 1] + target]
    return float(model.reward[arrow] + later)


@kernel
def extreme(model: Process, values: Floats, time: int, sign: int) -> float:
    """The least (sign -1) or the greatest (+1) value of a state that can follow this time."""
    most = -np.inf
    for state in range(model.first[time + 1], model.last[time + 1]):
        most = max(most, sign * model.going_on[state] * values[model.base[time + 1] + state])
    return sign * most
