"""Reading on this machine: results, and then a large log's shards, wait in temporary files."""

import operator
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np

from langrdp.core.errors import FileError
from langrdp.core.progress import Progress
from langrdp.counting.executor import Coded, Handle, Outline, ShardedLog, Work
from langrdp.counting.shards import Shards
from langrdp.counting.spill import Kept, Scratch, Spilled
from langrdp.counting.threads import local_shards, thread_count
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.log import Log


class LocalExecutor:
    """Threads of this process. Unless there is only one batch, results wait in files."""

    def __init__(self, memory: int, progress: Progress, spill: bool) -> None:
        self._memory, self._progress, self._spill = memory, progress, spill

    def map(self, work: Work, *arguments: Sequence[Any], stage: str = "") -> list[Handle]:
        keep = Spilled if self._spill else lambda result: result
        with self._threads() as apply:
            results = []
            for result in apply(lambda *items: keep(work(*map(self.get, items))), *arguments):
                results.append(result)
                if stage:
                    self._progress(stage, len(results), len(arguments[0]))
            return results

    def total(self, work: Work, items: Sequence[Handle], add: Work = operator.add) -> Handle:
        with self._threads() as apply:
            return reduce(add, apply(lambda item: work(self.get(item)), items))

    def get(self, held: Handle) -> Any:
        if isinstance(held, Spilled):
            return held.load()
        return held.compute() if hasattr(held, "dask") else held

    def log(self, outline: Outline, encode: Work, drafts: Sequence[Handle]) -> Log:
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


class _LogInFiles(ShardedLog):
    def __init__(self, outline: Outline, shards: Iterator[Coded], memory: int) -> None:
        super().__init__(outline, "in temporary files")
        self._memory = memory
        scratch = Scratch(0)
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
