"""A mixture of Markov chains, which is quick enough to fit for every number of kinds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import smoothed
from langrdp.episodes.episodes import Episodes

MOST_ORDER = 3
POOLED_STEPS = 2.0  # imagined in each context of each kind, with the outcomes of all kinds
ROUNDS, MOST_ROUNDS = 3, 100  # of EM: for each split, and for the best
POWER_ROUNDS = 15
SPLIT_KINDS = 3  # that are tried: those whose members lose most
CONVERGED = 1e-5  # nats a step


@dataclass(frozen=True, eq=False)
class Tallies:
    """How often each member took each step in each context: its last few moves, and the action."""

    counts: csr_array  # by member and cell: a context and a step
    context: Ints  # of each cell, ascending
    step: Ints

    @classmethod
    def of_each_order(cls, episodes: Episodes, member: Ints, of: str) -> Iterator[Tallies]:
        """With no history, with the last observation, and then with more and more moves.

        A choice is predicted from whole steps, their rewards included.
        """
        alphabet, steps, lengths = episodes.alphabet, episodes.steps, np.diff(episodes.offsets)
        firsts, rows = episodes.offsets[:-1][lengths > 0], np.repeat(member, lengths)
        last, action = np.roll(steps, 1).astype(np.int64), alphabet.step_action[steps]
        last[firsts] = alphabet.first_event + episodes.first[lengths > 0]
        move = alphabet.event_move[last]
        read, given, outcome = (last, 0, action) if of == "actions" else (move, action, steps)
        histories = [0 * move, alphabet.move_observation[move], read]
        for _ in range(MOST_ORDER - 1):
            earlier = np.roll(histories[-1], 1) + 1
            earlier[firsts] = 0
            histories.append(np.unique(earlier * alphabet.n_events + read, return_inverse=True)[1])
        for history in histories:
            contexts = history * len(alphabet.actions) + given
            cells, cell = np.unique(contexts * len(alphabet.steps) + outcome, return_inverse=True)
            contexts, step = np.divmod(cells, len(alphabet.steps))
            counts = csr_array((np.ones(len(cell)), (rows, cell)), (member.max() + 1, len(cells)))
            yield cls(counts, np.unique(contexts, return_inverse=True)[1], step)

    def among(self, members: Ints) -> Tallies:
        return Tallies(self.counts[members], self.context, self.step)

    @cached_property
    def steps(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def pooled(self) -> Floats:
        """Each cell's chance in its context, over all members."""
        counts = self.counts.sum(axis=0)
        seen = np.bincount(self.step, counts)[self.step] + 1
        usual = seen / np.bincount(self.context, seen)[self.context]
        return smoothed(counts, np.bincount(self.context, counts)[self.context], usual, 1)

    def log_chances(self, membership: Floats) -> Floats:
        """The M-step, by cell and kind."""
        counts = self.counts.T @ membership
        totals = np.add.reduceat(counts, self._firsts)[self.context]
        return np.log(smoothed(counts, totals, self.pooled[:, None], POOLED_STEPS))

    @cached_property
    def _firsts(self) -> Ints:
        return np.flatnonzero(np.diff(self.context, prepend=-1))


@dataclass(frozen=True, eq=False)
class Chains:
    log_chances: Floats  # by cell and kind
    weights: Floats

    @classmethod
    def of(cls, tallies: Tallies, membership: Floats) -> Chains:
        members = membership.sum(axis=0) + 0.5
        return cls(tallies.log_chances(membership), members / members.sum())

    def likelihoods(self, tallies: Tallies) -> Floats:
        """Of each member, as logarithms."""
        return np.asarray(logsumexp(self._joint(tallies), axis=1))

    def membership(self, tallies: Tallies) -> Floats:
        return np.asarray(softmax(self._joint(tallies), axis=1))

    def improved(self, tallies: Tallies, rounds: int) -> Chains:
        """By EM."""
        chains, before = self, -np.inf
        for _ in range(rounds):
            joint = chains._joint(tallies)
            best = joint.max(axis=1, keepdims=True)
            odds = np.exp(joint - best)
            totals = odds.sum(axis=1, keepdims=True)
            if (after := (best + np.log(totals)).sum()) - before < CONVERGED * tallies.steps.sum():
                break
            chains, before = Chains.of(tallies, odds / totals), after
        return chains

    def _joint(self, tallies: Tallies) -> Floats:
        return np.asarray(tallies.counts @ self.log_chances + np.log(self.weights))


def ever_more_kinds(tallies: Tallies) -> Iterator[Chains]:
    """Mixtures of 1, 2, 3 ... kinds, each from the last by the split of a kind that gains most."""
    chains = Chains.of(tallies, np.ones((len(tallies.steps), 1)))
    while True:
        yield chains
        membership, trials = chains.membership(tallies), []
        for kind in np.argsort(chains.likelihoods(tallies) @ membership)[:SPLIT_KINDS]:
            members = membership[:, kind]
            leaving = members * (_main_axis(tallies, members, chains.log_chances[:, kind]) > 0)
            split = np.column_stack([membership, leaving])
            split[:, kind] -= leaving
            trials.append(Chains.of(tallies, split).improved(tallies, ROUNDS))
        best = max(trials, key=lambda trial: trial.likelihoods(tallies).sum())
        chains = best.improved(tallies, MOST_ROUNDS)


def _main_axis(tallies: Tallies, members: Floats, log_chances: Floats) -> Floats:
    """Where each member lies along the first principal component of a kind's residuals.

    EM could not find this from a random start, as each member is fitted best where it already is.
    """
    chances, context = np.exp(log_chances), tallies.context
    weights = members / np.maximum(tallies.steps, 1)
    due = np.bincount(context, tallies.counts.T @ members)[context] * chances + 1
    places = np.random.default_rng(0).normal(size=len(members))
    for _ in range(POWER_ROUNDS):
        counts = tallies.counts.T @ (weights * places)
        axis = (counts - np.bincount(context, counts)[context] * chances) / due
        places = tallies.counts @ (axis - np.bincount(context, chances * axis)[context])
        places /= np.abs(places).max() + 1e-300
    return places
