"""A shard's episodes as one stream of events, and the parts of it that a learner may ask about."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints, spans
from langrdp.core.kernels import kernel
from langrdp.counting.counts import Counts
from langrdp.counting.shards import Shard
from langrdp.counting.spill import Arrays
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.episodes import Episodes

BUCKET_BITS = 16


@dataclass(frozen=True)
class Fold:
    """The episodes in some buckets, each up to its first `steps` steps.

    An episode's *bucket* is the first bits of the hash of its group, or else of its own key.
    """

    buckets: bytes | None = field(default=None, repr=False)  # a bit for each; None for all
    steps: int = 2**62
    by_group: bool = True

    def keeping(self, buckets: Ints) -> Fold:
        kept = np.bincount(buckets, minlength=2**BUCKET_BITS) > 0
        return replace(self, buckets=np.packbits(kept).tobytes())


EVERYTHING = Fold()
GOES_ON, ENDS, CUT = range(3)  # the fates of an episode after an event


class Stream(NamedTuple):
    """Each episode's first observation, steps and ending, one episode after another.

    The *suffix* of a position is the steps after its event.
    """

    events: Ints
    bounds: Ints  # where each episode begins, and the last one ends
    surplus: Ints  # of each exact reward over its bin's, in `reward_unit`s; empty without bins

    def times(self) -> Ints:
        """Of each position, from 0 for a first observation."""
        return np.arange(self.bounds[-1]) - np.repeat(self.bounds[:-1], np.diff(self.bounds))

    def fates(self, end_event: int) -> Ints:
        """What follows each position."""
        return np.maximum(np.roll(self.events, -1) - (end_event - 1), GOES_ON)


def stream(shard: Shard, fold: Fold) -> Stream:
    return Stream(*shard.cached(("stream", fold), lambda: _stream(shard.load(), fold)))


def stream_of(episodes: Episodes, fold: Fold = EVERYTHING) -> Stream:
    return Stream(*_stream(episodes, fold))


def propensities(shard: Shard, fold: Fold) -> Floats:
    """Of each of the stream's steps, or of none if the log has none."""
    episodes, lengths = shard.load(), _outline(shard, fold)[1]
    if episodes.propensities is None:
        return np.empty(0)
    begins = episodes.offsets[:-1][_chosen(_buckets(episodes, fold), fold)]
    return np.asarray(episodes.propensities[spans(begins, begins + lengths)])


def buckets(shard: Shard, fold: Fold) -> Ints:
    """Of each of the stream's episodes."""
    return _outline(shard, fold)[0]


def ranks(shard: Shard, fold: Fold) -> Floats:
    """For each of the stream's episodes, the share of the log that comes before it."""
    episodes = shard.load()
    return episodes.ranks[_chosen(_buckets(episodes, fold), fold)]


def bucket_sizes(fold: Fold, shard: Shard) -> Ints:
    """Two rows: the episodes in each bucket, and their steps."""
    bucket, lengths, _ = _outline(shard, fold)
    sizes = [np.bincount(bucket, weights, 2**BUCKET_BITS) for weights in (None, lengths)]
    return np.array(sizes, np.int64)


def length_counts(fold: Fold, shard: Shard) -> Counts:
    return Counts.tally(_outline(shard, fold)[1])


def ending_times(fold: Fold, shard: Shard) -> Counts:
    """The lengths of the episodes that end by themselves."""
    _, lengths, ended = _outline(shard, fold)
    return Counts.tally(lengths[ended])


def _outline(shard: Shard, fold: Fold) -> tuple[Ints, Ints, Bools]:
    """The bucket and the length of each of a fold's episodes, and whether it ended."""

    def compute() -> Arrays:
        episodes = shard.load()
        return _buckets(episodes, fold), np.diff(episodes.offsets), episodes.ended

    bucket, lengths, ended = shard.cached(("outline", fold.by_group), compute)
    chosen = _chosen(bucket, fold)
    whole = lengths[chosen] <= fold.steps
    return bucket[chosen], np.minimum(lengths[chosen], fold.steps), ended[chosen] & whole


