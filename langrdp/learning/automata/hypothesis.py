"""An automaton with cycles, and what a sample of the log does when it is run through it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.counts import Counts
from langrdp.counting.layers import Layer
from langrdp.counting.runs import event_counts, states, traffic
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages import BoundFamily
from langrdp.learning.assembly import assemble, edge_sizes
from langrdp.learning.automata.bayes_test import BayesStates
from langrdp.learning.automata.posterior import BaseRates, log_posterior
from langrdp.learning.automata.questions import QuestionSet, choose_questions
from langrdp.learning.learner import Part
from langrdp.metric.answers import Window, edge_answers, window_counts
from langrdp.model.rdp import RDP
from langrdp.model.tabular.automaton import majority
from langrdp.solving.mdp import INITIAL

LIGHT_EVENTS = 200_000  # running an automaton over fewer is not worth a thread


@dataclass(frozen=True, eq=False)
class Sample(Part):
    """The part of a log that is being learned from, and the questions that are put to it."""

    family: BoundFamily

    @cached_property
    def events(self) -> Ints:
        """How often each event happens."""
        n = self.log.alphabet.n_events
        counts = self.shards.ask(partial(event_counts, np.zeros((1, n), np.int32), self.fold))
        return counts[np.arange(n)]

    @property
    def steps(self) -> Ints:
        return self.events[: self.log.alphabet.first_event]

    @cached_property
    def n_events(self) -> int:
        return int(self.events.sum())

    @cached_property
    def base_rates(self) -> BaseRates:
        alphabet = self.log.alphabet
        counts = self.shards.ask(partial(window_counts, Window.response(alphabet), self.fold))
        responses = np.zeros((len(alphabet.observations), len(alphabet.actions)), np.int64)
        np.put(responses, counts.keys, counts.counts)
        return BaseRates.of(alphabet, self.events, responses)

    @cached_property
    def questions(self) -> QuestionSet:
        return choose_questions(self.log.alphabet, self.shards, self.fold, self.family)

    def compare(self, layer: Layer) -> BayesStates:
        """The same test, for the candidates of one layer."""
        answers = layer.ask(self.questions.index.of_layer)
        return BayesStates(self.log.alphabet, self.questions, layer.edges, answers)

    def fit(self, moves: Ints) -> Hypothesis:
        return self.fits([moves])[0]

    def fits(self, tables: Sequence[Ints]) -> list[Hypothesis]:
        """Run several automata, all of one size, in one round trip to the shards."""
        automata = by_event(self.log.alphabet, np.stack(tables))
        light = self.n_events * len(tables) < LIGHT_EVENTS
        counts = self.shards.ask(partial(event_counts, automata, self.fold), light=light)
        bounds, keys, times = counts.rows(len(tables), automata[0].size)
        return [
            Hypothesis(self, moves, automaton, Counts(keys[start:stop], times[start:stop]))
            for moves, automaton, (start, stop) in zip(
                tables, automata, pairwise(bounds), strict=True
            )
        ]

    def remembering(self, observations: int) -> Hypothesis:
        """The automaton that remembers just the last few observations, or nothing."""
        alphabet = self.log.alphabet
        n, observed = len(alphabet.observations), alphabet.move_observation.astype(np.int32)
        if not observations:
            return self.fit(np.ones((2, alphabet.n_moves), np.int32))
        # The states are a tree of observations, numbered by level. Leaves forget their oldest.
        levels = np.cumsum([0, *(n**depth for depth in range(observations + 1))]).tolist()
        rows = [
            levels[min(depth + 1, observations)]
            + np.arange(n**depth, dtype=np.int32)[:, None] % n ** (observations - 1) * n
            + observed
            for depth in range(observations + 1)
        ]
        return self.fit(np.concatenate(rows))


@dataclass(frozen=True, eq=False)
class Hypothesis:
    sample: Sample
    moves: Ints  # the next state, by state and move
    automaton: Ints  # the same, by state and event
    counts: Counts  # keyed by their place in `automaton`

    @property
    def alphabet(self) -> Alphabet:
        return self.sample.log.alphabet

    @cached_property
    def scores(self) -> tuple[float, float]:
        """The log-likelihood of the sample's outcomes, and the log-prior of the transitions."""
        return log_posterior(self.automaton, self.counts, self.sample.base_rates)

    @property
    def score(self) -> float:
        return sum(self.scores)

    @cached_property
    def edges(self) -> Counts:
        """How often each edge is taken, keyed by its place in `moves`."""
        return edge_sizes(self.alphabet, self.counts)

    @cached_property
    def targets(self) -> Ints:
        return self.moves.ravel()[self.edges.keys].astype(np.int64)

    @cached_property
    def answers(self) -> Counts:
        """How the suffixes after each edge answer the questions."""
        numbers = np.full(self.moves.shape, -1, np.int32)
        np.put(numbers, self.edges.keys, np.arange(len(self.edges.keys)))
        sample, rows = self.sample, by_event(self.alphabet, numbers, ending=-1)
        query = partial(edge_answers, self.automaton, rows, sample.questions.index, sample.fold)
        return sample.shards.ask(query)

    def tidy(self) -> Hypothesis:
        """The same on this sample, with only the states in use, the busiest first."""
        arrivals = np.bincount(self.targets, self.edges.counts, len(self.moves))
        order = np.argsort(-arrivals, kind="stable")[: np.count_nonzero(arrivals)]
        number = np.zeros(len(self.moves), np.int64)
        number[order] = np.arange(1, len(order) + 1)
        source, move = np.divmod(self.edges.keys, self.alphabet.n_moves)
        flows = number[source], move, number[self.targets], self.edges.counts
        moves = by_majority(self.alphabet, *flows)
        return self if np.array_equal(moves, self.moves) else self.sample.fit(moves)

    def _with_dead_ends_merged(self) -> Hypothesis:
        """States that no step leaves differ only in whether episodes end there or are cut off."""
        alphabet, number = self.alphabet, np.arange(len(self.moves), dtype=np.int32)
        state, event = np.divmod(self.counts.keys, alphabet.n_events)
        dead = np.setdiff1d(state, state[event < alphabet.end_event])
        ends = np.isin(dead, state[event == alphabet.end_event])
        for alike in (dead[ends], dead[~ends]):
            number[alike] = alike[:1]
        return self.sample.fit(number[self.moves]) if len(dead) > 1 else self

    def finished(self, *, explained: bool = False) -> RDP:
        fit, sample, separators = self._with_dead_ends_merged().tidy(), self.sample, {}
        if explained:
            test = BayesStates(fit.alphabet, sample.questions, fit.edges.keys, fit.answers)
            separators = test.separators_of(fit.targets)
        leaving = partial(states, fit.automaton)
        total = sample.shards.ask(partial(traffic, fit.alphabet, leaving, sample.fold))
        return assemble(sample.log, total, fit.edges.keys, fit.targets, None, separators)


def by_event(alphabet: Alphabet, moves: Ints, ending: int = INITIAL) -> Ints:
    table = np.full((*moves.shape[:-1], alphabet.n_events), ending, np.int32)
    table[..., : alphabet.end_event] = moves.take(alphabet.event_move, axis=-1)
    return table


def by_majority(alphabet: Alphabet, source: Ints, move: Ints, target: Ints, times: Ints) -> Ints:
    """The automaton in which each move goes where it most often went.

    Where it was never made, it goes where it, or else its observation, leads from other states.
    """
    by_observation = np.ones(len(alphabet.observations), np.int32)
    np.put(by_observation, *majority(alphabet.move_observation[move], target, times))
    by_move = by_observation[alphabet.move_observation]
    np.put(by_move, *majority(move, target, times))
    moves = np.tile(by_move, (max(source.max(), target.max()) + 1, 1))
    np.put(moves, *majority(source * alphabet.n_moves + move, target, times))
    return moves
