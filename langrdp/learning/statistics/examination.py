"""Add to a winner's held-out figures what a careful reader would ask next."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from langrdp.core.errors import warn
from langrdp.learning.holdout import Holdout
from langrdp.learning.learner import Part
from langrdp.learning.scoring import Losses
from langrdp.learning.statistics.markov import best_markov
from langrdp.learning.statistics.stability import stability
from langrdp.learning.statistics.subjects import Trial, order_gain
from langrdp.model.evidence import LogLoss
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
    loss = replace(loss, markov=best_markov(holdouts, losses, winner))
    if not model.memory.remembers:
        return loss
    trials = [Trial(holdout, models[winner], models[baseline]) for holdout, models, _ in rounds]
    return replace(
        loss,
        order_gain=order_gain(trials, losses, winner, baseline) if loss.history_matters else None,
        stability=stability(model, [trial[:2] for trial in trials]),
    )
