"""Judge a model on another log, and families of languages against each other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.errors import ArgumentError
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.episodes.log import Log, checked_log
from langrdp.languages import families
from langrdp.learning.adact.tests import LanguageTest
from langrdp.learning.annotation import as_mixture, by_episode
from langrdp.learning.learners import learn
from langrdp.learning.scoring import count_losses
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

    def __getstate__(self) -> dict[str, object]:
        return {"by_episode": self.by_episode} | vars(self)


def score(rdp: RDP | Mixture, episodes: Log) -> Score:
    """Score a model on episodes that it was not learned from.

    A chooser is scored on the choices. A mixture is not told an episode's kind: it predicts
    each step from those before it.
    """
    log = checked_log(episodes)
    mixture = as_mixture(rdp, log)
    found = _score_mixture(rdp, log) if isinstance(rdp, Mixture) else _score_model(rdp, log)
    vars(found)["_by_episode"] = partial(by_episode, mixture, log)
    return found


def _score_model(rdp: RDP, log: Log) -> Score:
    replayers = [
        each.replayer(log.alphabet) for each in (rdp.predictor, rdp.predictor.memoryless())
    ]
    with open_shards(log) as shards:
        losses = shards.ask(partial(count_losses, replayers, EVERYTHING))
    return Score(log.n_steps, losses.loss(0), losses.loss(1), float(losses.unseen[0] / log.n_steps))


def _score_mixture(mixture: Mixture, log: Log) -> Score:
    """Without memory it still has its kinds."""
    forgetful = [replace(model, predictor=model.predictor.memoryless()) for model in mixture.models]
    members, pooled = mixture.members(log), replace(mixture, models=tuple(forgetful)).members(log)
    losses = (
        -float(mixture.mixed(each.outcomes).sum()) / log.n_steps for each in (members, pooled)
    )
    unseen = float((mixture.posterior(members) * members.unseen).sum())
    return Score(log.n_steps, next(losses), next(losses), unseen / log.n_steps)


@dataclass(frozen=True)
class Ranking:
    """What AdaCT-H makes of a log with one family."""

    family: families.Family
    languages: int  # as written
    states: int
    log_loss: float  # on held-out episodes, in nats a step
    seconds: float


def rank_families(
    episodes: Log, candidates: Sequence[families.FamilyLike], *, delta: float = 0.05
) -> list[Ranking]:
    """The families in order of held-out fit, the smaller first where that is equal."""
    log, rankings = checked_log(episodes), []
    if not isinstance(candidates, list | tuple) or not candidates:
        raise ArgumentError(f"candidates={candidates!r} must be a list such as ['X(1, 1)', 'G3'].")
    chosen = list(map(families.family, candidates))
    learn(log, test=LanguageTest("{ . }"))  # so that no family's time includes loading the kernels
    for family in chosen:
        began = time.perf_counter()
        rdp = learn(log, test=LanguageTest(family, delta=delta))
        seconds = time.perf_counter() - began
        if rdp.evidence is None or rdp.evidence.log_loss is None:
            raise ArgumentError(
                f"The model of {family} cannot be scored: the log has too few episodes to hold "
                "some out, or the model is too large. Log more episodes, or drop that family."
            )
        loss = rdp.evidence.log_loss.model
        rankings.append(Ranking(family, family.size(log), rdp.n_states, loss, seconds))
    return sorted(rankings, key=lambda ranking: (round(ranking.log_loss, 4), ranking.languages))
