"""How well models predict steps that they were not learned from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, Stream, stream
from langrdp.model.parts import LOSS_UNIT, Replay

NEGLIGIBLE = 1e-3  # nats a step: smoothing alone makes such differences, with no variance


@dataclass(frozen=True)
class Losses:
    """Several models' log-losses on the same steps. Those of shards add."""

    steps: int
    sums: Ints
    products: Ints  # of two models' losses, as Python's integers, which cannot overflow
    unseen: Ints  # for each model, the steps that its own log never held in their state

    def __add__(self, other: Losses) -> Losses:
        return Losses(*(getattr(self, name) + getattr(other, name) for name in vars(self)))

    def loss(self, model: int) -> float:
        """In nats a step."""
        return float(self.sums[model] * LOSS_UNIT / self.steps)

    def standard_error(self, model: int, rival: int) -> float:
        """Of the difference between two losses."""
        n, products = self.steps, self.products
        square = products[model, model] - 2 * products[model, rival] + products[rival, rival]
        variance = square * LOSS_UNIT**2 / n - (self.loss(model) - self.loss(rival)) ** 2
        return float(np.sqrt(max(variance, 0) / n))

    def beats(self, model: int, rival: int, *, errors: float) -> bool:
        """Whether a model's loss is lower than a rival's by this many standard errors."""
        margin = errors * max(self.standard_error(model, rival), NEGLIGIBLE)
        return self.loss(rival) - self.loss(model) > margin


def count_losses(
    models: Sequence[Callable[[Stream], Replay]],
    fold: Fold,
    shard: Shard,
    *,
    after: int = 0,
    of_endings: bool = False,
) -> Losses:
    """Score the models on the steps after time `after`: on their outcomes, or their endings."""
    log = stream(shard, fold)
    scored = log.times() > after
    scored[log.bounds[1:] - 1] = False
    replays = [model(log) for model in models]
    loss = np.array([(r.ending_loss if of_endings else r.outcome_loss)[scored] for r in replays])
    products = np.einsum("is,js->ij", loss, loss, dtype=np.int64).astype(object)
    unseen = np.array([np.count_nonzero(replay.unseen[scored]) for replay in replays])
    return Losses(int(scored.sum()), loss.sum(axis=1, dtype=np.int64), products, unseen)
