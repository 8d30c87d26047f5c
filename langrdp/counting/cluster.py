"""Logs on a Dask cluster: shards stay on the workers, which answer queries and sum the replies."""

from __future__ import annotations

import operator
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial, reduce
from itertools import accumulate, count
from typing import Any

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError, LangRDPError, import_extra
from langrdp.core.progress import Progress, quietly
from langrdp.counting.executor import PLACES, Coded, Handle, Outline, ShardedLog, Work
from langrdp.counting.shards import Reply, Shard, Shards
from langrdp.counting.spill import DEFAULT_MEMORY, Scratch
from langrdp.counting.threads import open_shards
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.log import Log

FAN_IN = 8  # of the tree in which replies are summed
ROOT_FAN_IN = 2
WORKER_SECONDS = 20  # for which a cluster may have no worker
QUEUE_SECONDS = 600  # the same, once its manager has asked for some


class ClusterError(LangRDPError):
    """A cluster cannot be reached, or cannot finish the work."""


def on_cluster(log: Log, client: Any) -> Log:
    """A log that is already read, with its shards sent to the client's workers."""
    if isinstance(log, ClusterLog):
        if log.executor.client is not client:
            raise ArgumentError("This log was read with another client. Pass that one, or none.")
        return log
    executor = DaskExecutor(client, 2 * DEFAULT_MEMORY)
    with open_shards(log) as here:
        parts = here.ask(lambda shard: [shard.load()], light=True)
    cuts = -(-len(executor.seats()) // len(parts))
    outline = Outline(log.alphabet, log.horizon, log.n_episodes, log.n_steps)
    shards = [cut for part in parts for cut in part.split(cuts)]
    starts = accumulate(map(len, shards), initial=0)
    coded = [
        shard.arrays() | {PLACES: np.arange(len(shard)) + start}
        for shard, start in zip(shards, starts, strict=False)
    ]
    # Sent as part of their tasks, not scattered, so that the scheduler can restore a lost one.
    with executor.dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        return executor.log(outline, dict, coded)


class DaskExecutor:
    """An executor whose results are futures. Dask works out again any that a lost worker held."""

    def __init__(self, client: Any, memory: int, progress: Progress = quietly) -> None:
        self.distributed = import_extra("distributed", "dask")
        self.dask = import_extra("dask", "dask")
        if not isinstance(client, self.distributed.Client):
            raise ArgumentError(f"client={client!r} must be a dask.distributed.Client.")
        self.client, self.memory, self._progress = client, memory, progress

    def seats(self) -> list[str]:
        """Each worker's address, once for each of its threads."""
        with self._failures():
            threads = self.client.nthreads() or self._await_worker()
        seats = [(seat, worker) for worker, n in threads.items() for seat in range(n)]
        return [worker for _, worker in sorted(seats)]

    def submit(self, work: Work, *arguments: Any, seat: str | None = None) -> Handle:
        place = {"workers": [seat], "allow_other_workers": True} if seat else {}
        with self._failures():
            return self.client.submit(work, *arguments, pure=False, **place)

    def map(self, work: Work, *arguments: Sequence[Any], stage: str = "") -> list[Handle]:
        seats = self.seats()
        rows = zip(*map(self._futures, arguments), strict=True)
        held = [self.submit(work, *row, seat=seats[i % len(seats)]) for i, row in enumerate(rows)]
        for done, future in enumerate(held if stage else [], 1):
            self._wait(future)
            self._progress(stage, done, len(held))
        return held

    def total(self, work: Work, items: Sequence[Handle], add: Work = operator.add) -> Handle:
        return self.sum([self.submit(work, item) for item in items], add)[0]

    def sum(self, terms: list[Handle], add: Work = operator.add, most: int = 1) -> list[Handle]:
        """The terms, added in a tree until at `most` so many are left."""
        while len(terms) > most:
            starts = range(0, len(terms), FAN_IN)
            terms = [self.submit(reduce, add, terms[i : i + FAN_IN]) for i in starts]
        return terms

    def get(self, held: Handle) -> Any:
        self._wait(held)
        with self._failures():
            return held.result()

    def has_room(self, size: int) -> bool:
        return False

    def log(self, outline: Outline, encode: Work, drafts: Sequence[Handle], size: int = 0) -> Log:
        coded = self.map(encode, drafts)
        self.get(self.total(len, coded))
        return ClusterLog(outline, self, coded)

    def _await_worker(self) -> dict[str, int]:
        """Each worker's threads, once there is a worker."""
        # An adaptive cluster starts none until a task is waiting.
        demand, start = self.client.submit(int, pure=False), time.monotonic()
        while not (threads := self.client.nthreads()):
            is_coming = getattr(self.client.cluster, "requested", None)
            if time.monotonic() - start > (QUEUE_SECONDS if is_coming else WORKER_SECONDS):
                raise ClusterError("The cluster has no worker. Start one with `dask worker`.")
            time.sleep(0.1)
        demand.release()
        return dict(threads)

    def _wait(self, future: Handle) -> None:
        with self._failures():
            while not future.done():
                try:
                    future.exception(timeout=1)
                except TimeoutError:
                    self.seats()  # with no worker left, Dask would wait for ever
            if future.status == "error":
                future.result()  # which raises what the worker did

    def _futures(self, items: Sequence[Any]) -> Sequence[Any]:
        lazy = len(items) and self.dask.is_dask_collection(items[0])
        return self.client.compute(list(items)) if lazy else items

    @contextmanager
    def _failures(self) -> Iterator[None]:
        if self.client.status != "running":
            raise ClusterError("The cluster's client is closed, or has lost its scheduler.")
        try:
            yield
        except self.distributed.KilledWorker as error:
            raise ClusterError(
                "Workers keep dying at the same task, most likely for lack of memory. Give them "
                "more, or lower --memory (in Python, memory=)."
            ) from error
        except (CancelledError, OSError, ImportError) as error:
            raise ClusterError(
                f"The cluster failed: {error}. Check that its scheduler runs, and that its "
                "workers have this version of langrdp and can read the log."
            ) from error


class ClusterLog(ShardedLog):
    def __init__(self, outline: Outline, executor: DaskExecutor, coded: list[Handle]) -> None:
        super().__init__(outline, "on a cluster")
        self.executor, self._coded = executor, coded

    def _shard(self, number: int) -> Episodes:
        return self._outline.episodes(self.executor.get(self._coded[number]))

    def _places(self) -> list[Ints]:
        places = self.executor.map(operator.itemgetter(PLACES), self._coded)
        return list(map(self.executor.get, places))

    @contextmanager
    def shards(self) -> Iterator[Shards]:
        seats = self.executor.seats()[: len(self._coded)]
        make = partial(_ThreadShards, self._outline, self.executor.memory // 2)
        seated = [
            (self.executor.submit(make, self._coded[i :: len(seats)], seat=seat), seat)
            for i, seat in enumerate(seats)
        ]
        try:
            yield _ClusterShards(self.executor, seated)
        finally:
            seated.clear()


class _ClusterShards:
    """An ask costs one task for each worker's thread, however many shards there are."""

    def __init__(self, executor: DaskExecutor, seated: list[tuple[Handle, str]]) -> None:
        self._executor, self._seated, self._turns = executor, seated, count()

    def ask(self, query: Callable[[Shard], Reply], *, light: bool = False) -> Reply:
        answer = partial(_ThreadShards.answer, query=query, turn=next(self._turns))
        replies = [
            self._executor.submit(answer, shards, seat=seat) for shards, seat in self._seated
        ]
        # The tree's root is here, which saves a round trip through the scheduler.
        sums = self._executor.sum(replies, most=ROOT_FAN_IN)
        reply: Reply = reduce(operator.add, map(self._executor.get, sums))
        return reply


class _ThreadShards:
    """The shards that one thread of a worker answers for."""

    def __init__(self, outline: Outline, memory: int, coded: list[Coded]) -> None:
        self._made_from = outline, memory, coded
        self._shards: list[Shard] = []
        self._turn = -1

    def __reduce__(self) -> tuple[Any, ...]:
        return _ThreadShards, self._made_from  # a copy that Dask moves or spills keeps nothing

    def answer(self, query: Callable[[Shard], Reply], turn: int) -> Reply:
        # The shards' caches are valid only if they have answered each earlier query exactly once.
        if not self._shards or turn != self._turn + 1:
            self._start_afresh()
        self._turn = turn
        replies: Iterator[Reply] = map(query, self._shards)
        return reduce(operator.add, replies)

    def _start_afresh(self) -> None:
        outline, memory, coded = self._made_from
        scratch = Scratch(memory)
        self._shards = [Shard(partial(outline.episodes, each), scratch) for each in coded]
