"""What a model's gain is made of: the present inputs, the time, the subject, or history.

Each nested model is the winner itself, given some other past than the step's own. So if that past
says all that the winner uses, the two predict alike, and nothing is left to credit to history.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.stream import Stream
from langrdp.learning.evidence.shuffling import shuffle
from langrdp.learning.options import Options
from langrdp.learning.sample import Sample
from langrdp.learning.selection.holdout import Holdout
from langrdp.learning.selection.losses import CLEARLY, DECISIVELY, Gain, clusters_of
from langrdp.learning.sums.learner import MOST_LABELS, ChoiceSums
from langrdp.model.evidence import SOURCES, Share
from langrdp.model.memory import AutomatonState
from langrdp.model.rdp import RDP
from langrdp.model.registers.registers import latest_of
from langrdp.model.replay import LOSS_UNIT
from langrdp.model.rows import Steps

DONORS = 12  # other pasts, over which a prediction is averaged: fewer overstate history's share
SIZES = 5_000, inf  # positions of each fold: a few are tried first, as most gains are plain
ORDERS = 3  # of each episode's steps, over which its loss is averaged
MOST_DONORS = 50_000
FEW_OBSERVATIONS = 40  # a donor must share the last one, unless they are more and registers keep it
BLENDS = 0.25, 0.5, 0.75, 0.95, 1.0


class Trial(NamedTuple):
    """A fold, and what was learned without it."""

    holdout: Holdout
    model: RDP
    baseline: RDP  # the better of the two
    memoryless: RDP


def gains_of(trials: Sequence[Trial], options: Options) -> dict[str, Share]:
    for size in SIZES:
        folds = [_Fold(trial, size) for trial in trials]
        gains = _gains(folds, options)
        if gains[-1].exceeds(2 * DECISIVELY) or all(fold.is_whole for fold in folds):
            break
    return {name: Share(gain.mean, gain.error) for name, gain in zip(SOURCES, gains, strict=True)}


def _gains(folds: Sequence[_Fold], options: Options) -> list[Gain]:
    """Each level is the best of its candidates, among which is the level before."""
    cluster = np.unique(np.concatenate([fold.clusters for fold in folds]), return_inverse=True)[1]

    def joined(each: Iterable[Floats]) -> Floats:
        return np.concatenate(list(each))

    def gain(before: Floats, after: Floats) -> Gain:
        saved = np.bincount(cluster, np.log(after / before)).astype(float)
        return Gain.of(saved, np.bincount(cluster))

    nothing = joined(fold.chances(fold.trial.memoryless) for fold in folds)
    simple = joined(fold.chances(fold.trial.baseline) for fold in folds)
    own, model = joined(fold.chances(fold.trial.model) for fold in folds), folds[0].trial.model
    if not model.memory.remembers:
        levels = [nothing, *[_best(simple, own)] * len(SOURCES)]
        return list(map(gain, levels, levels[1:]))
    has_sums = model.is_chooser and 1 < len(model.alphabet.actions) <= MOST_LABELS

    def summed(sources: Sequence[str]) -> Floats:
        learner = ChoiceSums(replace(options, max_states=inf), sources)
        parts = (fold.trial.holdout.training for fold in folds)
        return joined(map(_Fold.chances, folds, (learner.search(p).fit(p) for p in parts)))

    inputs = _blended(simple, joined(fold.from_others() for fold in folds))
    if not folds[0].is_matched:  # a memory that is no lag may still hold only the present inputs
        inputs = _blended(inputs, joined(fold.from_others(matched=True) for fold in folds))
    inputs = _best(inputs, summed(SOURCES[:1])) if has_sums else inputs
    timed = _best(
        inputs, _blended(simple, joined(fold.from_others(same_time=True) for fold in folds), inputs)
    )
    subject = _blended(timed, joined(fold.from_itself() for fold in folds))
    # A later past flatters the subject, as it holds the step itself. Its nature is worth no more
    # than the model, nor than what the model keeps when the order of the steps is lost.
    if subject is not timed:
        unordered = joined(fold.shuffled() for fold in folds) * timed / inputs
        ceiling = unordered if gain(unordered, own).exceeds(CLEARLY) else own
        subject = _best(timed, ceiling) if gain(ceiling, subject).mean > 0 else subject
    # A bias that drifts is the subject's too. Only a slow trace can follow it, and that follows
    # any memory in part. So it gets the credit only where history adds nothing clear to it.
    drifting = _best(subject, summed(SOURCES[:-1])) if has_sums else subject
    subject = subject if gain(drifting, own).exceeds(CLEARLY) else drifting
    levels = [nothing, inputs, timed, subject, _best(subject, own)]
    return list(map(gain, levels, levels[1:]))


def _best(*candidates: Floats) -> Floats:
    return max(candidates, key=lambda chances: round(float(np.log(chances).sum()), 6))


def _blended(old: Floats, new: Floats, unknown: Floats | None = None) -> Floats:
    """The best mixture of two predictions. Where `new` has none, it is `unknown`, or else `old`."""
    fallback = old if unknown is None else unknown
    blends = (share * new + (1 - share) * old for share in BLENDS)
    return _best(old, *(np.where(np.isnan(new), fallback, blend) for blend in blends))


class _Fold:
    """Some held-out steps, and the chances that the winner gives them after other pasts."""

    def __init__(self, trial: Trial, size: float) -> None:
        self.trial, holdout = trial, trial.holdout
        self._part, self._model = holdout.training, trial.model
        whole = Sample.of(replace(self._part, fold=holdout.held_out))
        sample = whole.head(size) if holdout.by_episode else whole
        self.is_whole, self._log = sample is whole, sample.stream
        self._at = self._steps_of(self._log, holdout.after)
        self._steps = self._history(self._model, self._log)[self._at]
        self.clusters = clusters_of(self._log, sample.buckets, holdout.after, holdout.stretch)[
            self._at
        ]
        is_whole = any(isinstance(term, AutomatonState) for term in self._model.memory.readings)
        self.is_matched = is_whole or len(self._part.log.alphabet.observations) <= FEW_OBSERVATIONS
        self._rng, self._size = np.random.default_rng(0), min(4 * size, MOST_DONORS)

    def chances(self, model: RDP) -> Floats:
        return self._predicted(model, self._history(model, self._log)[self._at])

    def from_others(self, *, same_time: bool = False, matched: bool = False) -> Floats:
        """After the pasts of steps that were learned from, with the same last observation."""
        log = Sample.of(self._part, self._size).stream
        at = self._steps_of(log, 0)
        keys, wanted = self._seen(log, at, matched), self._seen(self._log, self._at, matched)
        if same_time:
            keys = keys + (log.times()[at] << 32)
            wanted = wanted + (self._log.times()[self._at] << 32)
        order, donors = np.argsort(keys, kind="stable"), self._history(self._model, log)[at]
        first, stop = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
        places = (np.arange(DONORS)[:, None] + self._rng.random(len(first))) / DONORS
        draws = np.minimum(first + (places * (stop - first)).astype(int), len(order) - 1)
        return np.where(
            stop > first, np.mean([self._after(donors[order[d]]) for d in draws], 0), np.nan
        )

    def shuffled(self) -> Floats:
        """Of other steps at the same places, so only their sums by cluster can be compared."""
        logs = (shuffle(self._part.log.alphabet, self._log, self._rng) for _ in range(ORDERS))
        each = [self._predicted(self._model, self._history(self._model, x)[self._at]) for x in logs]
        return np.asarray(np.exp(np.log(each).mean(axis=0)))

    def from_itself(self) -> Floats:
        """After the episode's last other past with the same observation, less its opening.

        A subject's nature shows in any stretch of its steps, and a cue or a clock does not.
        """
        log, alphabet = self._log, self._part.log.alphabet
        if not self.trial.holdout.by_episode:
            return np.full(len(self._at), np.nan)
        lengths = np.diff(log.bounds)
        lost = np.minimum(1 + self._rng.integers(np.maximum((lengths - 1) // 2, 1)), lengths - 2)
        kept = np.flatnonzero(log.times() >= np.repeat(lost, lengths))
        late = Stream(log.events[kept], np.append(0, np.cumsum(lengths - lost)), log.surplus)
        firsts, seen = late.bounds[:-1], alphabet.move_observation[alphabet.event_move]
        # A log that has no first observations has none after the cut.
        is_blank = seen[log.events[log.bounds[:-1]]] == alphabet.observation_code(None)
        opening = alphabet.first_event + seen[late.events[firsts]]
        late.events[firsts] = np.where(is_blank, log.events[log.bounds[:-1]], opening)
        at = np.flatnonzero(late.times() > 1)
        episode = np.repeat(np.arange(len(lengths)), lengths) << 32
        keys = episode[kept[at]] + self._seen(late, at)
        wanted = episode[self._at] + self._seen(log, self._at)
        if not len(at):
            return np.full(len(wanted), np.nan)
        order = np.argsort(keys, kind="stable")
        last = np.searchsorted(keys[order], wanted, "right") - 1
        donor = order[np.maximum(last - (kept[at[order[last]]] == self._at), 0)]
        is_found = (keys[donor] == wanted) & (kept[at[donor]] != self._at)
        return np.where(is_found, self._after(self._history(self._model, late)[at[donor]]), np.nan)

    def _after(self, donors: Steps) -> Floats:
        """With the donors' memories, but for those of the present inputs."""
        own, form = self._steps, self._model.form
        held = {t: (donors if latest_of(t, form) is None else own).held[t] for t in own.held}
        return self._predicted(self._model, replace(own, held=held))

    def _seen(self, log: Stream, at: Ints, matched: bool = False) -> Ints:
        alphabet = self._part.log.alphabet
        seen = alphabet.move_observation[alphabet.event_move[log.events[at - 1]]]
        return np.asarray(seen * (matched or self.is_matched))

    def _steps_of(self, log: Stream, after: int) -> Ints:
        is_step = log.events < self._part.log.alphabet.first_event
        return np.flatnonzero(is_step & (log.times() > after))

    def _history(self, model: RDP, log: Stream) -> Steps:
        return model.memory.history(model.form.of_events(self._part.log.alphabet), log)

    def _predicted(self, model: RDP, steps: Steps) -> Floats:
        replayer = model.replayer(self._part.log.alphabet)
        losses = replayer.losses(replayer.later, steps)[0] * LOSS_UNIT
        return np.asarray(np.exp(-np.minimum(losses, 700)))
