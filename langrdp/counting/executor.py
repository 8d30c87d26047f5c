"""Where the work of reading is done and its results are held: in `local` or in `cluster`."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.shards import StoredLog
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.episodes import Episodes, checked_index, joined
from langrdp.episodes.log import Log

Handle: TypeAlias = Any  # stands for a result, and is replaced by it when passed to a function
Work: TypeAlias = Callable[..., Any]
Coded: TypeAlias = dict[str, Any]  # a shard: the fields of its Episodes, and their PLACES

PLACES = "places"  # numbers that put the episodes of all shards in the log's order
BLOCK = 2**14  # episodes that iteration fetches at once


@dataclass(frozen=True)
class Outline:
    """What is known of a log without asking its shards."""

    alphabet: Alphabet
    horizon: int
    n_episodes: int
    n_steps: int

    def episodes(self, coded: Coded) -> Episodes:
        fields = {name: value for name, value in coded.items() if name != PLACES}
        return Episodes(self.alphabet, self.horizon, **fields)


class ShardedLog(StoredLog):
    def __init__(self, outline: Outline, place: str) -> None:
        self.alphabet, self.horizon = outline.alphabet, outline.horizon
        self.n_episodes, self.n_steps = outline.n_episodes, outline.n_steps
        self._outline, self._place = outline, place
        self._latest: tuple[int, Episodes] | None = None

    @abstractmethod
    def _shard(self, number: int) -> Episodes:
        """A shard's episodes, brought into this process."""

    @abstractmethod
    def _places(self) -> list[Ints]:
        """Each shard's `PLACES`."""

    def __getitem__(self, index: int | slice) -> list[Any] | Episodes:
        """An episode as a trace; or for a slice, a log in memory."""
        chosen = checked_index(index, len(self))
        episodes = self._take(np.array(chosen, ndmin=1))
        return episodes.by_itself() if isinstance(chosen, range) else episodes[0]

    def __iter__(self) -> Iterator[list[Any]]:
        for start in range(0, len(self), BLOCK):
            yield from self._take(np.arange(start, min(start + BLOCK, len(self))))

    def in_order(self, each: Callable[[Episodes], Floats]) -> Floats:
        """A number for each episode. The shards are brought here, one at a time."""
        order, starts = self._index
        shards = map(self._shard, np.flatnonzero(np.diff(starts)).tolist())
        return np.concatenate(list(map(each, shards)))[order]

    def __len__(self) -> int:
        return self.n_episodes

    def __repr__(self) -> str:
        sizes = f"{self.n_episodes:,} episodes, {self.n_steps:,} steps, horizon {self.horizon}"
        return f"<Log {self._place}: {sizes}>"

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        """Where each episode lies among those of all shards, and where each shard's start."""
        places = self._places()
        return np.argsort(np.concatenate(places), kind="stable"), np.cumsum([0, *map(len, places)])

    def _take(self, indices: Ints) -> Episodes:
        order, starts = self._index
        wanted = order[indices]
        shards = starts.searchsorted(wanted, "right") - 1
        parts = []
        for number in np.unique(shards).tolist():
            if not (latest := self._latest) or latest[0] != number:
                self._latest = latest = number, self._shard(number)
            parts.append(latest[1].take(wanted[shards == number] - starts[number]))
        return joined(parts).take(np.argsort(np.argsort(shards, kind="stable")))


class Executor(Protocol):
    def map(self, work: Work, *arguments: Sequence[Any], stage: str = "") -> list[Handle]:
        """The results of `work`, whose progress is reported if it names its `stage`."""

    def total(self, work: Work, items: Sequence[Handle], add: Work = operator.add) -> Handle: ...

    def get(self, held: Handle) -> Any: ...

    def has_room(self, size: int) -> bool:
        """Whether a log of so many bytes may be held in this process's memory."""

    def log(self, outline: Outline, encode: Work, drafts: Sequence[Handle], size: int) -> Log:
        """The log of `size` bytes whose shards are `encode(draft)`."""
