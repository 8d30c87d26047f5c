"""`score`: how a model predicts another log."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.episodes.log import Log, checked_log
from langrdp.learning.scoring.annotation import as_mixture, by_episode, p_values
from langrdp.learning.selection.losses import count_losses
from langrdp.model.mixture import Mixture
from langrdp.model.rdp import RDP


@dataclass(frozen=True)
class Score:
    """How a model predicts a log's steps. Losses are nats a step, and lower is better."""

    steps: int
    log_loss: float
    memoryless: float  # the loss of the model's own counts, pooled over its states
    unseen_share: float  # of the steps, those that the model never saw in their state

    @cached_property
    def by_episode(self) -> Floats:
        """Each episode's log-probability, its ending included, in the log's order.

        It is worked out when first read, and is no field, so that `asdict` stays small.
        """
        return np.asarray(vars(self).pop("_by_episode", list)())

    @cached_property
    def p_values(self) -> Floats:
        """For each episode, the chance that a normal one is as odd. It too waits to be read."""
        return np.asarray(vars(self).pop("_p_values", list)())

    def __getstate__(self) -> dict[str, object]:
        return {"by_episode": self.by_episode, "p_values": self.p_values} | vars(self)


def score(rdp: RDP | Mixture, episodes: Log) -> Score:
    """Score a model on episodes that it was not learned from.

    A chooser is scored on the choices. A mixture is not told an episode's kind: it predicts
    each step from those before it.

    Args:
        rdp: A model or a mixture.
        episodes: A log that was read with the same columns as the model's own.

    Returns:
        The log-loss in nats a step, beside that of the same counts with no memory, and each
        episode's log-probability and p-value.
    """
    log = checked_log(episodes)
    mixture = as_mixture(rdp, log)
    found = _score_mixture(rdp, log) if isinstance(rdp, Mixture) else _score_model(rdp, log)
    vars(found)["_by_episode"] = partial(by_episode, mixture, log)
    vars(found)["_p_values"] = partial(p_values, mixture, log)
    return found


def _score_model(rdp: RDP, log: Log) -> Score:
    replayers = [rdp.replayer(log.alphabet), rdp.replayer(log.alphabet, forgetful=True)]
    with open_shards(log) as shards:
        losses = shards.ask(partial(count_losses, replayers, EVERYTHING))
    return Score(log.n_steps, losses.loss(0), losses.loss(1), float(losses.unseen[0] / log.n_steps))


def _score_mixture(mixture: Mixture, log: Log) -> Score:
    """Without memory it still has its kinds."""
    members, pooled = mixture.members(log), mixture.members(log, forgetful=True)
    losses = (
        -float(mixture.mixed(each.outcomes).sum()) / log.n_steps for each in (members, pooled)
    )
    unseen = float((mixture.posterior(members) * members.unseen).sum())
    return Score(log.n_steps, next(losses), next(losses), unseen / log.n_steps)
