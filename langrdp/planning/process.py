"""An RDP over a horizon, as the arrays that value iteration reads."""

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.core.rdp import RDP

MAX_CELLS = 2**26


class Process(NamedTuple):
    """A *choice* is an action that the log took in a state. Choice 0 starts an episode.

    A *cell* is a state at a time when it can occur: state `q` at time `t` is cell `base[t] + q`.
    """

    choices: Ints  # where each state's choices begin
    arrows: Ints  # where each choice's arrows begin
    tries: Floats  # of each choice
    target: Ints  # of each arrow
    probability: Floats
    reward: Floats
    going_on: Floats  # of each state: the probability that an episode does not end there
    first: Ints  # for each time up to the horizon, the range of its states
    last: Ints
    base: Ints

    @property
    def n_cells(self) -> int:
        return int(self.base[-1] + self.last[-1])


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
    return Process(
        np.searchsorted(source[begins], np.arange(rdp.n_states + 1)),
        np.append(begins, len(source)),
        rdp.arrow_tries[begins].astype(float),
        rdp.arrows.target,
        rdp.arrow_probability,
        rdp.arrows.reward,
        1 - rdp.end_rates,
        first,
        last,
        np.cumsum(last - first) - last,
    )
