"""An MDP over a horizon, as the arrays that the backup reads."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.solving.mdp import MDP


class Unrolled(NamedTuple):
    """Layer 0 comes before the first observation, and layer `t + 1` after `t` steps.

    A layer is a range of *nodes*: the MDP's states, or a product's. A *cell* is a node in a layer,
    numbered `base[layer] + node`. A node has an *edge* for each transition of its open choices.

    Where a policy draws its action at random, a node has no choice of its own. It is followed by
    its *arms*, which are nodes with one choice each. An *endless* graph has its last layer twice,
    so that the layer leads back into itself.
    """

    first: Ints  # by layer
    last: Ints
    base: Ints
    period: Ints  # of the endings of the transitions that leave it
    low: Ints  # by node: the range of its open choices
    high: Ints
    first_edge: Ints
    arms: Ints  # how many
    share: Floats  # the probability of an arm
    target: Ints  # by edge: a node
    first_transition: Ints  # the rest is the MDP's
    probability: Floats
    ending_kind: Ints
    ending: Floats
    discount: float

    @classmethod
    def of(
        cls,
        mdp: MDP,
        layers: tuple[Ints, Ints, Ints],
        low: Ints,
        high: Ints,
        first_edge: Ints,
        target: Ints,
        discount: float = 1.0,
        draws: tuple[Ints, Floats] | None = None,
    ) -> Unrolled:
        """From each layer's `first`, `last` and `base`. `draws` are `arms` and `share`."""
        arms, share = draws or (0 * low, np.ones(len(low)))
        period = mdp.endings.period(np.arange(len(layers[0])))
        by_node = (low, high, first_edge, arms)
        first, last, base, period, low, high, first_edge, arms, first_transition, kind = (
            np.ascontiguousarray(array, np.int64)  # one type, so that each kernel compiles once
            for array in (*layers, period, *by_node, mdp.first_transition, mdp.endings.kind)
        )
        return cls(
            first,
            last,
            base,
            period,
            low,
            high,
            first_edge,
            arms,
            share,
            np.ascontiguousarray(target, np.int32),
            first_transition,
            np.ascontiguousarray(mdp.probability),
            kind,
            np.ascontiguousarray(mdp.endings.rate, float),
            float(discount),
        )

    @property
    def n_cells(self) -> int:
        return int((self.base + self.last).max())

    @property
    def n_steps(self) -> int:
        return len(self.base) - 2

    @property
    def is_endless(self) -> bool:
        return bool(
            self.base[-1] == self.base[-2] and self.first[-2] == self.first[-1] < self.last[-1]
        )

    @property
    def choiceless(self) -> Bools:
        """By node."""
        choiceless: Bools = (self.low == self.high) & (self.arms == 0)
        return choiceless


def n_layers(mdp: MDP, horizon: float, steady_from: int = 0) -> int:
    """An endless graph has a layer for each time until the endings and the policy stop changing."""
    if mdp.layers is not None:
        return int(min(horizon, mdp.layers[-1])) + 2
    if horizon < np.inf:
        return int(horizon) + 2
    return max(int(mdp.endings.periods[-1]) - 1, steady_from) + 3


def unroll(mdp: MDP, horizon: float, discount: float = 1.0, *, forget: bool = False) -> Unrolled:
    """Every state, at each time that it can have, with all of its choices.

    With `forget`, layers take turns in two rows of cells, which is enough for the first's value.
    """
    size = n_layers(mdp, horizon)
    if mdp.layers is None:
        first, last = np.ones(size, np.int64), np.full(size, mdp.n_states)
        first[0], last[0] = 0, 1
    else:
        bounds = np.searchsorted(mdp.layers, np.arange(-1, size))
        first, last = bounds[:-1], bounds[1:]
    base = np.arange(size) % 2 * mdp.n_states if forget else np.cumsum(last - first) - last
    if horizon == np.inf and mdp.layers is None:
        base[-1] = base[-2]
    low, high = mdp.first_choice[:-1], mdp.first_choice[1:]
    by_node = low, high, mdp.first_transition[low], mdp.target
    return Unrolled.of(mdp, (first, last, base), *by_node, discount)
