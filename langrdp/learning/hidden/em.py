"""Expectation-maximisation: from expected counts to an HMM, and back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.fitting.endings import ends_by_time
from langrdp.learning.hidden.hmm import COUNT_UNIT, HMM
from langrdp.learning.hidden.maximisation import IMPOSSIBLE, add_censored, maximised, uncensored
from langrdp.learning.part import Part
from langrdp.model.tables.censoring import censored_forms

STICKINESS = 3.0  # EM is slow to find a state that lasts, and quick to give one up
LEAST_SURPRISE = 0.2  # nats a step: a state that predicts well may still hide what comes later


class Schedule(NamedTuple):
    updates: int
    batch: int  # the fewest events in one
    step: float  # the share of the counts that a batch replaces
    averaged: int  # of the last updates, which stills the noise of the batches
    noise: float = 0.0  # the share of made-up steps that each of the others adds

    def scaled(self, effort: float) -> Schedule:
        """By its root, since effort also buys restarts and larger samples."""
        return self._replace(updates=max(round(self.updates * effort**0.5), self.averaged, 1))


@dataclass(frozen=True, eq=False)
class Fit:
    """How often each event is expected to lead from each hidden state to each other."""

    alphabet: Alphabet
    counts: Floats
    weight: float  # of the POMDP form, in steps, beside the counts of each state and action
    forms: Ints  # of each step: the censored step that it could have been logged as, or -1
    is_timed: bool = False  # if so endings are taken as given, or states would be spent on a clock

    @classmethod
    def of_one_state(cls, part: Part, events: Ints, weight: float) -> Fit:
        alphabet = part.log.alphabet
        counts = np.bincount(events, minlength=alphabet.n_events).astype(float)
        forms = np.where(part.censored, censored_forms(alphabet)[: alphabet.first_event], -1)
        return cls(alphabet, counts[:, None, None], weight, forms, ends_by_time(part))

    @property
    def size(self) -> int:
        return len(self.counts[0])

    @cached_property
    def is_outcome(self) -> Bools:
        """Of each step: that it is not the censored form of others."""
        return ~np.isin(np.arange(len(self.forms)), self.forms)

    @cached_property
    def steps(self) -> Floats:
        """Their counts, with a censored step's shared among the steps that it could be."""
        steps = self.counts[: len(self.forms)]
        return uncensored(steps, self.forms) if (self.forms >= 0).any() else steps

    @cached_property
    def tries(self) -> Floats:
        """By action and state."""
        steps = self.counts[: self.alphabet.first_event]
        return _totals(steps.sum(axis=2), self.alphabet.step_action)

    @cached_property
    def hmm(self) -> HMM:
        alphabet = self.alphabet
        labels = alphabet.step_action, alphabet.step_pair, alphabet.step_observation
        operators = maximised(self.counts, self.steps, *labels, self.weight, self.is_timed)
        add_censored(operators, self.forms)
        return HMM(alphabet, operators)

    def split(self, size: int, rng: np.random.Generator) -> Fit:
        """The same, with some states split in two: most likely those that predict worst."""
        alphabet, steps = self.alphabet, self.counts[: self.alphabet.first_event].sum(axis=2)
        surprise = -np.log(self.hmm.emissions[: len(steps)])
        losses = (steps * (surprise + LEAST_SURPRISE)).sum(axis=0) * rng.gamma(4, size=self.size)
        chosen = np.argsort(-losses, kind="stable")[: size - self.size]
        parent = np.append(np.arange(self.size), chosen)
        share = 1 / np.bincount(parent)[parent]
        counts = self.counts[:, parent][:, :, parent] * np.outer(share, share)

        # Noise by observation gives the halves something to differ in, which noise by cell blurs.
        seen = np.append(alphabet.move_observation[alphabet.event_move], [0, 0])
        leaving, arriving = rng.gamma(8, size=(2, len(alphabet.observations), size))[:, seen]
        counts *= rng.gamma(4, size=counts.shape) * leaving[:, :, None] * arriving[:, None, :]
        return self._reshared(counts * (1 + STICKINESS * np.eye(size)))

    def scattered(self, size: int, rng: np.random.Generator) -> Fit:
        """The same events, shared at random among so many states."""
        leaving, arriving = rng.exponential(size=(2, len(self.counts), size))
        noise = rng.exponential(size=(len(self.counts), size, size))
        return self._reshared(noise * leaving[:, :, None] * arriving[:, None, :])

    def _reshared(self, counts: Floats) -> Fit:
        """With each event's total spread as in `counts`, which it overwrites."""
        counts[self.alphabet.first_event : self.alphabet.end_event, 1:] = 0
        counts[self.alphabet.end_event :, :, 1:] = 0
        scale = self.counts.sum(axis=(1, 2)) / (counts.sum(axis=(1, 2)) + IMPOSSIBLE)
        return replace(self, counts=counts * scale[:, None, None])

    def trained(self, events: Ints, schedule: Schedule, first_batch: int = 0) -> Fit:
        """Stepwise EM."""
        batches, fit = np.array_split(events, max(len(events) // schedule.batch, 1)), self
        averaged = min(len(batches), schedule.averaged)
        for update in range(schedule.updates):
            batch = batches[(first_batch + update) % len(batches)]
            late = update + averaged + 1 - schedule.updates
            fit = fit._shaken(schedule.noise) if schedule.noise and late <= 0 else fit
            counts = fit.hmm.expected_counts(batch) * (COUNT_UNIT * len(events) / len(batch))
            step = 1 / (1 / schedule.step + max(late - 1, 0)) if len(batches) > 1 else 1
            fit = replace(self, counts=(1 - step) * fit.counts + step * counts)
        return fit

    def _shaken(self, share: float) -> Fit:
        """With that share of steps added, from every state to every other."""
        counts, steps = self.counts.copy(), self.counts[: self.alphabet.first_event].sum(axis=2)
        usual = np.outer(steps.sum(axis=1), steps.sum(axis=0)) / steps.sum()
        counts[: len(steps)] += share / self.size * usual[:, :, None]
        return replace(self, counts=counts)

    def refitted(self, part: Part) -> Fit:
        """One round of EM on all of a part."""
        counts = part.shards.ask(partial(_expected_counts, self.hmm, part.fold))
        return replace(self, counts=counts.astype(float) * COUNT_UNIT)


def _expected_counts(hmm: HMM, fold: Fold, shard: Shard) -> Ints:
    events, bounds, _ = stream(shard, fold)
    # A few episodes at a time, since the beliefs at all of their positions are kept.
    cuts = bounds[np.searchsorted(bounds, np.arange(0, len(events), 2**22 // hmm.size))]
    return np.asarray(sum(map(hmm.expected_counts, np.split(events, cuts[1:]))))


def _totals(rows: Floats, groups: Ints) -> Floats:
    """The sum of each group's rows. Groups ascend from 0."""
    return np.add.reduceat(rows, np.searchsorted(groups, np.arange(groups[-1] + 1)))
