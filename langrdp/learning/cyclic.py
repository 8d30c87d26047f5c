"""Automata with cycles, and the moves by which one leads to a better one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from langrdp.core.alphabet import Alphabet
from langrdp.core.arrays import Ints
from langrdp.core.shards import Shards
from langrdp.learning.assembly import edge_sizes
from langrdp.learning.bayes import BayesStates
from langrdp.learning.merging import promote_or_merge
from langrdp.learning.posterior import Background, log_posterior
from langrdp.learning.quiz import Quiz
from langrdp.metric.runs import edge_answers, event_counts
from langrdp.metric.stream import Fold
from langrdp.metric.tables import Table, find

WEIGHT = 1.0
LIGHT_STEPS = 200_000


@dataclass(frozen=True)
class Sample:
    """The part of a log that is being learned from."""

    alphabet: Alphabet
    shards: Shards
    fold: Fold
    n_steps: int
    background: Background
    quiz: Quiz


@dataclass(frozen=True, eq=False)
class Fit:
    """An automaton, and what happens when a sample is run through it."""

    sample: Sample
    moves: Ints  # the next state, by state and move

    @cached_property
    def automaton(self) -> Ints:
        return by_event(self.sample.alphabet, self.moves)

    @cached_property
    def counts(self) -> Table:
        query = partial(event_counts, self.automaton, self.sample.fold)
        return self.sample.shards.ask(query, light=self.sample.n_steps < LIGHT_STEPS)

    @cached_property
    def score(self) -> float:
        return log_posterior(self.automaton, self.counts, self.sample.background, WEIGHT)

    @cached_property
    def edges(self) -> Table:
        return edge_sizes(self.sample.alphabet, self.counts)

    @cached_property
    def targets(self) -> Ints:
        return self.moves.ravel()[self.edges.keys].astype(np.int64)

    @cached_property
    def answers(self) -> Table:
        """How the suffixes after each edge answer the quiz."""
        sample, alphabet = self.sample, self.sample.alphabet
        rows = np.full(self.moves.shape, -1, np.int32)
        rows.ravel()[self.edges.keys] = np.arange(len(self.edges.keys))
        questionnaire, rows = sample.quiz.questionnaire, by_event(alphabet, rows, ending=-1)
        query = partial(edge_answers, self.automaton, rows, questionnaire, sample.fold)
        return sample.shards.ask(query, light=sample.n_steps < LIGHT_STEPS // 10)

    def tidy(self) -> Fit:
        """The same on this sample, with only the states in use, numbered by traffic."""
        traffic = np.bincount(self.targets, self.edges.counts, len(self.moves))
        order = np.argsort(-traffic, kind="stable")[: np.count_nonzero(traffic)]
        number = np.zeros(len(self.moves), np.int64)
        number[order] = np.arange(1, len(order) + 1)
        source, move = np.divmod(self.edges.keys, self.sample.alphabet.n_moves)
        moves = wire(
            self.sample.alphabet, number[source], move, number[self.targets], self.edges.counts
        )
        return Fit(self.sample, moves)


def by_event(alphabet: Alphabet, moves: Ints, ending: int = 0) -> Ints:
    table = np.full((len(moves), alphabet.n_events), ending, np.int32)
    table[:, : alphabet.end_event] = moves.take(alphabet.event_move, axis=1)
    return table


def wire(alphabet: Alphabet, source: Ints, move: Ints, target: Ints, times: Ints) -> Ints:
    """The automaton in which each move goes where it went most often, from that state or any."""
    n = int(max(target.max(), source.max())) + 1
    moves = np.ones((n, alphabet.n_moves), np.int32)
    sights = np.ones(len(alphabet.observations), np.int32)
    _vote(sights, alphabet.move_observation[move], target, times, n)
    moves[0] = sights[alphabet.move_observation]
    _vote(moves[0], move, target, times, n)
    moves[1:] = moves[0]
    _vote(moves.ravel(), source * alphabet.n_moves + move, target, times, n)
    return moves


def _vote(winners: Ints, ballots: Ints, choices: Ints, votes: Ints, n_choices: int) -> None:
    tally = Table.tally(ballots * n_choices + choices, votes)
    ballot, choice = np.divmod(tally.keys[np.argsort(tally.counts, kind="stable")], n_choices)
    winners[ballot] = choice  # the last write, which has the most votes, stays


def remembering(alphabet: Alphabet, last_observation: bool) -> Ints:
    """The automaton that remembers nothing, or only the last observation."""
    targets = 1 + alphabet.move_observation * last_observation
    return np.tile(targets.astype(np.int32), (targets.max() + 1, 1))


def recluster(fit: Fit, **settings: float) -> Fit:
    """Group the edges by how their suffixes answer. The groups are the new states."""
    alphabet, quiz, edges = fit.sample.alphabet, fit.sample.quiz, fit.edges
    states = BayesStates(alphabet, quiz, edges.keys, fit.answers, **settings)
    group = 1 + promote_or_merge(edges.counts, states)
    return Fit(fit.sample, wire(alphabet, *_flows(fit, group)))


def _flows(fit: Fit, group: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """(group, move, next group, how often), for each edge and each edge that follows it."""
    alphabet, edges = fit.sample.alphabet, fit.edges
    edge, column = np.divmod(fit.answers.keys, fit.sample.quiz.width)
    steps = column < alphabet.first_event
    edge, move = edge[steps], alphabet.step_move[column[steps]]
    following = find(edges.keys, fit.targets[edge] * alphabet.n_moves + move)
    starts = np.flatnonzero(edges.keys < alphabet.n_moves)
    return (
        np.concatenate([starts * 0, group[edge]]),
        np.concatenate([edges.keys[starts], move]),
        group[np.concatenate([starts, following])],
        np.concatenate([edges.counts[starts], fit.answers.counts[steps]]),
    )
