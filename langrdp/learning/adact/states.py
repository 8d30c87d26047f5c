"""The step that every learner shares: group candidates into states."""

from typing import Protocol

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.model.evidence import Separator


class States(Protocol):
    """States in the making, numbered from 0, as one test compares candidates with them."""

    def find_similar(self, candidate: int) -> int | None:
        """A state from which the test cannot tell the candidate apart."""

    def promote(self, candidate: int) -> int:
        """Make a new state of the candidate's suffixes."""

    def absorb(self, state: int, candidate: int) -> None:
        """Add the candidate's suffixes to the state's."""

    def separators(self) -> dict[int, Separator]:
        """What tells each finished state from its nearest neighbour."""


def promote_or_merge(sizes: Ints, states: States) -> Ints:
    """The state of each candidate. The most common go first, and ties go by their codes.

    A candidate of size 0 is left out, with state -1.
    """
    joined = np.full(len(sizes), -1)
    for candidate in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist():
        state = states.find_similar(candidate)
        if state is None:
            state = states.promote(candidate)
        else:
            states.absorb(state, candidate)
        joined[candidate] = state
    return joined
