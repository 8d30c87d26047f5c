"""An MDP over a horizon, as the arrays that the backup reads."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.solving.mdp import MDP


class Unrolled(NamedTuple):
    """Layer 0 comes before the first observation, and layer `t + 1` after `t` steps.

    A layer is a range of *nodes*: the MDP's states, or a product's. A *cell* is a node in a layer,
    numbered `base[layer] + node`. A node has an *edge* for each transition of its open choices.
    """

    first: Ints  # by layer
    last: Ints
    base: Ints
    period: Ints  # of the endings of the transitions that leave it
    low: Ints  # by node: the range of its open choices
    high: Ints
    first_edge: Ints
    target: Ints  # by edge: a node
    first_transition: Ints  # the rest is the MDP's
    probability: Floats
    ending_kind: Ints
    ending: Floats

    @classmethod
    def of(cls, mdp: MDP, layers: tuple[Ints, Ints, Ints], *nodes_and_edges: Ints) -> Unrolled:
        """From each layer's `first`, `last` and `base`, and the fields from `low` to `target`."""
        *by_node, target = nodes_and_edges
        period = mdp.endings.period(np.arange(len(layers[0])))
        first, last, base, period, low, high, first_edge, first_transition, kind = (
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
            np.ascontiguousarray(target, np.int32),
            first_transition,
            np.ascontiguousarray(mdp.probability),
            kind,
            np.ascontiguousarray(mdp.endings.rate, float),
        )

    @property
    def n_cells(self) -> int:
        return int((self.base + self.last).max())

    @property
    def n_steps(self) -> int:
        return len(self.base) - 2


def unroll(mdp: MDP, horizon: int, *, forget: bool = False) -> Unrolled:
    """Every state, at each time that it can have, with all of its choices.

    With `forget`, layers take turns in two rows of cells, which is enough for the first's value.
    """
    if mdp.layers is None:
        first, last = np.ones(horizon + 2, np.int64), np.full(horizon + 2, mdp.n_states)
        first[0], last[0] = 0, 1
    else:
        bounds = np.searchsorted(mdp.layers, np.arange(-1, min(horizon, mdp.layers[-1]) + 2))
        first, last = bounds[:-1], bounds[1:]
    turns = np.arange(len(first)) % 2 * mdp.n_states
    base = turns if forget else np.cumsum(last - first) - last
    low, high = mdp.first_choice[:-1], mdp.first_choice[1:]
    return Unrolled.of(mdp, (first, last, base), low, high, mdp.first_transition[low], mdp.target)
