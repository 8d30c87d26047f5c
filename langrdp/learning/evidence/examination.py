"""Add to a winner's held-out figures what a careful reader would ask next."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from langrdp.core.errors import warn
from langrdp.learning.evidence.gains import Trial, gains_of
from langrdp.learning.evidence.markov import best_markov
from langrdp.learning.evidence.stability import stability
from langrdp.learning.options import Options
from langrdp.learning.sample import excerpt
from langrdp.learning.scoring.annotation import peaks_of
from langrdp.learning.selection.losses import Losses
from langrdp.model.evidence import HISTORY, INPUTS, SUBJECT, TIME, LogLoss
from langrdp.model.mixture import Mixture
from langrdp.model.oddness import Oddness
from langrdp.model.rdp import RDP

FEW_GROUPS = (
    "A model rests on fewer than three groups, or mostly on one, so groups cannot be held out. Its "
    "error bars go by {}, and say nothing of new groups. Log more groups."
)


def held_out_oddness(trials: Sequence[Trial]) -> Oddness | None:
    if not trials[0].holdout.by_episode:
        return None
    peaks = (
        peaks_of(Mixture((model,), (1.0,)), excerpt(replace(fold.training, fold=fold.held_out)))
        for fold, model, *_ in trials
    )
    surprise, steps, *_ = map(np.concatenate, zip(*peaks, strict=True))
    return Oddness.of(surprise, steps)


def examined(
    loss: LogLoss,
    model: RDP,
    trials: Sequence[Trial],
    losses: Losses,
    winner: int,
    options: Options,
) -> LogLoss:
    """`winner` is a place in `losses`, after the baselines', and `model` is of the whole log."""
    first = trials[0].holdout
    if first.has_groups and not (first.by_episode and first.held_out.by_group):
        warn(FEW_GROUPS.format("episode" if first.by_episode else "stretch of time"))
    # A Markov model of whole observations would lose to trees, whatever those remember.
    if not model.is_factored or len(model.form.observations) == 1:
        holdouts = [trial.holdout for trial in trials]
        loss = replace(loss, markov=best_markov(holdouts, losses, winner, model.is_chooser))
    loss = replace(loss, gains=(gains := gains_of(trials, options)))
    if model.is_factored or model.chooses_by_sum:  # what columns save is not memory's doing
        unclear = sum(gains[name].value for name in (TIME, SUBJECT) if not gains[name].is_clear)
        by_columns = max(loss.memoryless - gains[INPUTS].value - unclear, loss.model)
        loss = replace(loss, last_observation=min(loss.last_observation, by_columns))
    if not model.memory.remembers:
        return loss
    order_gain = gains[HISTORY].value * gains[HISTORY].is_clear if gains[SUBJECT].is_clear else None
    return replace(loss, order_gain=order_gain, stability=stability(model, [t[:2] for t in trials]))
