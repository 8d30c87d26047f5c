"""How far ahead a return is summed, and what a later reward counts for."""

from __future__ import annotations

import math
from typing import NamedTuple

from langrdp.core.errors import LimitError, horizon_and_discount, warn
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import MDP
from langrdp.solving.unrolling import Unrolled, n_layers, unroll

MAX_CELLS = 2**25


class Horizon(NamedTuple):
    steps: float  # a whole number, or infinite
    discount: float

    @classmethod
    def of(cls, rdp: RDP, steps: float | None, discount: float) -> Horizon:
        """From a user's arguments. By default it is the log's."""
        horizon = cls(*horizon_and_discount(rdp.horizon if steps is None else steps, discount))
        if rdp.memory.layers is not None and horizon.steps > rdp.horizon:
            asked = f"of the {horizon.steps} " * (horizon.steps < math.inf)
            warn(
                f"This layered model knows only the first {rdp.horizon} {asked}steps. After "
                "them the policy takes the log's most common action, and its value counts nothing."
            )
        return horizon

    def unroll(self, mdp: MDP) -> Unrolled:
        steps = n_layers(mdp, self.steps) - 2
        if mdp.layers is None and steps * mdp.n_states > MAX_CELLS:
            raise LimitError(
                f"Planning {mdp.n_states:,} states over {steps:,} steps is past the limit of "
                f"{MAX_CELLS:,} states × steps. Give a shorter horizon."
            )
        return unroll(mdp, *self)

    def known_to(self, rdp: RDP) -> float:
        """The steps that a model can speak of."""
        layers = rdp.memory.layers
        return self.steps if layers is None else min(self.steps, int(layers[-1]))

    def weight(self, steps: float) -> float:
        """The return of a reward of 1 at each of so many steps."""
        return steps if self.discount == 1 else (1 - self.discount**steps) / (1 - self.discount)

    def __str__(self) -> str:
        span = "with no horizon" if self.steps == math.inf else f"in {self.steps} steps"
        return span + f", discounted by {self.discount:g}" * (self.discount < 1)
