"""What `learn` asks of each way of finding a model."""

from dataclasses import dataclass
from typing import Protocol

from langrdp.counting.shards import Shards
from langrdp.counting.stream import Fold
from langrdp.episodes.log import Log
from langrdp.model.rdp import RDP


@dataclass(frozen=True, eq=False)
class Part:
    """Some of a log's episodes, and the shards to ask about them."""

    log: Log
    shards: Shards
    fold: Fold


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
