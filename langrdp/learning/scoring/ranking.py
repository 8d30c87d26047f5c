"""`rank_families`: which languages serve the paper's method best on a log."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from langrdp.core.errors import ArgumentError
from langrdp.episodes.log import Log, checked_log
from langrdp.languages import families
from langrdp.learning.adact.tests import LanguageTest
from langrdp.learning.learn import learn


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
    """The families in order of held-out fit, the smaller first where that is equal.

    Args:
        episodes: The log.
        candidates: Families of languages, as DSL text or `Family` objects.
        delta: Of the language test that AdaCT-H runs with each.

    Returns:
        For each family, its size, the states and held-out log-loss of its model, and the time.
    """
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
