"""A part of a log, and what the portfolio asks of each way of finding a model in one."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.shards import Shard, Shards
from langrdp.counting.stream import EVERYTHING, Fold, stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.log import Log
from langrdp.model.rdp import RDP
from langrdp.model.rows import RowFormat, row_format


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
    def form(self) -> RowFormat:
        return row_format(self.log.alphabet, self.censored)

    @cached_property
    def inputs(self) -> Ints:
        """Each event's action, or 0. A censored step's counts as another, as it shows less."""
        alphabet = self.log.alphabet
        blank = (alphabet.step_observation == alphabet.observation_code(None)) & self.censored
        inputs = alphabet.step_action + blank * len(alphabet.actions)
        return np.pad(inputs, (0, alphabet.n_events - len(inputs)))


def remembering_rewards(part: Part) -> Part:
    """The same episodes, under an alphabet in which each whole step is a move."""
    log = Log()
    vars(log).update({name: getattr(part.log, name) for name in Log.__annotations__})
    log.alphabet = replace(part.log.alphabet, rewards_move=True)
    return replace(part, log=log)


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


class NothingFoundError(Exception):
    """A search has no model to offer. The message says why."""


class Learner(Protocol):
    @property
    def name(self) -> str:
        """What it looks for, as the evidence words it."""

    def search(self, part: Part, start: Any = None) -> Structure:
        """The best structure for the part. It may raise `NothingFoundError`.

        `start` is what it found on another part of the log, and need only be improved.
        """


class Entry(NamedTuple):
    """What a learner found in a part."""

    learner: Learner
    structure: Structure
    model: RDP

    @classmethod
    def of(cls, learner: Learner, part: Part, start: Structure | None = None) -> Entry | None:
        try:
            structure = learner.search(part, start)
        except NothingFoundError as reason:
            note_skipped(learner, str(reason))
            return None
        return cls(learner, structure, structure.fit(part))


def note_skipped(learner: Learner, reason: str) -> None:
    logging.getLogger("langrdp.portfolio").debug("skipped %s: %s", learner.name, reason)
