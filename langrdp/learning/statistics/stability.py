"""How much a model owes to the particular episodes that it was learned from."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, Stream, stream
from langrdp.learning.holdout import Holdout
from langrdp.model.chooser.chooser import Chooser
from langrdp.model.chooser.reader import Reader
from langrdp.model.evidence import Stability
from langrdp.model.hidden.predictor import BeliefTable
from langrdp.model.parts import LOSS_UNIT, Replay
from langrdp.model.rdp import RDP

RESOLUTION = 2**20  # probabilities are summed as integers, so that shards add exactly
MOST_STATES = 2**53 - 1  # that a file can hold


def stability(model: RDP, folds: Sequence[tuple[Holdout, RDP]]) -> Stability:
    """The folds' models are the resamples, so nothing more is learned."""
    alphabet, sums = folds[0][0].training.log.alphabet, np.zeros(2, np.int64)
    own = model.predictor.replayer(alphabet)
    for holdout, other in folds:
        query = partial(_shift, own, other.predictor.replayer(alphabet), holdout.held_out)
        sums += holdout.training.shards.ask(partial(query, holdout.after))
    shift = float(f"{sums[0] / RESOLUTION / max(sums[1], 1):.3g}")
    return Stability(tuple(_size(other) for _, other in folds), shift)


def _size(model: RDP) -> int:
    """A grid of beliefs is as fine as the budget allows, so its size tells nothing."""
    table = model.predictor
    if isinstance(table, Chooser) and isinstance(table.machine, Reader):
        table = table.machine.inner
    return table.sketch.size if isinstance(table, BeliefTable) else min(model.n_states, MOST_STATES)


def _shift(
    one: Callable[[Stream], Replay],
    other: Callable[[Stream], Replay],
    fold: Fold,
    after: int,
    shard: Shard,
) -> Ints:
    """The sum of the changes in the steps' probabilities, and the number of steps."""
    log = stream(shard, fold)
    scored = log.times() > after
    scored[log.bounds[1:] - 1] = False
    first, second = (np.exp(-LOSS_UNIT * each(log).outcome_loss[scored]) for each in (one, other))
    return np.array([np.rint(RESOLUTION * np.abs(first - second)).sum(), len(first)], np.int64)
