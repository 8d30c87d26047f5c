"""Add to a winner's held-out figures what a careful reader would ask next."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

from langrdp.core.errors import warn
from langrdp.learning.factored.learner import forgetful
from langrdp.learning.holdout import Holdout
from langrdp.learning.learner import Part
from langrdp.learning.scoring import Losses
from langrdp.learning.statistics.markov import best_markov
from langrdp.learning.statistics.stability import stability
from langrdp.learning.statistics.subjects import Trial, order_gain
from langrdp.model.evidence import LogLoss
from langrdp.model.factored.predictor import FactoredPredictor
from langrdp.model.rdp import RDP

FEW_GROUPS = (
    "The log has fewer than three groups, or one of them is most of it, so groups cannot be held "
    "out. The error bars go by {}, and say nothing of new groups. Log more groups."
)


class Round(NamedTuple):
    """One fold of a contest."""

    holdout: Holdout
    models: Sequence[RDP]  # by entrant
    outcomes: Part  # what they learned from, as a log whose outcomes are what they predict


def examined(
    loss: LogLoss, model: RDP, rounds: Sequence[Round], losses: Losses, winner: int, baseline: int
) -> LogLoss:
    """`winner` and `baseline` are places among the entrants, and `model` is of the whole log."""
    first = rounds[0].holdout
    if first.has_groups and not (first.by_episode and first.held_out.by_group):
        warn(FEW_GROUPS.format("episode" if first.by_episode else "stretch of time"))
    holdouts = [replace(each.holdout, training=each.outcomes) for each in rounds]
    has_trees = isinstance(model.predictor, FactoredPredictor)
    # A Markov model of whole observations would lose to trees, whatever those remember.
    if not has_trees or len(model.alphabet.schema.observations.columns) == 1:
        loss = replace(loss, markov=best_markov(holdouts, losses, winner))
    if not model.memory.remembers:
        return loss
    trials = trials_of(rounds, winner, baseline)
    if has_trees:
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


def trials_of(rounds: Sequence[Round], winner: int, baseline: int) -> list[Trial]:
    return [Trial(holdout, models[winner], models[baseline]) for holdout, models, _ in rounds]
