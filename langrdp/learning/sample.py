"""Some of a log's episodes in this process, for a search that needs more than counts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Self

import numpy as np

from langrdp.core.arrays import Floats, Ints, Words, spans
from langrdp.counting.shards import Shard
from langrdp.counting.stream import (
    BUCKET_BITS,
    EVERYTHING,
    Fold,
    Stream,
    buckets,
    event_rewards,
    propensities,
    reward_unit,
    stream,
)
from langrdp.counting.threads import open_shards
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.episodes import AsLogged, Episodes
from langrdp.episodes.keys import mix
from langrdp.learning.part import Part
from langrdp.learning.selection.holdout import subsample
from langrdp.model.rows import RowFormat

EXCERPT_STEPS = 200_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Its episodes are in a random order that owes nothing to the log's rows or shards."""

    form: RowFormat
    stream: Stream
    buckets: Ints  # of each episode

    @classmethod
    def of(cls, part: Part, most_steps: float = inf) -> Self:
        """About so many of a part's steps, or all of them."""
        form, part = part.form, subsample(part, most_steps) if most_steps < inf else part
        replies = part.shards.ask(partial(_episodes, part.fold))
        events, lengths, bucket, hashes = map(np.concatenate, zip(*replies, strict=True))
        order, stops = np.argsort(hashes, kind="stable"), np.cumsum(lengths)
        events = events[spans((stops - lengths)[order], stops[order])]
        bounds = np.append(0, np.cumsum(lengths[order]))
        return cls(form, Stream(events, bounds, events[:0]), bucket[order])

    @property
    def events(self) -> Ints:
        return self.stream.events

    def episodes(self) -> list[Ints]:
        return np.split(self.events, self.stream.bounds[1:-1])

    def head(self, positions: float) -> Self:
        """The first episodes, up to about so many positions."""
        events, bounds, none = self.stream
        bounds = bounds[: np.searchsorted(bounds, positions) + 1]
        if bounds[-1] == len(events):
            return self
        stream = Stream(events[: bounds[-1]], bounds, none)
        return replace(self, stream=stream, buckets=self.buckets[: len(bounds) - 1])

    @contextmanager
    def relabelled(self, alphabet: Alphabet, events: Ints) -> Iterator[Part]:
        """A log of its own, with these events at the same positions."""
        episodes = _as_episodes(alphabet, events, self.stream.bounds, self.buckets)
        with open_shards(episodes) as shards:
            yield Part(episodes, shards, EVERYTHING)


def excerpt(part: Part) -> Episodes:
    """Up to about `EXCERPT_STEPS` of a part, in memory, in a `Sample`'s order and without keys."""
    alphabet, part = part.log.alphabet, subsample(part, EXCERPT_STEPS)
    replies = part.shards.ask(partial(_in_full, part.fold))
    events, lengths, bucket, hashes, surplus, chances = map(
        np.concatenate, zip(*replies, strict=True)
    )
    episodes = _as_episodes(alphabet, events, np.append(0, np.cumsum(lengths)), bucket)
    if len(surplus):
        exact = event_rewards(alphabet)[events] + surplus * reward_unit(alphabet)
        episodes = replace(episodes, exact_rewards=exact[events < alphabet.first_event])
    episodes = replace(episodes, propensities=chances if len(chances) else None)
    ordered = episodes.take(np.argsort(hashes, kind="stable"))
    return replace(
        ordered, keys=episodes.keys, ranks=episodes.ranks, as_logged=AsLogged(is_excerpt=True)
    )


def held(whole: Part) -> Episodes:
    """The log for a model to keep. A cluster or its files may not last, so of those an excerpt."""
    return whole.log if isinstance(whole.log, Episodes) else excerpt(whole)


def _as_episodes(alphabet: Alphabet, events: Ints, bounds: Ints, bucket: Ints) -> Episodes:
    return Episodes(
        alphabet,
        horizon=max(int(np.diff(bounds).max()) - 2, 1),
        first=(events[bounds[:-1]] - alphabet.first_event).astype(np.int32),
        steps=events[events < alphabet.first_event].astype(np.int32),
        offsets=bounds - 2 * np.arange(len(bounds)),
        ended=events[bounds[1:] - 1] == alphabet.end_event,
        keys=mix(np.arange(len(bucket), dtype=np.uint64)),
        groups=bucket.astype(np.uint64) << np.uint64(64 - BUCKET_BITS),
    )


def numerals(n: int) -> tuple[str, ...]:
    """Labels whose order by text is their order by number."""
    return tuple(f"{i:0{len(str(n))}}" for i in range(n))


def history_hashes(log: Stream) -> Words:
    """For each position, a hash of its episode up to there."""
    each = mix((log.times().astype(np.uint64) << np.uint64(32)) + log.events.astype(np.uint64))
    sums = np.cumsum(each)
    return np.asarray(sums - np.repeat((sums - each)[log.bounds[:-1]], np.diff(log.bounds)))


def _episodes(fold: Fold, shard: Shard) -> list[tuple[Ints, Ints, Ints, Words]]:
    log, bucket = stream(shard, fold), buckets(shard, fold)
    hashes = mix(history_hashes(log)[log.bounds[1:] - 1] + bucket.astype(np.uint64))
    return [(np.array(log.events), np.diff(log.bounds), bucket, hashes)]


def _in_full(fold: Fold, shard: Shard) -> list[tuple[Ints, Ints, Ints, Words, Ints, Floats]]:
    surplus = np.array(stream(shard, fold).surplus)
    return [(*_episodes(fold, shard)[0], surplus, propensities(shard, fold))]
