"""Ways to learn from one part of a log and judge on another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.counting.shards import Lightly, Shard
from langrdp.counting.stream import Fold, bucket_sizes, length_counts
from langrdp.learning.part import Part
from langrdp.learning.selection.losses import Losses, count_losses
from langrdp.model.rdp import RDP

FOLDS = 5
SAMPLE_STEPS = 250_000  # the most that a search learns from, at an effort of 1
HELD_OUT_STEPS = 50_000  # more would hardly sharpen a comparison
# A sample of a large log is not made smaller than this, so that it has some of every kind.
LEAST_EPISODES, LEAST_BUCKETS, LEAST_LENGTH = 300, 20, 1_000
LIGHT_STEPS = 200_000  # a query about fewer is not worth a thread
STRETCHES = 10  # that stand in for episodes in the error bars, where later steps are held out


@dataclass(frozen=True)
class Holdout:
    training: Part
    held_out: Fold
    share: float  # of the steps, about, that are learned from
    after: int = 0  # only the held-out fold's steps after this time are scored

    @property
    def by_episode(self) -> bool:
        return self.after == 0

    @property
    def stretch(self) -> int:
        """How many consecutive times make a cluster, or 0 if episodes do."""
        return 0 if self.by_episode else -((self.after - self.held_out.steps) // STRETCHES)

    @property
    def units(self) -> str:
        """What is held out, in words."""
        if not self.by_episode:
            return "later steps"
        return "other groups" if self.held_out.by_group and self.has_groups else "other episodes"

    @property
    def has_groups(self) -> bool:
        return bool(self.training.shards.ask(_has_groups, light=True))

    def losses_of(self, models: Sequence[RDP]) -> Losses:
        replayers = [model.replayer(self.training.log.alphabet) for model in models]
        query = partial(
            count_losses, replayers, self.held_out, after=self.after, stretch=self.stretch
        )
        return self.training.shards.ask(query)


def _has_groups(shard: Shard) -> int:
    return int(
        shard.cached("has groups", lambda: (np.array([shard.load().groups is not None]),))[0][0]
    )


def holdouts(part: Part, most_steps: float = np.inf) -> Iterator[Holdout]:
    """Up to five splits that hold out different steps, and learn from `most_steps` or so at most.

    They hold out whole groups, or failing that whole episodes, or failing that the later steps.
    """
    # A part that has chosen its buckets has also chosen what they are buckets of.
    for by_group in (True, False) if part.fold.buckets is None else (part.fold.by_group,):
        buckets = _Buckets.of(replace(part, fold=replace(part.fold, by_group=by_group)))
        if np.count_nonzero(buckets.steps) > 2 and 3 * buckets.steps.max() <= 2 * buckets.n_steps:
            return _by_bucket(buckets, most_steps)
    return _by_time(part, most_steps)


def subsample(part: Part, most_steps: float) -> Part:
    """About so many of a part's steps, or all of them."""
    buckets = _Buckets.of(part)
    return buckets.part_with(buckets.steps >= 0, most_steps)[0]


def _by_bucket(buckets: _Buckets, most_steps: float) -> Iterator[Holdout]:
    """Runs of buckets with a fifth of the steps each, so that the keys cannot skew the shares."""
    middles = np.cumsum(buckets.steps) - buckets.steps / 2
    folds = np.minimum(FOLDS * middles // buckets.n_steps, FOLDS - 1)
    for fold in np.unique(folds[buckets.steps > 0])[::-1]:
        training, steps = buckets.part_with(folds != fold, most_steps)
        held_out = buckets.part_with(folds == fold, HELD_OUT_STEPS)[0].fold
        yield Holdout(training, held_out, steps / buckets.n_steps)


def _by_time(part: Part, most_steps: float) -> Iterator[Holdout]:
    """The last three fifths of the steps in turn, each after learning from those before it."""
    lengths = part.shards.ask(partial(length_counts, part.fold))
    going = np.cumsum(np.bincount(lengths.keys, lengths.counts)[::-1])[::-1]
    steps = np.cumsum(going) - going[0]  # up to each time
    marks = np.linspace(0, min(steps[-1], most_steps + HELD_OUT_STEPS), FOLDS + 1)
    cuts = np.unique(np.searchsorted(steps, marks[2:])).tolist()
    for cut, stop in zip(cuts[-2::-1], cuts[:0:-1], strict=True):
        training = replace(part, fold=replace(part.fold, steps=cut))
        yield Holdout(training, replace(part.fold, steps=stop), steps[cut] / steps[-1], cut)


@dataclass(frozen=True)
class _Buckets:
    """Those of a part that hold an episode, in order."""

    part: Part
    numbers: Ints
    episodes: Ints
    steps: Ints

    @classmethod
    def of(cls, part: Part) -> _Buckets:
        sizes = part.shards.ask(partial(bucket_sizes, part.fold))
        numbers = np.flatnonzero(sizes[0])
        return cls(part, numbers, *sizes[:, numbers])

    @property
    def n_steps(self) -> int:
        return int(self.steps.sum())

    def part_with(self, chosen: Bools, most_steps: float) -> tuple[Part, float]:
        """The first of the chosen buckets, or the first steps of those; and its size."""
        episodes, steps = np.cumsum(self.episodes[chosen]), np.cumsum(self.steps[chosen])
        enough = np.searchsorted(steps, most_steps), np.searchsorted(episodes, LEAST_EPISODES)
        last = min(max(*map(int, enough), LEAST_BUCKETS - 1), len(steps) - 1)
        fold, size = self.part.fold.keeping(self.numbers[chosen][: last + 1]), steps[last]
        length = max(most_steps / episodes[last], LEAST_LENGTH)
        if size > 2 * length * episodes[last]:
            fold, size = replace(fold, steps=int(length)), length * episodes[last]
        shards = Lightly(self.part.shards) if size < LIGHT_STEPS else self.part.shards
        return Part(self.part.log, shards, fold), float(size)
