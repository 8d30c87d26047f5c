"""The seam between a learner and its log: queries go out, and replies that add come back."""

from __future__ import annotations

import mmap
import operator
import os
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from langrdp.core.errors import ArgumentError

if TYPE_CHECKING:
    from langrdp.core.alphabet import Alphabet
    from langrdp.core.episodes import Episodes

DEFAULT_MEMORY = 512 * 2**20


class Addable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Reply = TypeVar("Reply", bound=Addable)
Arrays: TypeAlias = tuple[NDArray[Any], ...]


@dataclass(frozen=True)
class _Filed:
    """An array's bare bytes in a file: parsing a .npy header would cost more than most queries."""

    path: Path
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def mapped(self) -> NDArray[Any]:
        with self.path.open("r+b", buffering=0) as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0), self.dtype).reshape(self.shape)


Kept: TypeAlias = NDArray[Any] | _Filed


class Scratch:
    """Room for what shards work out: memory up to a budget in bytes, and files after that."""

    def __init__(self, memory: int = DEFAULT_MEMORY) -> None:
        self._free = memory
        self._lock = threading.Lock()
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def has_room(self, arrays: Arrays) -> bool:
        return sum(array.nbytes for array in arrays) <= self._free

    def keep(self, array: NDArray[Any]) -> Kept:
        with self._lock:
            if array.nbytes <= max(self._free, 4096):
                self._free -= array.nbytes
                return array
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="langrdp-")
        handle, name = tempfile.mkstemp(dir=self._folder.name)
        with os.fdopen(handle, "wb") as file:
            array.tofile(file)
        return _Filed(Path(name), array.dtype, array.shape)

    @staticmethod
    def fetch(kept: Kept) -> NDArray[Any]:
        """The array that was kept. One in a file is mapped, not read."""
        return kept.mapped() if isinstance(kept, _Filed) else kept

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()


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


class Log(ABC):
    """Episodes wherever they are held: what a learner may know without asking the shards."""

    alphabet: Alphabet
    horizon: int  # no episode is longer
    n_episodes: int
    n_steps: int

    @abstractmethod
    def shards(self) -> AbstractContextManager[Shards]:
        """The shards, which keep what they work out until the block ends."""


def checked_log(episodes: object) -> Log:
    if not isinstance(episodes, Log):
        raise ArgumentError(
            f"Expected episodes, and got a {type(episodes).__name__}. "
            "Make them with langrdp.read_episodes or Episodes.from_arrays."
        )
    return episodes


class LocalShards:
    """Shards of this process, asked on a pool of threads."""

    def __init__(self, shards: Sequence[Shard], pool: ThreadPoolExecutor) -> None:
        self._shards, self._pool = shards, pool

    def ask(self, query: Callable[[Shard], Reply], *, light: bool = False) -> Reply:
        apply = map if light or len(self._shards) == 1 else self._pool.map
        replies: Iterator[Reply] = apply(query, self._shards)
        return reduce(operator.add, replies)


def thread_count() -> int:
    """The cores that this process may use, or numba's usual setting for fewer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("NUMBA_NUM_THREADS") or cores or 1)


@contextmanager
def local_shards(
    loaders: Sequence[Callable[[], Episodes]], memory: int = DEFAULT_MEMORY
) -> Iterator[Shards]:
    scratch, pool = Scratch(memory), ThreadPoolExecutor(thread_count())
    try:
        yield LocalShards([Shard(load, scratch) for load in loaders], pool)
    finally:
        pool.shutdown(cancel_futures=True)
        scratch.close()
