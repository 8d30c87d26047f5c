"""Following one episode through a model, as every agent and wrapper does."""

from typing import Protocol

from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label
from langrdp.episodes.alphabet import Alphabet
from langrdp.solving.mdp import INITIAL


class Followed(Protocol):
    """What a tracker needs of a model."""

    @property
    def alphabet(self) -> Alphabet: ...

    @property
    def reads_rewards(self) -> bool: ...

    def follow(
        self, state: int, action: Label, observation: Label, reward: float | None = None
    ) -> tuple[int, bool]: ...


class Tracker:
    def __init__(self, rdp: Followed) -> None:
        self._rdp = rdp
        self.state = INITIAL
        self.t = 0  # the steps taken
        self.fell_back = False  # whether this episode has made a move that the log never did

    def reset(self, observation: Label = None) -> None:
        self.state, logged = self._rdp.follow(INITIAL, None, observation)
        self.t, self.fell_back = 0, not logged

    def advance(self, action: Label, observation: Label, reward: float | None = None) -> None:
        self.state, logged = self._rdp.follow(self.started(), action, observation, reward)
        self.t, self.fell_back = self.t + 1, self.fell_back or not logged

    def started(self) -> int:
        """The state, which an episode must have begun to have."""
        if self.state == INITIAL:
            raise ArgumentError(
                "The agent has no episode yet. Call agent.reset(observation) first."
            )
        return self.state
