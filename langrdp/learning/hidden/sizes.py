"""Grow hidden Markov models for as long as that predicts held-out steps better."""

from __future__ import annotations

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.hidden.em import Fit, Schedule
from langrdp.learning.options import Options
from langrdp.learning.selection.losses import CHANCE_GAIN, NEGLIGIBLE

SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
GROWING = Schedule(updates=48, batch=2_000, step=0.9, averaged=12)
BATCH_PER_PAIR = 3  # events for each pair of states, if that is more
PATIENCE = 2  # sizes in a row that gain nothing
EVENTS_PER_PAIR = 8  # of states, that the sample must have
MOST_HIDDEN = 128  # states, in all restarts together
SLIGHT = NEGLIGIBLE / 2


class Candidate(NamedTuple):
    fits: list[Fit]  # the best first
    losses: Floats  # of each alone
    loss: float  # of their mean

    @property
    def size(self) -> int:
        return self.fits[0].size

    @property
    def averaging_helps(self) -> bool:
        return bool(self.loss < self.losses.mean() - SLIGHT)


class Validation:
    """Held-out episodes, scored after time `after` as the finished model will be."""

    def __init__(self, alphabet: Alphabet, events: Ints, after: int) -> None:
        is_first = (events >= alphabet.first_event) & (events < alphabet.end_event)
        positions = np.arange(len(events))
        self._events = events
        self._scored = positions - np.maximum.accumulate(positions * is_first) > after
        self._steps = max(int(np.count_nonzero(self._scored & (events < alphabet.first_event))), 1)
        self._noise = max(SLIGHT, CHANCE_GAIN / self._steps)

    def judge(self, fits: list[Fit]) -> Candidate:
        chances = np.array([fit.hmm.chances(self._events)[self._scored] for fit in fits], float)
        losses = -np.log(chances).sum(axis=1) / self._steps
        mean, order = -np.log(chances.mean(axis=0)).sum(), np.argsort(losses, kind="stable")
        return Candidate([fits[i] for i in order], losses[order], mean / self._steps)

    def smallest(self, candidates: list[Candidate]) -> Candidate:
        """Of those that are as good as any."""
        least = min(candidate.loss for candidate in candidates)
        return next(each for each in candidates if each.loss < least + self._noise)

    def kept(self, candidate: Candidate) -> list[Fit]:
        """The best fit is flattered by having been picked, so the mean need only come near it."""
        near = candidate.loss < candidate.losses[0] + 2 * self._noise
        return candidate.fits if near and candidate.averaging_helps else candidate.fits[:1]


class Search(NamedTuple):
    sample: Ints
    validation: Validation
    rng: np.random.Generator
    options: Options

    def grown(self, seeds: list[Fit], most: float = inf) -> list[Candidate]:
        """One for each size from 1. Larger sizes go on from only the best of the restarts."""
        sample, validation, rng, options = self
        candidates, idle = [validation.judge(seeds)], 0
        for done, size in enumerate(SIZES):
            if (
                idle == PATIENCE
                or size > most
                or (done and EVENTS_PER_PAIR * size**2 > len(sample))
            ):
                break
            options.progress("fitting hidden states", done, len(SIZES))
            batch = max(GROWING.batch, BATCH_PER_PAIR * size**2)
            schedule = GROWING._replace(batch=batch).scaled(options.effort)
            first = GROWING.updates * size
            fits = (fit.split(size, rng) for fit in candidates[-1].fits[: MOST_HIDDEN // size])
            grown = validation.judge([fit.trained(sample, schedule, first) for fit in fits])
            gains = grown.loss < min(each.loss for each in candidates) - SLIGHT
            candidates, idle = [*candidates, grown], 0 if gains else idle + 1
        return candidates


def last_observation(seed: Fit, sample: Ints) -> Fit:
    """The fit whose state is not hidden at all, which a hidden one has to beat."""
    alphabet, size = seed.alphabet, len(seed.alphabet.observations)
    target = np.append(alphabet.move_observation[alphabet.event_move], [0, 0])[sample]
    counts = np.zeros((alphabet.n_events, size, size))
    np.add.at(counts, (sample, np.roll(target, 1), target), 1)
    return replace(seed, counts=counts)
