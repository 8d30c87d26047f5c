"""Walk a log one time step at a time, as a layered automaton is built over it."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.kernels import kernel
from langrdp.counting.counts import Counts, bucket, find
from langrdp.counting.shards import Reply, Shard, Shards
from langrdp.counting.stream import Fold, by_time, stream
from langrdp.episodes.alphabet import Alphabet


@dataclass(frozen=True)
class Traffic:
    """How often each event happened in each state, keyed by `state * n_events + event`."""

    times: Counts
    surplus: Counts  # the sums of `Stream.surplus`

    def __add__(self, other: Traffic) -> Traffic:
        return Traffic(self.times + other.times, self.surplus + other.surplus)


class Suffixes(NamedTuple):
    """One shard's suffixes at one time, grouped by the candidate that they follow."""

    shard: Shard
    fold: Fold
    time: int
    members: Ints  # episodes, numbered as in `ByTime`
    bounds: Ints  # where each candidate's members begin


@dataclass
class Walk:
    """The layers so far. A shard keeps a cursor, so that one more layer costs it one step."""

    alphabet: Alphabet
    fold: Fold
    edges: list[Ints] = field(default_factory=list)  # by time: `state * n_moves + move`, sorted
    targets: list[Ints] = field(default_factory=list)  # by time: where each of those leads
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def traffic(self, shard: Shard) -> Traffic:
        """What happens next in the states of the last layer."""
        time, log = len(self.targets), by_time(shard, self.fold)
        events = log.events[log.at(time)]
        n_events = self.alphabet.n_events
        keys = _keys(self._cursor(shard, time - 1), self._targets(time - 1), n_events, events)
        if self.alphabet.reward_bins:
            surplus = stream(shard, self.fold).surplus[log.begins[: len(events)] + time]
            sums = Counts.tally(keys, surplus.astype(np.int64))
        else:
            sums = Counts.sum([])
        return Traffic(Counts.tally(keys), sums)

    def suffixes(self, shard: Shard) -> Suffixes:
        time, log = len(self.edges) - 1, by_time(shard, self.fold)
        going = len(log.events[log.at(time + 1)])
        groups = bucket(self._cursor(shard, time)[:going], len(self.edges[time]))
        return Suffixes(shard, self.fold, time, *groups)

    def _targets(self, time: int) -> Ints:
        return self.targets[time] if time >= 0 else np.zeros(1, np.int64)

    def _cursor(self, shard: Shard, time: int) -> Ints:
        """The edge that each episode took at this time."""
        log = by_time(shard, self.fold)
        clock, cursor = shard.cached(
            ("cursor", self.name), lambda: (np.array([-1]), np.zeros(len(log.begins), np.int32))
        )
        for now in range(clock[0] + 1, time + 1):
            events = log.events[log.at(now)][: len(log.events[log.at(now + 1)])]
            moves = self.alphabet.event_move.astype(np.int32).take(events)
            keys = _keys(cursor, self._targets(now - 1), self.alphabet.n_moves, moves)
            cursor[: len(keys)], clock[0] = find(self.edges[now], keys), now
        return cursor


@kernel
def _keys(cursor: Ints, targets: Ints, width: int, symbols: Ints) -> Ints:
    keys = np.empty(len(symbols), np.int64)
    for i in range(len(symbols)):
        keys[i] = targets[np.uint32(cursor[i])] * width + symbols[i]
    return keys


@dataclass(frozen=True)
class Layer:
    """The candidates of one time, as a test sees them: their sizes, and a way to ask for more."""

    alphabet: Alphabet
    time: int
    remaining: int  # steps to the horizon
    sizes: Ints
    shards: Shards
    walk: Walk

    @property
    def edges(self) -> Ints:
        return self.walk.edges[self.time]

    def ask(self, count: Callable[[Suffixes], Reply]) -> Reply:
        return self.shards.ask(partial(_count, self.walk, count))


def _count(walk: Walk, count: Callable[[Suffixes], Reply], shard: Shard) -> Reply:
    return count(walk.suffixes(shard))
