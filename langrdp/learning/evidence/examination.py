"""Add to a winner's held-out figures what a careful reader would ask next."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

from langrdp.core.errors import warn
from langrdp.learning.evidence.markov import best_markov
from langrdp.learning.evidence.stability import stability
from langrdp.learning.evidence.subjects import Trial, order_gain
from langrdp.learning.factored.learner import forgetful
from langrdp.learning.selection.losses import Losses
from langrdp.model.evidence import LogLoss
from langrdp.model.rdp import RDP

FEW_GROUPS = (
    "The log has fewer than three groups, or one of them is most of it, so groups cannot be held "
    "out. The error bars go by {}, and say nothing of new groups. Log more groups."
)


def examined(
    loss: LogLoss, model: RDP, trials: Sequence[Trial], losses: Losses, winner: int
) -> LogLoss:
    """`winner` is a place in `losses`, after the baselines', and `model` is of the whole log."""
    first, baseline = trials[0].holdout, min(0, 1, key=losses.loss)
    if first.has_groups and not (first.by_episode and first.held_out.by_group):
        warn(FEW_GROUPS.format("episode" if first.by_episode else "stretch of time"))
    # A Markov model of whole observations would lose to trees, whatever those remember.
    if not model.is_factored or len(model.form.observations) == 1:
        holdouts = [trial.holdout for trial in trials]
        loss = replace(loss, markov=best_markov(holdouts, losses, winner, model.is_chooser))
    if not model.memory.remembers:
        return loss
    if model.is_factored:
        loss = _beside_columns(loss, trials)
    return replace(
        loss,
        order_gain=order_gain(trials, losses, winner, baseline) if loss.history_matters else None,
        stability=stability(model, [trial[:2] for trial in trials]),
    )


def _beside_columns(loss: LogLoss, trials: Sequence[Trial]) -> LogLoss:
    """Against trees on the last observation, lest what columns save be put down to memory."""
    each = (holdout.losses_of([model, forgetful(holdout.training)]) for holdout, model, _ in trials)
    losses = reduce(add, each)
    if losses.loss(1) >= min(loss.last_observation, loss.memoryless):
        return loss
    error = losses.gain(0, 1, "outcomes").error
    return replace(loss, last_observation=losses.loss(1), standard_error=error)
