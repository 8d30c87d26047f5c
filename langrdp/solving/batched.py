"""The batched form of a controller: on a system's codes, in many episodes at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from langrdp.core.arrays import Floats, Ints
from langrdp.solving.distributions import Distributions

NO_ACTION = -2  # the code of an action that the system does not know


class Draws(NamedTuple):
    """The distributions that some episodes draw their actions from."""

    distributions: Distributions
    action: Ints  # of each entry
    which: Ints  # the distribution of each episode

    @classmethod
    def certain(cls, actions: Ints) -> "Draws":
        distributions = Distributions.certain(len(actions))
        return cls(distributions, actions, distributions.offsets[:-1])


class BatchedController(ABC):
    """Each episode's memory is a small whole number. By default it is always 0."""

    steady_from = 0  # the time from which its choices no longer depend on the time

    def start(self, observations: Ints) -> Ints:
        """The memory after each first observation."""
        return 0 * observations

    @abstractmethod
    def choices(self, states: Ints, memories: Ints, time: int) -> Draws:
        """Only a controller that was made for this system can read its `states`."""

    def step(self, memories: Ints, actions: Ints, observations: Ints, rewards: Floats) -> Ints:
        """The memory after each step."""
        return memories


class Markov(BatchedController):
    """A function of the system's states and the time."""

    def __init__(self, function: Callable[[Ints, int], Draws], steady_from: int = 0) -> None:
        self._function, self.steady_from = function, steady_from

    def choices(self, states: Ints, memories: Ints, time: int) -> Draws:
        return self._function(states, time)