def _buckets(episodes: Episodes, fold: Fold) -> Ints:
    keys = episodes.keys if episodes.groups is None or not fold.by_group else episodes.groups
    return (keys >> np.uint64(64 - BUCKET_BITS)).astype(np.int32)


def _chosen(bucket: Ints, fold: Fold) -> Ints | slice:
    if fold.buckets is None:
        return slice(None)
    return np.flatnonzero(np.unpackbits(np.frombuffer(fold.buckets, np.uint8))[bucket])


def event_rewards(alphabet: Alphabet) -> Floats:
    """Of each event. That of a bin is the one value that stands for it."""
    rewards = np.array(alphabet.rewards)[alphabet.step_reward]
    return np.pad(rewards, (0, alphabet.n_events - len(rewards)))


def reward_unit(alphabet: Alphabet) -> float:
    """Rewards are summed as integers of this unit, so that the order of shards cannot matter."""
    widest = max((high - low for low, high in alphabet.reward_bins or ()), default=0.0)
    return float(2.0 ** (np.frexp(widest)[1] - 29))


def _stream(episodes: Episodes, fold: Fold) -> Arrays:
    alphabet = episodes.alphabet
    chosen = _chosen(_buckets(episodes, fold), fold)
    begins, full = episodes.offsets[:-1][chosen], np.diff(episodes.offsets)[chosen]
    lengths = np.minimum(full, fold.steps)
    bounds = np.concatenate([[0], np.cumsum(lengths + 2)])
    events = _spread(episodes.steps, begins, bounds)
    events[bounds[:-1]] = alphabet.first_event + episodes.first[chosen]
    ended = episodes.ended[chosen] & (lengths == full)
    events[bounds[1:] - 1] = np.where(ended, alphabet.end_event, alphabet.cut_event)
    if episodes.exact_rewards is None:
        return events, bounds, np.empty(0, np.int32)
    binned = np.array(alphabet.rewards)[alphabet.step_reward][episodes.steps]
    surplus = np.rint((episodes.exact_rewards - binned) / reward_unit(alphabet))
    return events, bounds, _spread(surplus.astype(np.int32), begins, bounds)


@kernel
def _spread(values: Ints, begins: Ints, bounds: Ints) -> Ints:
    """A value for each step, moved to that step's place in the stream."""
    spread = np.zeros(bounds[-1], np.int32)
    for episode, begin in enumerate(begins):
        places, steps = spread[bounds[episode] + 1 : bounds[episode + 1] - 1], values[begin:]
        for i in range(len(places)):
            places[i] = steps[i]
    return spread


class ByTime(NamedTuple):
    """The stream turned on its side: the events of each time together, longest episode first."""

    events: Ints
    bounds: Ints  # where each time's events begin
    begins: Ints  # where each episode, in this order, begins in the stream

    def at(self, time: int) -> slice:
        """The events after `time` steps: at 0, the first observations."""
        last = len(self.bounds) - 1
        return slice(self.bounds[min(time, last)], self.bounds[min(time + 1, last)])


def by_time(shard: Shard, fold: Fold) -> ByTime:
    def compute() -> Arrays:
        events, bounds, _ = _stream(shard.load(), fold)  # not kept: AdaCT-H needs only the columns
        sizes = np.diff(bounds)
        begins = bounds[:-1][np.argsort(-sizes, kind="stable")]
        reaching = np.cumsum(np.bincount(sizes)[::-1])[::-1][1:]
        times = np.concatenate([[0], np.cumsum(reaching)])
        return _transpose(events, begins, times), times, begins

    return ByTime(*shard.cached(("by time", fold), compute))


@kernel
def _transpose(events: Ints, begins: Ints, times: Ints) -> Ints:
    turned = np.empty_like(events)
    for first in range(0, len(begins), 256):  # a few episodes at a time stay in the cache
        for time in range(len(times) - 1):
            column = turned[times[time] : times[time + 1]][first : first + 256]
            if len(column) == 0:
                break
            for i, begin in enumerate(begins[first : first + len(column)]):
                column[i] = events[np.uint64(begin + time)]
    return turned
