"""The p-value of the gap between two forecasts, if both estimate one distribution."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.counting.counts import find
from langrdp.counting.stream import CUT, ENDS, stream_of
from langrdp.episodes.categorical import Categorical, distinct_rows
from langrdp.episodes.episodes import Episodes
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import EXACT
from langrdp.verification.forecasts import ENDING, FIRST, Forecast, Pair, spelled
from langrdp.verification.recount import Placement

ROUNDING = 1e-9


def as_logged(pairs: Sequence[Pair], models: Sequence[RDP]) -> list[Pair]:
    """Each forecast as its model's log has it after the histories that lead to both of them.

    A learner that wrongly merged two states then makes no difference where the systems have none.
    """
    tallies = [_tally(rdp.log, models) if rdp.log else None for rdp in models]

    def recounted(
        pair: Pair, own: Forecast, tally: dict[Hashable, Counter[str]] | None
    ) -> Forecast:
        if tally is None or pair.subject == FIRST or not (pair.one.chances and pair.other.chances):
            return own
        counts = tally.get((pair.subject, pair.one.case, pair.other.case), Counter())
        shares: Any = Counter({outcome: n / counts.total() for outcome, n in counts.items()})
        return replace(own, tries=counts.total(), chances=shares)

    return [
        p._replace(one=recounted(p, p.one, tallies[0]), other=recounted(p, p.other, tallies[1]))
        for p in pairs
    ]


def _tally(episodes: Episodes, models: Sequence[RDP]) -> dict[Hashable, Counter[str]]:
    log, alphabet = stream_of(episodes), episodes.alphabet
    by_sign = models[0].alphabet.reward_bins != models[1].alphabet.reward_bins
    at = np.flatnonzero(log.events < alphabet.end_event)
    columns = [log.events[at], log.fates(alphabet.end_event)[at]]
    for rdp in models:
        mdp, placement = rdp.mdp, Placement.of(rdp, rdp.mdp, alphabet)
        state, event = placement.states(log)[at], placement.event[log.events[at]]
        width, period = np.int64(mdp.alphabet.n_events), mdp.endings.period(log.times()[at])
        keys = mdp.source * width + mdp.event
        order = np.argsort(keys)
        taken = find(keys[order], np.where(event < 0, -1, state * width + event))
        columns += [state, np.append(mdp.endings.kind[order], -1)[taken], period]
    which, rows = distinct_rows([Categorical.of(column) for column in columns])
    tally: dict[Hashable, Counter[str]] = defaultdict(Counter)
    table = np.transpose([np.bincount(which), *(column[rows] for column in columns)]).tolist()
    for n, code, fate, *places in table:
        if code < alphabet.first_event:
            subject, outcome = spelled(alphabet.step(code), alphabet, by_sign)
            tally[subject, *places[::3]][outcome] += n
        if fate != CUT and min(places) >= 0:
            cells = zip(models, places[1::3], places[2::3], strict=True)
            rates = ((m.mdp.endings.rate[k, t], m.mdp.endings.at_risk[k, t]) for m, k, t in cells)
            tally[ENDING, *rates]["an ending" if fate == ENDS else "going on"] += n
    return tally


def p_values(pairs: Sequence[Pair]) -> Floats:
    """An exact test of each outcome against the rest, with Bonferroni's allowance for the outcomes.

    It is Fisher's between two logs, and the binomial between a log and an exact model.
    """
    from scipy.stats import binom, hypergeom

    rows = [
        (index, one.chances[outcome], one.tries, other.chances[outcome], other.tries)
        for index, (_, _, *sides) in enumerate(pairs)
        for one, other in [sorted(sides, key=lambda side: side.tries)]
        for outcome in one.chances | other.chances
    ]
    owner, p, n, q, m = np.array(rows, float).reshape(-1, 5).T
    owner, k, total = owner.astype(np.int64), np.rint(p * n), np.rint(p * n) + np.rint(q * m)
    differs = (n > 0) & (np.abs(p - q) > ROUNDING)
    tails = np.where(differs & (n == EXACT), 0.0, 1.0)
    for law, tested, shape in [
        (binom, differs & (n < EXACT) & (m == EXACT), (n, np.minimum(q, 1))),
        (hypergeom, differs & (m < EXACT), (n + m, total, n)),
    ]:
        hits, *given = (column[tested] for column in (k, *shape))
        tails[tested] = 2 * np.minimum(law.cdf(hits, *given), law.sf(hits - 1, *given))
    least, outcomes = np.ones(len(pairs)), np.bincount(owner, minlength=len(pairs))
    np.minimum.at(least, owner, tails)
    return np.minimum(least * np.where(outcomes > 2, outcomes, 1), 1)  # two are one test
