"""What any kind of memory, and any kind of predictor, must offer."""

from collections.abc import Callable, Collection
from typing import Annotated, NamedTuple, Protocol

import msgspec
import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.errors import ModelError
from langrdp.core.labels import Label
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.compiled import LabelledMDP
from langrdp.model.evidence import Separator

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]  # as a file may hold it

LOSS_UNIT = 2.0**-12  # of a nat: losses are summed as integers, so that shards add exactly


class Memory(Protocol):
    """A deterministic function of the history, updated a step at a time from state 0."""

    @property
    def n_states(self) -> int: ...

    @property
    def layers(self) -> Ints | None:
        """Each state's time, ascending from -1; None if a state can recur."""

    @property
    def remembers(self) -> bool:
        """Whether the state depends on more than the last observation."""

    def follow(self, state: int, action: Label, observation: Label) -> tuple[int, bool]:
        """The state after a move, and whether the log vouches for that move there."""

    def separator(self, state: int) -> Separator | None:
        """What tells a state from its nearest neighbour, if the learner recorded it."""


class Totals(NamedTuple):
    """Of the log that a predictor was fitted to."""

    episodes: int
    steps: int
    reward: float


class Replay(NamedTuple):
    """What a model makes of each position of a stream. Losses are in `LOSS_UNIT`s."""

    outcome_loss: Ints  # of a step's observation and reward, or of a first observation
    ending_loss: Ints  # of its being, or not being, the last; a first observation has one too
    unseen: Bools  # whether the model's own log never held that step there
    # A number for all that the prediction rests on but the action, such as the state. Without it,
    # the log is not checked for drift or for rewards that predict.
    context: Ints | None = None


class Resumed(Stream):
    """Trial steps, every one taken from `state` after `time` steps, whatever stands before it."""

    state: int
    time: int

    @classmethod
    def of(cls, stream: Stream, state: int, time: int) -> "Resumed":
        resumed = cls(*stream)
        resumed.state, resumed.time = state, time
        return resumed

    def times(self) -> Ints:
        return np.where(super().times() > 0, self.time + 1, 0)


class Predictor(Protocol):
    """The next observation, reward and ending, given a memory's state and an action."""

    @property
    def totals(self) -> Totals: ...

    def outcomes(self, state: int, action: Label) -> dict[tuple[Label, float], float]: ...

    def end_probability(self, state: int) -> float: ...

    def compile(self, columns: Collection[int] | None = None) -> LabelledMDP:
        """It may drop what cannot bear on the reward, or on these columns of the observation."""

    def replayer(self, alphabet: Alphabet) -> Callable[[Stream], Replay]:
        """A function that pickles, for the streams of a log with any labels."""

    def memoryless(self) -> "Predictor":
        """The same counts, pooled over all states."""


class Rival(NamedTuple):
    """Another model of the same log, which that log cannot rule out."""

    name: str  # of its kind, as a warning words it
    alphabet: Alphabet
    memory: Memory
    predictor: Predictor


def loss_of(chances: Floats) -> Ints:
    return np.asarray(np.rint(-np.log(chances) / LOSS_UNIT), np.int32)


def require(condition: bool | np.bool_, rule: str) -> None:
    if not condition:
        raise ModelError(f"The model is inconsistent: {rule}.")
