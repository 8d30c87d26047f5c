"""A policy as the solver sees it: on codes, in many episodes at once."""

from typing import NamedTuple, Protocol

from langrdp.core.arrays import Floats, Ints
from langrdp.solving.lotteries import Lotteries

NO_ACTION = -2  # the code of an action that the system does not know


class Draws(NamedTuple):
    """The lotteries that some episodes draw their actions from."""

    lotteries: Lotteries
    action: Ints  # of each entry
    which: Ints  # of each episode

    @classmethod
    def certain(cls, actions: Ints) -> "Draws":
        lotteries = Lotteries.certain(len(actions))
        return cls(lotteries, actions, lotteries.offsets[:-1])


class Actor(Protocol):
    """What it remembers of an episode is a *mind*, which is a small whole number."""

    @property
    def steady_from(self) -> int:
        """The time from which its choices no longer depend on the time."""

    def begin(self, observations: Ints) -> Ints:
        """The mind after each first observation."""

    def choose(self, states: Ints, minds: Ints, time: int) -> Draws:
        """Only an actor that was made for this system can read its `states`."""

    def remember(self, minds: Ints, actions: Ints, observations: Ints, rewards: Floats) -> Ints:
        """The mind after each step."""


class Forgetful:
    """An actor that reads the system's state, and so needs no mind."""

    def begin(self, observations: Ints) -> Ints:
        return 0 * observations

    def remember(self, minds: Ints, actions: Ints, observations: Ints, rewards: Floats) -> Ints:
        return minds
