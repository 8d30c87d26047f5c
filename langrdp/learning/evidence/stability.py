"""How much a model owes to the particular episodes that it was learned from."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, stream
from langrdp.learning.selection.holdout import Holdout
from langrdp.model.evidence import Stability
from langrdp.model.rdp import RDP
from langrdp.model.replay import LOSS_UNIT, Replayer

RESOLUTION = 2**20  # probabilities are summed as integers, so that shards add exactly
MOST_STATES = 2**53 - 1  # that a file can hold


def stability(model: RDP, folds: Sequence[tuple[Holdout, RDP]]) -> Stability:
    """The folds' models are the resamples, so nothing more is learned."""
    alphabet, sums = folds[0][0].training.log.alphabet, np.zeros(2, np.int64)
    own = model.replayer(alphabet)
    for holdout, other in folds:
        query = partial(_shift, own, other.replayer(alphabet), holdout.held_out)
        sums += holdout.training.shards.ask(partial(query, holdout.after))
    shift = float(f"{sums[0] / RESOLUTION / max(sums[1], 1):.3g}")
    return Stability(tuple(_size(other) for _, other in folds), shift)


def _size(model: RDP) -> int:
    """A grid of beliefs is as fine as the budget allows, so its size tells nothing."""
    return model.memory.hidden_states or min(model.n_states, MOST_STATES)


def _shift(
    one: Replayer,
    other: Replayer,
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
