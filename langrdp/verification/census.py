"""A property checked on a log itself, with no model."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import betaincinv

from langrdp.core.arrays import Bools, Floats, Ints, Words
from langrdp.core.wording import counted, shortlist
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold
from langrdp.counting.threads import open_shards
from langrdp.episodes.log import Log
from langrdp.languages import CodedDFA, Language
from langrdp.languages.vacuity import vacuous_for
from langrdp.verification.witnesses import by_event, fates, keys_of, witnesses
from langrdp.verification.wording import Printable, chance, headline, percent, trace_lines


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LogVerdict(Printable):
    """How many of a log's episodes break a property, and what that says of episodes like them.

    Attributes:
        holds: False if any breaks it; True if none does, and the lower bound reaches
            `confidence`; otherwise None.
        n_broken: The number of episodes that break it. `episodes` has their keys, in order.
        n_undecided: Those that were cut off before it was settled.
        probability: The share that do not break it.
        bounds: `(low, high)` for the chance that a new episode of the same policy satisfies it.
        counterexample: The shortest violation, as a trace, and `episode` its key.
    """

    holds: bool | None
    vacuous: bool
    reason: str
    n_episodes: int
    n_broken: int
    n_undecided: int
    episodes: list[Any]
    probability: float
    bounds: tuple[float, float]
    counterexample: list[Any] | None
    episode: Any
    confidence: float
    horizon: int
    _property: str

    def __bool__(self) -> bool:
        return self.holds is True

    def __str__(self) -> str:
        low, high = map(chance, self.bounds)
        lines = [
            f"{headline(self.holds, self.vacuous)}: {self._property}, in the log.",
            f"Probability {chance(self.probability)} ({low} to {high} at "
            f"{percent(self.confidence)} confidence).",
            self.reason,
        ]
        return "\n".join(lines + (trace_lines(self.counterexample) if self.counterexample else []))


def census(log: Log, language: Language, horizon: int, confidence: float, title: str) -> LogVerdict:
    dfa, n = language.coded(log.alphabet), log.n_episodes
    with open_shards(log) as shards:
        shortest = witnesses(shards, log.alphabet, dfa, horizon, None)
        replies = shards.ask(partial(_tally, by_event(log.alphabet, dfa), dfa, Fold(steps=horizon)))
    is_broken, is_kept, groups, ranks = map(
        np.concatenate, zip(*(r[:4] for r in replies), strict=True)
    )
    keys = [key for reply in replies for key in reply[4]]
    keys = [keys[i] for i in np.argsort(ranks, kind="stable")]
    risk, undecided = (1 - confidence) / 2, int((~is_broken & ~is_kept).sum())
    low, high = _least_share(is_kept, groups, risk), 1 - _least_share(is_broken, groups, risk)
    holds = False if keys else low >= confidence or None
    named = (
        shortlist([repr(key) for key in keys[:7]], 6)
        if len(keys) < 7
        else f"the first is {keys[0]!r}"
    )
    reason = f"It is broken by {len(keys):,} of {counted(n, 'episode')}{f': {named}' * bool(keys)}."
    if undecided:
        reason += f" The log cuts off {undecided:,} before it is settled."
    if holds is None:
        reason += " That is too few to rule a violation out. Log more episodes."
    vacuity = vacuous_for(language, log.alphabet, "log") if holds is not False else None
    return LogVerdict(
        holds=holds,
        vacuous=bool(vacuity),
        reason=" ".join(filter(None, [vacuity, reason])),
        n_episodes=n,
        n_broken=len(keys),
        n_undecided=undecided,
        episodes=keys,
        probability=1 - len(keys) / n,
        bounds=(low, high),
        counterexample=shortest[0].trace if shortest else None,
        episode=shortest[0].key if shortest else None,
        confidence=confidence,
        horizon=horizon,
        _property=title,
    )


def _tally(
    table: Ints, dfa: CodedDFA, fold: Fold, shard: Shard
) -> list[tuple[Bools, Bools, Words, Floats, list[Any]]]:
    episodes, (is_broken, is_kept, _, _) = shard.load(), fates(table, dfa, fold, shard)
    groups = episodes.keys if episodes.groups is None else episodes.groups
    keys = keys_of(episodes, np.flatnonzero(is_broken).tolist())
    return [(is_broken, is_kept, groups, episodes.ranks[is_broken], keys)]


def _least_share(marks: Bools, groups: Words, risk: float) -> float:
    """Clopper and Pearson's bound, for as many episodes as the groups are worth."""
    group, share = np.unique(groups, return_inverse=True)[1], marks.mean()
    sizes, deviations = np.bincount(group), np.bincount(group, marks - share)
    worth = sizes.sum() ** 2 / (sizes @ sizes)  # if each group's episodes all fare alike
    if 0 < share < 1 and len(sizes) < len(marks):
        variance = deviations @ deviations / len(marks) ** 2 * len(sizes) / max(len(sizes) - 3, 1)
        worth = np.clip(share * (1 - share) / max(variance, 1e-300), worth, len(marks))
    return float(betaincinv(share * worth, (1 - share) * worth + 1, risk)) if share else 0.0
