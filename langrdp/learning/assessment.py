"""Judge a model on another log, and families of languages against each other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from langrdp.core.errors import ArgumentError
from langrdp.counting.counts import find
from langrdp.counting.runs import event_counts
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.episodes.log import Log, checked_log
from langrdp.episodes.schema import UNKNOWN
from langrdp.languages import families
from langrdp.learning.adact.tests import LanguageTest
from langrdp.learning.learners import learn
from langrdp.learning.scoring import HeldOutLosses, of_outcomes, translate
from langrdp.model.rdp import RDP, Arrows, check_model


@dataclass(frozen=True)
class Score:
    """How a model predicts a log's steps. Losses are nats a step, and lower is better."""

    steps: int
    log_loss: float
    memoryless: float  # the loss of the model's own counts, pooled over its states
    unseen_share: float  # of the steps, those that the model never saw in their state


def score(rdp: RDP, episodes: Log) -> Score:
    """Score a model on episodes that it was not learned from."""
    log = checked_log(episodes)
    check_model("rdp", rdp)
    alphabet, codes = log.alphabet, translate(log.alphabet, rdp.alphabet)[2]
    if (codes == UNKNOWN).all():
        raise ArgumentError(
            f"The log shares no step with the model: it has {tuple(alphabet.step(0))}, and the "
            f"model {tuple(rdp.alphabet.step(0))}. Check which of its columns are read."
        )
    own, pooled = (of_outcomes(model, alphabet) for model in (rdp, _forgetful(rdp)))
    with open_shards(log) as shards:
        losses = HeldOutLosses.of([own, pooled], shards, EVERYTHING)
        counts = shards.ask(partial(event_counts, own.automaton, EVERYTHING))
    counts = counts.where(counts.keys % alphabet.n_events < alphabet.first_event)
    state, step = np.divmod(counts.keys, alphabet.n_events)
    width = rdp.alphabet.n_events
    keys = np.where(codes[step] == UNKNOWN, -1, state * width + codes[step])
    unseen = find(rdp.arrows.source * width + rdp.arrows.event, keys) < 0
    share = float(counts.counts @ unseen / log.n_steps)
    return Score(log.n_steps, losses.loss(0), losses.loss(1), share)


def _forgetful(rdp: RDP) -> RDP:
    """The model with all of its states pooled into one."""
    n_events, source = rdp.alphabet.n_events, np.minimum(rdp.arrows.source, 1)
    keys, index = np.unique(source * n_events + rdp.arrows.event, return_inverse=True)
    times = np.bincount(index, rdp.arrows.times).astype(np.int64)
    arrows = Arrows(
        keys // n_events, keys % n_events, np.ones_like(keys), times, np.zeros(len(keys))
    )
    none = np.zeros(2, np.int64)
    return replace(rdp, arrows=arrows, ended=none, cut=none, layers=None, separators={})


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
