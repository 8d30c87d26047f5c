"""Tell memory from mere differences between subjects.

If some subjects are always better than others, then the past predicts the future though nothing
is remembered. Such a gain survives two things that a memory does not: reordering an episode's
steps, and losing its opening.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Ints, Words
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, Stream, buckets, stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.keys import mix
from langrdp.learning.selection.holdout import Holdout
from langrdp.learning.selection.losses import CLEARLY, Gain, Losses, summed_losses
from langrdp.model.rdp import RDP
from langrdp.model.replay import LOSS_UNIT, Replayer

SHUFFLES = 4  # in a row, each around another observation
LEAST_IF_CLEAR, LEAST_IF_UNCLEAR = 0.1, 0.5  # of the gain, that a new order must cost
LATE = 0.2  # of the gain, that must outlast the opening; in short episodes little more does


class Trial(NamedTuple):
    """A fold, and what was learned without it."""

    holdout: Holdout
    model: RDP
    baseline: RDP


def order_gain(trials: Sequence[Trial], losses: Losses, model: int, baseline: int) -> float | None:
    """What the order of the steps clearly adds to the gain of one model of `losses` over another.

    It is None where differences between subjects cannot account for the rest.
    """
    gain = losses.gain(model, baseline).mean
    if not trials[0].holdout.by_episode or gain <= 0:
        return None
    late = _summed(_late, trials)
    if late.steps == 0 or late.gain(0, 1).mean * late.steps < LATE * gain * losses.steps:
        return None
    shuffled = _summed(_shuffled, trials).by_cluster(0, "both")
    cost = Gain.of((shuffled - losses.by_cluster(model, "both")) * LOSS_UNIT, losses.sizes)
    counts = cost.mean > gain * (LEAST_IF_CLEAR if cost.exceeds(CLEARLY) else LEAST_IF_UNCLEAR)
    return cost.mean if counts else 0.0


def _summed(query: Callable[..., Losses], trials: Sequence[Trial]) -> Losses:
    tables = []
    for holdout, *models in trials:
        part = holdout.training
        replayers = [model.replayer(part.log.alphabet) for model in models]
        tables.append(
            part.shards.ask(partial(query, part.log.alphabet, replayers, holdout.held_out))
        )
    return sum(tables[1:], tables[0])


def shuffle(alphabet: Alphabet, log: Stream, seeds: Words) -> Stream:
    """Permute the loops that leave one of an episode's observations and come back to it.

    Each step still follows the same observation, so a Markov chain finds it as likely as before.
    """
    events, bounds, times = log.events, log.bounds, log.times()
    episode = np.repeat(np.arange(len(seeds)), np.diff(bounds))
    for _ in range(SHUFFLES):
        seeds, seen = mix(seeds), _observations(alphabet)[events]
        pivot = seen[bounds[:-1] + (seeds % (np.diff(bounds) - 1).astype(np.uint64)).astype(int)]
        is_pivot = seen == pivot[episode]
        visits = np.cumsum(is_pivot) - is_pivot  # before each position
        loop, total = visits - visits[bounds[:-1]][episode], visits[bounds[1:] - 1][episode]
        draw = (mix(seeds[episode] + loop.astype(np.uint64)) >> np.uint64(34)).astype(np.int64) + 1
        place = np.where(loop == 0, 0, np.where(visits == total, 2**31 - 1, draw))
        events = events[np.argsort((episode << 31) + place * (times > 0), kind="stable")]
    return log._replace(events=events)


def _shuffled(alphabet: Alphabet, models: Sequence[Replayer], fold: Fold, shard: Shard) -> Losses:
    log, bucket = stream(shard, fold), buckets(shard, fold).astype(np.int64)
    log, lengths = shuffle(alphabet, log, _seeds(log, bucket)), np.diff(log.bounds)
    return summed_losses(models[:1], log, np.repeat(bucket, lengths), log.times() >= 0)


def _late(alphabet: Alphabet, models: Sequence[Replayer], fold: Fold, shard: Shard) -> Losses:
    """Each episode loses up to half of its steps, and only those are scored that follow an
    observation which has come round again. A cut of one length could keep a clock in time.
    """
    log, bucket = stream(shard, fold), buckets(shard, fold).astype(np.int64)
    lengths = np.diff(log.bounds)
    draw = (_seeds(log, bucket) >> np.uint64(1)).astype(np.int64)
    lost = np.minimum(1 + draw % np.maximum((lengths - 1) // 2, 1), lengths - 2)
    events, lengths = log.events[log.times() >= np.repeat(lost, lengths)], lengths - lost
    late = Stream(events, np.append(0, np.cumsum(lengths)), log.surplus[:0])
    firsts, seen = late.bounds[:-1], _observations(alphabet)
    # A log that has no first observations has none after the cut.
    blank = seen[log.events[log.bounds[:-1]]] == alphabet.observation_code(None)
    events[firsts] = np.where(
        blank, log.events[log.bounds[:-1]], alphabet.first_event + seen[events[firsts]]
    )
    episode = np.repeat(np.arange(len(lengths)), lengths)
    again = _repeats(episode * (len(seen) + 1) + seen[events])
    scored = np.roll(again, 1) & (late.times() > 0)
    return summed_losses(models, late, bucket[episode], scored)


def _seeds(log: Stream, bucket: Ints) -> Words:
    """Of each episode, from nothing that depends on its shard or on the order of its steps."""
    contents = np.add.reduceat(mix(log.events.astype(np.uint64)), log.bounds[:-1])
    return mix(contents + bucket.astype(np.uint64))


def _observations(alphabet: Alphabet) -> Ints:
    """Of each event, with -1 for an ending."""
    return np.append(alphabet.move_observation[alphabet.event_move], [-1, -1])


def _repeats(keys: Ints) -> Bools:
    again = np.ones(len(keys), bool)
    again[np.unique(keys, return_index=True)[1]] = False
    return again
