"""An automaton with cycles, and what a sample of the log does when it is run through it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.counting.counts import Counts, Rows, find
from langrdp.counting.layers import Layer
from langrdp.counting.runs import states, traffic
from langrdp.counting.stream import CUT, GOES_ON
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages import BoundFamily
from langrdp.languages.families import Family, family
from langrdp.learning.automata.constants import QUESTIONS
from langrdp.learning.automata.marks import Marks
from langrdp.learning.automata.posterior import BaseRates, log_posterior, rough_likelihoods
from langrdp.learning.automata.questions.bayes_test import BayesStates
from langrdp.learning.automata.questions.choosing import QuestionSet, choose_questions
from langrdp.learning.fitting.certainty import is_certain
from langrdp.learning.fitting.endings import OWN_RATE
from langrdp.learning.fitting.tables import assemble, edge_sizes
from langrdp.learning.part import Part
from langrdp.learning.selection.holdout import LIGHT_STEPS
from langrdp.metric.answers import Window, edge_answers, window_counts
from langrdp.model.evidence import Separator
from langrdp.model.rdp import RDP
from langrdp.model.tables.automaton import majority
from langrdp.solving.mdp import INITIAL


@dataclass(frozen=True, eq=False)
class Scorer(Part):
    """The part of a log that automata are scored on, and the questions that are put to it."""

    family: BoundFamily
    contradiction: float = 0.0  # the nats that each of `Hypothesis.contradictions` costs besides

    @classmethod
    def of(cls, part: Part, extra: Family | None) -> Scorer:
        """`extra` has the user's own questions."""
        questions = family(QUESTIONS) | extra if extra else family(QUESTIONS)
        return cls(part.log, part.shards, part.fold, questions.bind(part.log.alphabet))

    @cached_property
    def marks(self) -> Marks:
        return Marks.of(self)

    @cached_property
    def events(self) -> Ints:
        """How often each event happens."""
        marks = self.marks
        anywhere = np.zeros((1, len(marks.keys)), np.int32)
        counts = self.shards.ask(partial(marks.counts, anywhere, self.fold))
        n = self.log.alphabet.n_events
        return np.bincount(marks.event[counts.keys], counts.counts, n).astype(np.int64)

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
        return BaseRates.of(self.marks, self.events, responses)

    @cached_property
    def questions(self) -> QuestionSet:
        return choose_questions(self, self.family)

    def compare(self, layer: Layer) -> BayesStates:
        """The same test, for the candidates of one layer."""
        answers = layer.ask(self.questions.index.of_layer)
        return BayesStates(self.log.alphabet, self.questions, layer.edges, answers)

    def fit(self, moves: Ints) -> Hypothesis:
        return self.trials([moves])[0]

    def trials(self, tables: Sequence[Ints]) -> Trials:
        """Run several automata, all of one size, in one round trip to the shards."""
        padded = np.zeros((len(tables), len(tables[0]), self.log.alphabet.n_moves + 1), np.int32)
        padded[..., :-1] = tables
        query = partial(self.marks.counts, padded.take(self._mark_move, axis=-1), self.fold)
        counts = self.shards.ask(query, light=self.n_events * len(tables) < LIGHT_STEPS)
        return Trials(self, tables, counts.rows(len(tables), len(tables[0]) * len(self._mark_move)))

    @cached_property
    def _mark_move(self) -> Ints:
        """With one more for the endings."""
        alphabet = self.log.alphabet
        return np.append(alphabet.event_move, [alphabet.n_moves] * 2)[self.marks.event]

    def forgetful(self, *, sees: bool = False) -> Hypothesis:
        """The automaton that remembers nothing or, if it `sees`, just the last observation."""
        alphabet = self.log.alphabet
        targets = (1 + alphabet.move_observation * sees).astype(np.int32)
        return self.fit(np.tile(targets, (targets.max() + 1, 1)))


@dataclass(frozen=True, eq=False)
class Trials:
    scorer: Scorer
    tables: Sequence[Ints]
    marked: Rows  # by table

    def __getitem__(self, i: int) -> Hypothesis:
        bounds, keys, counts = self.marked
        own = slice(bounds[i], bounds[i + 1])
        return Hypothesis(self.scorer, self.tables[i], Counts(keys[own], counts[own]))

    def rough_likelihoods(self) -> Floats:
        return rough_likelihoods(*self.marked, self.scorer.base_rates)


