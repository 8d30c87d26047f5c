"""A log recoded shard by shard, wherever its shards are."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

from langrdp.counting.counts import Counts
from langrdp.counting.shards import Reply, Shard, Shards
from langrdp.counting.spill import Arrays
from langrdp.episodes.log import Log
from langrdp.learning.learner import Part
from langrdp.model.chooser.recoding import Recoding, pair_counts


class Recoder:
    """It gives each part of a log as the chooser saw it, and as the same object each time."""

    def __init__(self, whole: Part) -> None:
        self.recoding = Recoding.of(whole.log.alphabet, whole.shards.ask(_pairs))
        log = self._log = Log()
        log.alphabet, log.horizon = self.recoding.alphabet, whole.log.horizon
        log.n_episodes, log.n_steps = whole.log.n_episodes, whole.log.n_steps
        self._parts: dict[Part, Part] = {}

    def __call__(self, part: Part) -> Part:
        recoded = Part(self._log, _RecodedShards(part.shards, self.recoding), part.fold)
        return self._parts.setdefault(part, recoded)


def _pairs(shard: Shard) -> Counts:
    return pair_counts(shard.load())


@dataclass(frozen=True, eq=False)
class _RecodedShards:
    shards: Shards
    recoding: Recoding

    def ask(self, query: Callable[[Shard], Reply], **how: bool) -> Reply:
        return self.shards.ask(partial(_answer, self.recoding, query), **how)


def _answer(recoding: Recoding, query: Callable[[Shard], Reply], shard: Shard) -> Reply:
    return query(_RecodedShard(shard, recoding))


class _RecodedShard(Shard):
    """What it works out is kept by the shard under it, apart from that one's own."""

    def __init__(self, shard: Shard, recoding: Recoding) -> None:
        self._shard = shard
        self.load = lambda: recoding.recode(shard.load())

    def cached(self, key: Hashable, compute: Callable[[], Arrays], *, spill: bool = True) -> Arrays:
        return self._shard.cached(("recoded", key), compute, spill=spill)
