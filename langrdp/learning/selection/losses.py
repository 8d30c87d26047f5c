"""How well models predict steps that they were not learned from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtr, stdtrit

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, Stream, buckets, stream
from langrdp.model.replay import LOSS_UNIT, Replayer

NEGLIGIBLE = 1e-3  # nats a step: smoothing alone makes such differences, with no variance
CHANCE_GAIN = 4.0  # nats on all the held-out steps, which a needless state can save by luck
LARGE = 0.1  # nats a step: more than any difference in smoothing
CLEARLY, DECISIVELY = 2, 3  # standard errors: to win, and to need no more folds

Term: TypeAlias = Literal["outcomes", "endings", "both"]


class Gain(NamedTuple):
    """What one model saves over another, in nats a step."""

    mean: float
    standard_error: float
    clusters: int

    @classmethod
    def of(cls, saved: Floats, steps: Ints | Floats) -> Gain:
        """From the nats saved in each cluster, and its steps."""
        total, n = max(steps.sum(), 1), len(saved)
        mean = saved.sum() / total
        variance = ((saved - mean * steps) ** 2).sum() * n / max(n - 1, 1)
        return cls(float(mean), float(np.sqrt(variance) / total), n)

    def margin(self, errors: float) -> float:
        """So many standard errors, widened by Student's t where the clusters are few."""
        if self.clusters < 2:
            return np.inf
        return float(stdtrit(self.clusters - 1, ndtr(errors))) * self.standard_error

    @property
    def error(self) -> float:
        """The standard error as it is reported: two of it make the margin."""
        return self.margin(2) / 2

    def chance_of_winning(self, share: float, luck: float) -> float:
        """That it is clear once all the folds are in, where this share of them is.

        `luck` is a further deviation of the mean, which the clusters of one fold do not show.
        """
        needed = max(self.margin(CLEARLY) * share**0.5, CLEARLY * NEGLIGIBLE)
        spread = np.hypot(self.margin(1), luck) * (1 - share) ** 0.5
        if not np.isfinite(spread):
            return 0.5
        return float(ndtr((self.mean - needed) / spread)) if spread else float(self.mean > needed)

    def exceeds(self, errors: float) -> bool:
        return self.mean > max(self.margin(errors), errors * NEGLIGIBLE)


@dataclass(frozen=True)
class Losses:
    """Several models' log-losses on the same steps. Those of shards, and of folds, add.

    They are kept by *cluster*: episodes, or groups, whose steps are not independent of each other.
    """

    clusters: Ints
    sizes: Ints  # in steps
    sums: Ints  # by cluster, model, and then: outcomes, endings, and steps unseen in their state

    def __add__(self, other: Losses) -> Losses:
        return Losses.of(*map(np.concatenate, zip(self._arrays, other._arrays, strict=True)))

    @classmethod
    def of(cls, clusters: Ints, sizes: Ints, sums: Ints) -> Losses:
        order = np.argsort(clusters, kind="stable")
        firsts = np.flatnonzero(np.diff(clusters[order], prepend=-1))
        totals = (np.add.reduceat(array[order], firsts) for array in (sizes, sums))
        return cls(clusters[order][firsts], *totals)

    @property
    def _arrays(self) -> tuple[Ints, Ints, Ints]:
        return self.clusters, self.sizes, self.sums

    @property
    def steps(self) -> int:
        return int(self.sizes.sum())

    @property
    def unseen(self) -> Ints:
        """For each model, the steps that its own log never held in their state."""
        return np.asarray(self.sums[:, :, 2].sum(axis=0))

    def loss(self, model: int, of: Term = "outcomes") -> float:
        """In nats a step."""
        return float(self.by_cluster(model, of).sum() * LOSS_UNIT / self.steps)

    def gain(self, model: int, rival: int, of: Term = "both") -> Gain:
        saved = self.by_cluster(rival, of) - self.by_cluster(model, of)
        return Gain.of(saved * LOSS_UNIT, self.sizes)

    def dominates(self, model: int, rival: int) -> bool:
        """Whether it saves much in some clusters and loses next to nothing in the others.

        Such a gain has a large standard error, though there is no doubt of its sign.
        """
        saved = self.by_cluster(rival, "both") - self.by_cluster(model, "both")
        is_large = saved.sum() * LOSS_UNIT > LARGE * self.steps
        return bool(is_large and -saved[saved < 0].sum() < saved.sum() / 10)

    def by_cluster(self, model: int, of: Term) -> Ints:
        outcomes, endings, _ = self.sums[:, model].T
        return np.asarray(outcomes * (of != "endings") + endings * (of != "outcomes"))


def count_losses(
    models: Sequence[Replayer],
    fold: Fold,
    shard: Shard,
    *,
    after: int = 0,
    stretch: int = 0,
) -> Losses:
    """Score the models on what follows time `after`."""
    log = stream(shard, fold)
    scored = log.times() >= after + (after > 0)
    return summed_losses(
        models, log, clusters_of(log, buckets(shard, fold), after, stretch), scored
    )


def clusters_of(log: Stream, bucket: Ints, after: int, stretch: int) -> Ints:
    """Of each position: its episode's bucket or, with `stretch`, that many consecutive times."""
    if stretch:
        return after + (log.times() - after - 1) // stretch
    return np.repeat(bucket.astype(np.int64), np.diff(log.bounds))


def summed_losses(models: Sequence[Replayer], log: Stream, cluster: Ints, scored: Bools) -> Losses:
    scored[log.bounds[1:] - 1] = False
    cluster, is_step = cluster[scored], log.times()[scored] > 0
    firsts = np.flatnonzero(np.diff(cluster, prepend=-1))
    sums = np.zeros((len(firsts), len(models), 3), np.int64)
    for index, model in enumerate(models):
        outcome, ending, unseen = (array[scored] for array in model(log)[:3])
        terms = np.stack([outcome * is_step, ending, unseen * is_step], axis=1)
        sums[:, index] = np.add.reduceat(terms, firsts, dtype=np.int64)
    return Losses.of(cluster[firsts], np.add.reduceat(is_step, firsts, dtype=np.int64), sums)
