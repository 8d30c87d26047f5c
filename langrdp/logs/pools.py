"""Where the work of reading is done and its results are held: here, or in `cluster`."""

import operator
import os
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from langrdp.core.errors import FileError
from langrdp.core.progress import Progress
from langrdp.counting.shards import Shards, StoredLog
from langrdp.counting.spill import Kept, Scratch
from langrdp.counting.threads import local_shards, thread_count
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.log import Log

Held: TypeAlias = Any  # stands for a result, and is replaced by it when passed to a function
Work: TypeAlias = Callable[..., Any]
Coded: TypeAlias = dict[str, NDArray[Any]]  # the arrays of an Episodes


@dataclass(frozen=True)
class Outline:
    """What is known of a log without asking its shards."""

    alphabet: Alphabet
    horizon: int
    n_episodes: int
    n_steps: int


class ShardedLog(StoredLog):
    def __init__(self, outline: Outline, place: str) -> None:
        self.alphabet, self.horizon = outline.alphabet, outline.horizon
        self.n_episodes, self.n_steps = outline.n_episodes, outline.n_steps
        self._place = place

    def __len__(self) -> int:
        return self.n_episodes

    def __repr__(self) -> str:
        sizes = f"{self.n_episodes:,} episodes, {self.n_steps:,} steps, horizon {self.horizon}"
        return f"<Log {self._place}: {sizes}>"


class Pool(Protocol):
    def map(self, work: Work, *arguments: Sequence[Any], stage: str = "") -> list[Held]:
        """The results of `work`, whose progress is reported if it names its `stage`."""

    def total(self, work: Work, items: Sequence[Held], add: Work = operator.add) -> Held: ...

    def get(self, held: Held) -> Any: ...

    def log(self, outline: Outline, encode: Work, drafts: Sequence[Held]) -> Log:
        """The log whose shards' arrays are `encode(draft)`."""


class LocalPool:
    """Threads of this process. Unless there is only one batch, results wait in files."""

    def __init__(self, memory: int, progress: Progress, spill: bool) -> None:
        self._memory, self._progress, self._spill = memory, progress, spill

    def map(self, work: Work, *arguments: Sequence[Any], stage: str = "") -> list[Held]:
        keep = _Spilled if self._spill else lambda result: result
        with self._threads() as apply:
            results = []
            for result in apply(lambda *items: keep(work(*map(self.get, items))), *arguments):
                results.append(result)
                if stage:
                    self._progress(stage, len(results), len(arguments[0]))
            return results

    def total(self, work: Work, items: Sequence[Held], add: Work = operator.add) -> Held:
        with self._threads() as apply:
            return reduce(add, apply(lambda item: work(self.get(item)), items))

    def get(self, held: Held) -> Any:
        if isinstance(held, _Spilled):
            return held.load()
        return held.compute() if hasattr(held, "dask") else held

    def log(self, outline: Outline, encode: Work, drafts: Sequence[Held]) -> Log:
        step_bytes = 12 if outline.alphabet.reward_bins else 4
        size = step_bytes * outline.n_steps + 21 * outline.n_episodes
        with self._threads() as apply:
            coded = apply(lambda draft: encode(self.get(draft)), drafts)
            if self._spill and size > self._memory / 8:
                return _LogInFiles(outline, coded, self._memory)
            return Episodes(outline.alphabet, outline.horizon, **_joined(list(coded)))

    @contextmanager
    def _threads(self) -> Iterator[Callable[..., Iterator[Any]]]:
        threads = ThreadPoolExecutor(thread_count())
        try:
            yield threads.map if self._spill else map
        except OSError as error:
            raise FileError(
                f"Cannot keep the log's shards in {tempfile.gettempdir()}: {error.strerror}. "
                "Point TMPDIR at a folder with room."
            ) from error
        finally:
            threads.shutdown(cancel_futures=True)


class _Spilled:
    """A result in a private temporary file, which lasts as long as this object."""

    def __init__(self, result: object) -> None:
        handle, name = tempfile.mkstemp(prefix="langrdp-")
        self._path = Path(name)
        weakref.finalize(self, self._path.unlink, missing_ok=True)
        with os.fdopen(handle, "wb") as file:
            pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)

    def load(self) -> Any:
        with self._path.open("rb") as file:
            return pickle.load(file)


class _LogInFiles(ShardedLog):
    def __init__(self, outline: Outline, shards: Iterator[Coded], memory: int) -> None:
        super().__init__(outline, "in temporary files")
        self._memory = memory
        scratch = Scratch(0)
        weakref.finalize(self, scratch.close)
        self._kept = [
            {name: scratch.keep(array) for name, array in coded.items()} for coded in shards
        ]

    def shards(self) -> AbstractContextManager[Shards]:
        return local_shards([partial(self._load, kept) for kept in self._kept], self._memory // 2)

    def _load(self, kept: dict[str, Kept]) -> Episodes:
        arrays = {name: Scratch.fetch(array) for name, array in kept.items()}
        return Episodes(self.alphabet, self.horizon, **arrays)


def _joined(shards: list[Coded]) -> Coded:
    if len(shards) == 1:
        return shards[0]
    joined = {name: np.concatenate([coded[name] for coded in shards]) for name in shards[0]}
    lengths = np.concatenate([[0], *(np.diff(coded["offsets"]) for coded in shards)])
    return joined | {"offsets": np.cumsum(lengths)}
