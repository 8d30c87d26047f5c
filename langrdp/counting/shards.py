"""The seam between a learner and its log: queries go out, and replies that add come back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

from langrdp.counting.spill import Arrays, Kept, Scratch
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.log import Log


class Addable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Reply = TypeVar("Reply", bound=Addable)


class Shard:
    """Some of a log's episodes, and what earlier queries worked out from them.

    Everything that it keeps can be worked out again, so a lost shard costs only time.
    """

    def __init__(self, load: Callable[[], Episodes], scratch: Scratch) -> None:
        self.load = load
        self._scratch = scratch
        self._kept: dict[Hashable, list[Kept]] = {}

    def cached(self, key: Hashable, compute: Callable[[], Arrays], *, spill: bool = True) -> Arrays:
        """The arrays under `key`, computed on first use. Writes to them last.

        Past the budget they go to files or, without `spill`, are computed again each time.
        """
        if key not in self._kept:
            arrays = compute()
            if not spill and not self._scratch.has_room(arrays):
                return arrays
            self._kept[key] = [self._scratch.keep(array) for array in arrays]
        return tuple(map(Scratch.fetch, self._kept[key]))


class Shards(Protocol):
    def ask(self, query: Callable[[Shard], Reply], *, light: bool = False) -> Reply:
        """The sum of every shard's reply. A query must pickle, and may be run more than once.

        A `light` query is too quick to be worth a thread.
        """


@dataclass(frozen=True)
class Lightly:
    """The same shards, for a small part of the log: a query is light unless it says otherwise."""

    shards: Shards

    def ask(self, query: Callable[[Shard], Reply], *, light: bool = True) -> Reply:
        return self.shards.ask(query, light=light)


class StoredLog(Log, ABC):
    """A log whose episodes are held outside this process's memory."""

    @abstractmethod
    def shards(self) -> AbstractContextManager[Shards]:
        """The shards, which keep what they work out until the block ends."""
