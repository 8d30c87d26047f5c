"""What `learn` asks of each way of finding a model."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.shards import Shard, Shards
from langrdp.counting.stream import EVERYTHING, Fold, stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.log import Log
from langrdp.model.rdp import RDP


@dataclass(frozen=True, eq=False)
class Part:
    """Some of a log's episodes, and the shards to ask about them."""

    log: Log
    shards: Shards
    fold: Fold

    @cached_property
    def censored(self) -> bool:
        """Whether None, which no step follows, stands for an unlogged last observation."""
        alphabet = self.log.alphabet
        blank = alphabet.step_observation == alphabet.observation_code(None)
        if blank.all() or not blank.any():
            return False
        return not self.shards.ask(partial(_steps_after_blanks, alphabet))

    @cached_property
    def inputs(self) -> Ints:
        """Each event's action, or 0. A censored step's counts as another, as it shows less."""
        alphabet = self.log.alphabet
        blank = (alphabet.step_observation == alphabet.observation_code(None)) & self.censored
        inputs = alphabet.step_action + blank * len(alphabet.actions)
        return np.pad(inputs, (0, alphabet.n_events - len(inputs)))


def _steps_after_blanks(alphabet: Alphabet, shard: Shard) -> int:
    def compute() -> tuple[Ints]:
        events = stream(shard, EVERYTHING).events
        blanks = np.flatnonzero(alphabet.step_observation == alphabet.observation_code(None))
        return (
            np.array([(np.isin(events[:-1], blanks) & (events[1:] < alphabet.end_event)).sum()]),
        )

    return int(shard.cached("steps after blanks", compute)[0][0])


class Structure(Protocol):
    """What a search found: all of a model but its counts."""

    def fit(self, part: Part) -> RDP:
        """The model with this structure and the part's counts. It costs about one pass."""


class Learner(Protocol):
    @property
    def name(self) -> str:
        """What it looks for, as the evidence words it."""

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        """The best structure for the part, or None if it has nothing to offer for such a log.

        `start` is what it found on another part of the log, and need only be improved.
        """
