"""Following one episode through a model, as every agent and wrapper does."""

from typing import Protocol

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
    def __init__(self, rdp: Followed | None) -> None:
        self._rdp, self.t, self.state, self.fell_back = rdp, 0, INITIAL, False

    def reset(self, observation: Label = None) -> None:
        self.t, self.state, self.fell_back = -1, INITIAL, False
        self.advance(None, observation)

    def advance(self, action: Label, observation: Label, reward: float | None = None) -> None:
        if self._rdp:
            self.state, is_logged = self._rdp.follow(self.state, action, observation, reward)
            self.fell_back |= not is_logged
        self.t += 1