@dataclass(frozen=True, eq=False)
class Hypothesis:
    scorer: Scorer
    moves: Ints  # the next state, by state and move
    marked: Counts  # keyed by `state * n_marks + mark`

    @cached_property
    def automaton(self) -> Ints:
        """The next state, by state and event."""
        return by_event(self.alphabet, self.moves)

    @cached_property
    def rough_likelihood(self) -> float:
        keys, counts = self.marked.keys, self.marked.counts
        return float(
            rough_likelihoods(np.array([0, len(keys)]), keys, counts, self.scorer.base_rates)[0]
        )

    @property
    def alphabet(self) -> Alphabet:
        return self.scorer.log.alphabet

    @cached_property
    def counts(self) -> Counts:
        """How often each event happens in each state, keyed by its place in `automaton`."""
        event = self.scorer.base_rates.event
        if not self.scorer.marks.rule.ever_ends:
            return self.marked
        state, mark = np.divmod(self.marked.keys, len(event))
        return Counts.tally(state * self.alphabet.n_events + event[mark], self.marked.counts)

    @cached_property
    def scores(self) -> tuple[float, float]:
        """The log-likelihood of the sample's outcomes, and the log-prior of the transitions."""
        likelihood, prior = log_posterior(self.automaton, self.marked, self.scorer.base_rates)
        price = self.scorer.contradiction
        return likelihood - (price and price * self.contradictions), prior

    @cached_property
    def contradictions(self) -> int:
        """The steps whose outcome is not the usual one of their action in their state."""
        alphabet = self.alphabet
        steps = self.counts.where(self.counts.keys % alphabet.n_events < alphabet.first_event)
        state, event = np.divmod(steps.keys, alphabet.n_events)
        choice = state * 2 * len(alphabet.actions) + self.scorer.inputs[event]
        usual = np.zeros(choice.max(initial=0) + 1, np.int64)
        np.maximum.at(usual, choice, steps.counts)
        return int(steps.counts.sum() - usual.sum())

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
        scorer, rows = self.scorer, by_event(self.alphabet, numbers, ending=-1)
        query = partial(edge_answers, self.automaton, rows, scorer.questions.index, scorer.fold)
        return scorer.shards.ask(query)

    @property
    def is_certain(self) -> bool:
        """Whether it already foretells the rewards and the endings."""
        keys, counts = self.counts.keys, self.counts.counts
        source, event = np.divmod(keys, self.alphabet.n_events)
        target = self.automaton.ravel()[keys]
        return self.scorer.base_rates.settles_endings and is_certain(
            self.alphabet, source, event, target, counts
        )

    def tidy(self) -> Hypothesis:
        """The same on this scorer, with only the states in use, the busiest first."""
        arrivals = np.bincount(self.targets, self.edges.counts, len(self.moves))
        order = np.argsort(-arrivals, kind="stable")[: np.count_nonzero(arrivals)]
        number = np.zeros(len(self.moves), np.int64)
        number[order] = np.arange(1, len(order) + 1)
        source, move = np.divmod(self.edges.keys, self.alphabet.n_moves)
        flows = number[source], move, number[self.targets], self.edges.counts
        moves = by_majority(self.alphabet, *flows)
        return self if np.array_equal(moves, self.moves) else self.scorer.fit(moves)

    def finished(self, *, explained: bool = False) -> RDP:
        fit, separators = self._with_dead_ends().tidy(), {}
        if explained:
            test = BayesStates(fit.alphabet, self.scorer.questions, fit.edges.keys, fit.answers)
            separators = test.separators_of(fit.targets)
        return fit._assembled(separators)

    def _with_dead_ends(self) -> Hypothesis:
        """Lead the edges that nothing can follow to two states: one for endings, one for cuts.

        The score has little to say on where they go, and a reader would be misled by any other.
        """
        alphabet, fit = self.alphabet, self.tidy()
        state, event = np.divmod(fit.counts.keys, alphabet.n_events)
        dead = ~np.isin(fit.targets, state[event < alphabet.end_event])
        ends = dead & np.isin(fit.targets, state[event == alphabet.end_event])
        if self.scorer.censored:
            observation = alphabet.move_observation[fit.edges.keys % alphabet.n_moves]
            is_step = fit.edges.keys >= alphabet.n_moves
            dead |= is_step & (observation == alphabet.observation_code(None))
        ends |= fit._always_ends()
        if not (dead | ends).any():
            return fit
        moves = np.vstack([fit.moves, fit.moves[-1], fit.moves[-1]])
        moves.flat[fit.edges.keys[dead]] = len(fit.moves)
        moves.flat[fit.edges.keys[ends]] = len(fit.moves) + 1
        return self.scorer.fit(moves)

    def _always_ends(self) -> Bools:
        """By edge: no episode went on after it, and that was not by chance."""
        base, alphabet = self.scorer.base_rates, self.alphabet
        steps = self.marked.where(base.fate[self.marked.keys % len(base.event)] != CUT)
        state, mark = np.divmod(steps.keys, len(base.event))
        edge = find(
            self.edges.keys, state * alphabet.n_moves + alphabet.step_move[base.event[mark]]
        )
        rate = np.maximum(base.ending[mark], 1e-9)
        evidence = np.where(rate < 1, -steps.counts * np.log(rate), np.inf)
        evidence = np.bincount(edge, evidence, len(self.targets))
        return np.asarray(
            (evidence > OWN_RATE + np.log(len(evidence)))
            & ~np.isin(np.arange(len(evidence)), edge[base.fate[mark] == GOES_ON])
        )

    def _assembled(self, separators: dict[int, Separator]) -> RDP:
        scorer, leaving = self.scorer, partial(states, self.automaton)
        total = scorer.shards.ask(partial(traffic, self.alphabet, leaving, scorer.fold))
        return assemble(scorer, total, self.edges.keys, self.targets, None, separators)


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
