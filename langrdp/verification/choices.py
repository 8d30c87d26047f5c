"""A model's arrows, grouped by their state and action."""

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.model.rdp import RDP


class Choices(NamedTuple):
    """A *choice* is an action that the log took in a state. Choice 0 starts an episode."""

    first: Ints  # where each state's choices begin
    arrows: Ints  # where each choice's arrows begin
    state: Ints
    action: Ints
    tries: Ints

    @classmethod
    def of(cls, rdp: RDP) -> "Choices":
        source, action = rdp.arrows.source, rdp.arrow_action
        begins = np.flatnonzero(np.diff(source, prepend=-1) | np.diff(action, prepend=0))
        first = np.searchsorted(source[begins], np.arange(rdp.n_states + 1))
        arrows = np.append(begins, len(source))
        return cls(first, arrows, source[begins], action[begins], rdp.arrow_tries[begins])

    def in_state(self, state: int) -> range:
        return range(self.first[state], self.first[state + 1])

    def outcomes(self, choice: int) -> range:
        return range(self.arrows[choice], self.arrows[choice + 1])


def spans(starts: Ints, stops: Ints) -> Ints:
    """The ranges from each start to its stop, one after another."""
    sizes = stops - starts
    shifts: Ints = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    return shifts + np.arange(len(shifts))
