"""Reading on this machine: results, and then a large log's shards, wait in temporary files."""

import operator
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import FileError
from langrdp.core.progress import Progress
from langrdp.counting.executor import PLACES, Coded, Handle, Outline, ShardedLog, Work
from langrdp.counting.shards import Shards
from langrdp.counting.spill import Scratch, Spilled
from langrdp.counting.threads import local_shards, thread_count
from langrdp.episodes.episodes import Episodes, joined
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

    def has_room(self, size: int) -> bool:
        return not self._spill or size <= self._memory / 8

    def log(self, outline: Outline, encode: Work, drafts: Sequence[Handle], size: int) -> Log:
        with self._threads() as apply:
            shards = apply(lambda draft: encode(self.get(draft)), drafts)
            if not self.has_room(size):
                return _LogInFiles(outline, shards, self._memory)
            coded = list(shards)
        whole = joined(list(map(outline.episodes, coded)))
        places = np.concatenate([shard[PLACES] for shard in coded])
        return whole if (places[1:] >= places[:-1]).all() else whole.take(np.argsort(places))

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
        loaders = [partial(self._shard, number) for number in range(len(self._kept))]
        return local_shards(loaders, self._memory // 2)

    def _shard(self, number: int) -> Episodes:
        kept = self._kept[number].items()
        return self._outline.episodes({name: Scratch.fetch(array) for name, array in kept})

    def _places(self) -> list[Ints]:
        return [Scratch.fetch(kept[PLACES]) for kept in self._kept]
