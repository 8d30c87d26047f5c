"""Shards of this process, asked on a pool of threads."""

import operator
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial, reduce

from langrdp.counting.shards import Reply, Shard, Shards, StoredLog
from langrdp.counting.spill import DEFAULT_MEMORY, Scratch
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.log import Log

SHARD_STEPS = 2**21
THREAD_STEPS = 2**17  # fewer steps than this are not worth a thread
THREAD_EPISODES = 2**12  # nor are fewer episodes, which is all that one layer takes


def open_shards(log: Log) -> AbstractContextManager[Shards]:
    """A log's shards, which keep what they work out until the block ends."""
    if isinstance(log, StoredLog):
        return log.shards()
    assert isinstance(log, Episodes)
    worthwhile = min(log.n_steps // THREAD_STEPS, log.n_episodes // THREAD_EPISODES)
    count = max(1, min(thread_count(), worthwhile))
    count *= -(-log.n_steps // (count * SHARD_STEPS))
    return local_shards([partial(lambda part: part, part) for part in log.split(count)])


class LocalShards:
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
