"""The best Markov model of any order: the rival that a reader thinks of first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.dirichlet import smoothed
from langrdp.counting.counts import Counts, find
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.sample import Sample
from langrdp.learning.selection.holdout import SAMPLE_STEPS, Holdout
from langrdp.learning.selection.losses import CHANCE_GAIN, NEGLIGIBLE, Gain, Losses, clusters_of
from langrdp.model.evidence import Markov
from langrdp.model.replay import LOSS_UNIT, loss_of

MOST_ORDER = 32
WEIGHTS = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0)  # of the shorter context's chances, in steps
RECURRING = 0.01  # of the held-out steps: with fewer contexts seen before, longer ones are no use


class _Steps(NamedTuple):
    """Those of all folds, the held-out ones last."""

    events: Ints  # the streams that they come from
    places: Ints
    fold: Ints
    clusters: Ints  # of the held-out ones


def best_markov(
    holdouts: Sequence[Holdout], losses: Losses, model: int, of_actions: bool
) -> Markov:
    """Learned and scored on the folds that gave `losses`, and set beside one of those models."""
    part, steps = holdouts[0].training, _gathered(holdouts)
    alphabet, step = part.log.alphabet, steps.events[steps.places]
    action = alphabet.step_action[step]
    form, every = part.form, np.ones(len(step), bool)
    n_rewards, n_seen = len(alphabet.rewards), min(prod(map(form.size, form.observations)), 1e100)
    factors = [(action, step, every, n_seen * n_rewards)]
    # A context grows by these parts of one step after another.
    parts = [alphabet.move_observation[alphabet.event_move], alphabet.event_move]
    if of_actions:
        factors = [(0 * action, action, every, len(alphabet.actions))]
        parts.append(np.arange(alphabet.end_event))
    elif part.censored:  # only the reward of a step whose observation is missing is predicted
        reward = alphabet.step_reward[step]
        seen = alphabet.step_observation[step] != alphabet.observation_code(None)
        factors = [
            (action, reward, every, n_rewards),
            (action * len(step) + reward, step, seen, n_seen),
        ]
    cluster = np.searchsorted(losses.clusters, steps.clusters)
    sums = np.zeros((MOST_ORDER + 1, len(losses.clusters)))
    for factor in factors:
        by_order = _by_order(alphabet, steps, parts, *factor)
        found = np.array([np.bincount(cluster, each, sums.shape[1]) for each in by_order])
        sums += LOSS_UNIT * found[np.minimum(np.arange(len(sums)), len(found) - 1)]
    totals = sums.sum(axis=1) / losses.steps
    order = int(np.argmax(totals < totals.min() + max(NEGLIGIBLE / 2, CHANCE_GAIN / losses.steps)))
    gain = Gain.of(sums[order] - losses.by_cluster(model, "outcomes") * LOSS_UNIT, losses.sizes)
    return Markov(order, float(totals[order]), gain.error)


def _by_order(
    alphabet: Alphabet,
    steps: _Steps,
    parts: list[Ints],
    given: Ints,
    outcome: Ints,
    counts: Bools,
    possible: float,
) -> Iterator[Ints]:
    """The held-out steps' losses. Each context backs off to one that is a part shorter."""
    n_learned, width = len(steps.places) - len(steps.clusters), int(outcome.max()) + 1
    chances = np.full(len(steps.clusters), 1 / possible)
    rows = np.flatnonzero(counts)
    context = (given * (steps.fold.max() + 1) + steps.fold)[rows]
    first = steps.events >= alphabet.first_event
    chances[~counts[n_learned:]] = 1

    def narrow() -> None:
        """Keep the steps whose context both sides hold, and predict the held-out ones anew."""
        nonlocal rows, context
        cut = int(np.searchsorted(rows, n_learned))
        context = find(Counts.tally(context[cut:]).keys, context).astype(np.int64)
        totals = np.append(np.bincount(context[:cut] + 1, minlength=len(rows) + 1)[1:], 0)
        kept = totals[context] > 0
        rows, context, cut = rows[kept], context[kept], int(kept[:cut].sum())
        cells, scored = context * width + outcome[rows], rows[cut:] - n_learned
        times, total = Counts.tally(cells[:cut])[cells[cut:]], totals[context[cut:]]
        trials = (smoothed(times, total, chances[scored], weight) for weight in WEIGHTS)
        chances[scored] = max([chances[scored], *trials], key=_likelihood)

    narrow()
    yield loss_of(chances)
    for back in range(1, MOST_ORDER + 1):
        for part in parts:
            context = context * alphabet.n_events + part[steps.events[steps.places[rows] - back]]
            narrow()
        yield loss_of(chances)
        going = ~first[steps.places[rows] - back]
        rows, context = rows[going], context[going]
        if np.count_nonzero(rows >= n_learned) <= RECURRING * len(chances):
            return


def _likelihood(chances: Floats) -> int:
    """A whole number, so that the order of the steps cannot break a tie."""
    return -int(loss_of(chances).sum(dtype=np.int64))


def _gathered(holdouts: Sequence[Holdout]) -> _Steps:
    learned, held_out = [], []
    for fold, holdout in enumerate(holdouts):
        learned.append(_steps(fold, Sample.of(holdout.training, SAMPLE_STEPS), 0, 0))
        sample = Sample.of(replace(holdout.training, fold=holdout.held_out))
        held_out.append(_steps(fold, sample, holdout.after, holdout.stretch))
    events, places, folds, _ = zip(*learned, *held_out, strict=True)
    offsets = np.cumsum([0, *map(len, events[:-1])])
    return _Steps(
        np.concatenate(events),
        np.concatenate(list(map(np.add, places, offsets))),
        np.concatenate(folds),
        np.concatenate([each.clusters for each in held_out]),
    )


def _steps(fold: int, sample: Sample, after: int, stretch: int) -> _Steps:
    is_step = sample.events < sample.form.alphabet.first_event
    places = np.flatnonzero(is_step & (sample.stream.times() > after))
    clusters = clusters_of(sample.stream, sample.buckets, after, stretch)[places]
    return _Steps(sample.events, places, np.full(len(places), fold), clusters)
