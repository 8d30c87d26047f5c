"""States as `learn` compares them: by Bayes factors on how they answer questions."""

from functools import partial

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.counting.counts import Counts
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.automata.questions.bayes_factors import concentrations, likeliest
from langrdp.learning.automata.questions.choosing import QuestionSet
from langrdp.model.evidence import Separator


class BayesStates:
    """A candidate joins the state that best explains its answers, if that beats a new one."""

    def __init__(
        self, alphabet: Alphabet, questions: QuestionSet, edges: Ints, answers: Counts
    ) -> None:
        self._questions, self._rows = questions, answers.rows(len(edges), questions.width)
        question, share, differ, trust, template, n_actions = questions.priors
        alpha = concentrations(*self._rows, question, share, template)
        priors = np.stack([differ, trust, alpha], axis=1)
        # A state's row counts each answer, each question, and edges by move and by observation.
        moves, first = edges % alphabet.n_moves, questions.width + len(questions.priors.differ)
        observations = alphabet.n_moves + alphabet.move_observation[moves]
        self._kin = first + np.stack([moves, observations], axis=1)
        self._totals = np.zeros((8, first + alphabet.n_moves + len(alphabet.observations)))
        self._n_states = 0
        self._likeliest = partial(
            likeliest, *self._rows, question, share, priors, n_actions, self._kin
        )

    def find_similar(self, candidate: int) -> int | None:
        state = self._likeliest(self._totals[: self._n_states], candidate)
        return None if state < 0 else state

    def promote(self, candidate: int) -> int:
        if self._n_states == len(self._totals):
            self._totals = np.concatenate([self._totals, np.zeros_like(self._totals)])
        self._n_states += 1
        self.absorb(self._n_states - 1, candidate)
        return self._n_states - 1

    def absorb(self, state: int, candidate: int) -> None:
        _add(
            self._totals, state, *self._rows, self._questions.priors.question, self._kin, candidate
        )

    def separators_of(self, targets: Ints) -> dict[int, Separator]:
        """The separators of states that are already given, as each candidate's target."""
        self._n_states = int(targets.max()) + 1
        self._totals = np.zeros((self._n_states, self._totals.shape[1]))
        for candidate, state in enumerate(targets.tolist()):
            self.absorb(state, candidate)
        return self.separators()

    def separators(self) -> dict[int, Separator]:
        questions, totals, found = self._questions, self._totals[: self._n_states], {}
        asked = questions.width + questions.priors.question
        nearest = _nearest(totals, asked, questions.index.n_events).tolist()
        for state, (other, column) in enumerate(nearest):
            if column >= 0:
                here, there = (
                    (int(totals[q, column]), int(totals[q, asked[column]])) for q in (state, other)
                )
                found[state] = Separator(other, *questions.describe(column), here, there)
        return found


@kernel
def _add(
    totals: Floats,
    state: int,
    bounds: Ints,
    columns: Ints,
    counts: Ints,
    question: Ints,
    kin: Ints,
    candidate: int,
) -> None:
    for i in range(bounds[candidate], bounds[candidate + 1]):
        totals[state, columns[i]] += counts[i]
        totals[state, len(question) + question[columns[i]]] += counts[i]
    totals[state, kin[candidate, 0]] += 1
    totals[state, kin[candidate, 1]] += 1


@kernel
def _nearest(totals: Floats, asked: Ints, first: int) -> Ints:
    """For each state, the one that shares most of its answers, and the surest difference."""
    nearest = np.full((len(totals), 2), -1)
    for state, ours in enumerate(totals):
        given, least = first + np.flatnonzero(ours[first : len(asked)]), np.inf
        for other, theirs in enumerate(totals):
            unshared, surest, at = 0.0, 0.0, -1
            for column in given[: len(given) * (other != state)]:
                n, m = ours[asked[column]], theirs[asked[column]]
                gap = ours[column] / n - theirs[column] / max(m, 1)
                unshared += n * max(gap, 0)
                if m > 0 and gap * np.sqrt(n * m / (n + m)) > surest:
                    surest, at = gap * np.sqrt(n * m / (n + m)), column
                if unshared >= least:
                    break
            if at >= 0 and unshared < least:
                least, nearest[state, 0], nearest[state, 1] = unshared, other, at
    return nearest
