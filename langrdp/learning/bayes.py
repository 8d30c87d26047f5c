"""States as `learn` compares them: by Bayes factors on how they answer questions."""

from math import exp, lgamma, log, log1p

import numpy as np

from langrdp.core.alphabet import Alphabet
from langrdp.core.arrays import Floats, Ints
from langrdp.core.evidence import Separator
from langrdp.core.kernels import kernel
from langrdp.learning.quiz import Quiz
from langrdp.metric.tables import Table

CONCENTRATIONS = (0.25, 1.0, 4.0, 16.0, 64.0)
NEW_STATE = 4.0  # nats


class BayesStates:
    """A candidate joins the state that best explains its answers, if that beats a new state.

    A state is likelier beforehand if other edges with the candidate's move, or at least its
    observation, lead there.
    """

    def __init__(self, alphabet: Alphabet, quiz: Quiz, edges: Ints, answers: Table) -> None:
        self._quiz, self._rows = quiz, answers.rows(len(edges), quiz.width)
        question, share, differ, trust, template, n_actions = quiz.priors
        alpha = _concentrations(*self._rows, question, share, template)
        self._priors = question, share, differ, trust, alpha, n_actions
        # A state's row counts each answer, each question, and the edges of each move and sight.
        moves, first = edges % alphabet.n_moves, quiz.width + len(quiz.priors.differ)
        sights = alphabet.n_moves + alphabet.move_observation[moves]
        self._kin = first + np.stack([moves, sights], axis=1)
        self._totals = np.zeros((8, first + alphabet.n_moves + len(alphabet.observations)))
        self._n_states = 0

    def find_similar(self, candidate: int) -> int | None:
        state = _likeliest(
            self._totals,
            self._n_states,
            *self._rows,
            *self._priors,
            self._kin,
            candidate,
        )
        return None if state < 0 else state

    def promote(self, candidate: int) -> int:
        if self._n_states == len(self._totals):
            self._totals = np.concatenate([self._totals, np.zeros_like(self._totals)])
        self._n_states += 1
        self.absorb(self._n_states - 1, candidate)
        return self._n_states - 1

    def absorb(self, state: int, candidate: int) -> None:
        _add(self._totals, state, *self._rows, self._quiz.priors.question, self._kin, candidate)

    def separators_of(self, targets: Ints) -> dict[int, Separator]:
        """The separators of states that are already given, as each candidate's target."""
        self._n_states = int(targets.max()) + 1
        self._totals = np.zeros((self._n_states, self._totals.shape[1]))
        for candidate, state in enumerate(targets.tolist()):
            self.absorb(state, candidate)
        return self.separators()

    def separators(self) -> dict[int, Separator]:
        quiz, totals, found = self._quiz, self._totals[: self._n_states], {}
        asked = quiz.width + quiz.priors.question
        nearest = _nearest(totals, asked, quiz.questionnaire.n_events).tolist()
        for state, (other, column) in enumerate(nearest):
            if column >= 0:
                here, there = (
                    (int(totals[q, column]), int(totals[q, asked[column]])) for q in (state, other)
                )
                found[state] = Separator(other, *quiz.describe(column), here, there)
        return found


@kernel
def log_rising(x: float, n: float) -> float:
    """ln x(x + 1)...(x + n - 1), of which Dirichlet-multinomial likelihoods are made."""
    if n > 8:
        return lgamma(x + n) - lgamma(x)
    product = 1.0
    for i in range(int(n)):
        product *= x + i
    return log(product)


@kernel
def _concentrations(
    bounds: Ints, columns: Ints, counts: Ints, question: Ints, share: Floats, template: Ints
) -> Floats:
    """For each question, how closely the candidates' answers follow the whole log's.

    A prior that expected sharper answers than the world gives would read noise as difference.
    """
    fits = np.zeros((len(template), len(CONCENTRATIONS)))
    for candidate in range(0, len(bounds) - 1, 1 + len(counts) // 5_000):  # a sample will do
        asked, end = 0, bounds[candidate + 1]
        for i in range(bounds[candidate], end):
            q, asked = question[columns[i]], asked + counts[i]
            last = i + 1 == end or question[columns[i + 1]] != q
            for k, alpha in enumerate(CONCENTRATIONS):
                if template[q] > 0 and (asked > 1 or not last):  # one answer says nothing of it
                    fits[q, k] += log_rising(alpha * share[columns[i]], counts[i])
                    fits[q, k] -= log_rising(alpha, asked) if last else 0
            asked *= not last
    pooled = np.zeros((template[-1] + 1, len(CONCENTRATIONS)))
    for q in range(len(fits)):
        for k in range(len(CONCENTRATIONS)):
            pooled[template[q], k] += fits[q, k]
    alphas = np.empty(len(fits))
    for q in range(
        len(fits)
    ):  # a question is like its template's others, unless it shows otherwise
        fits[q, np.argmax(pooled[template[q]])] += 2
        alphas[q] = CONCENTRATIONS[np.argmax(fits[q])]
    return alphas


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
def _likeliest(
    totals: Floats,
    n_states: int,
    bounds: Ints,
    columns: Ints,
    counts: Ints,
    question: Ints,
    share: Floats,
    differ: Floats,
    trust: Floats,
    concentration: Floats,
    n_actions: int,
    kin: Ints,
    candidate: int,
) -> int:
    width, begin, end = len(question), bounds[candidate], bounds[candidate + 1]
    actions = np.zeros(n_actions + 1)
    while begin < end and question[columns[begin]] <= n_actions:
        actions[question[columns[begin]]] += counts[begin]
        begin += 1

    # For each question asked: where its answers end, how many, and their likelihood on their own.
    stops, asked, alone = (
        np.empty(end - begin, np.int64),
        np.zeros(end - begin),
        np.zeros(end - begin),
    )
    n, most_agreement = 0, 0.0
    for i in range(begin, end):
        alpha = concentration[question[columns[i]]]
        asked[n] += counts[i]
        alone[n] += log_rising(alpha * share[columns[i]], counts[i])
        if i + 1 == end or question[columns[i + 1]] != question[columns[i]]:
            alone[n] -= log_rising(alpha, asked[n])
            most_agreement += differ[question[columns[i]]] / (1 - differ[question[columns[i]]])
            stops[n], n = i + 1, n + 1

    by_move, by_sight = totals[:n_states, kin[candidate, 0]], totals[:n_states, kin[candidate, 1]]
    prior = (by_move + (by_sight + 1 / max(n_states, 1)) / (by_sight.sum() + 1)) / (
        by_move.sum() + 1
    )
    best, best_odds, favourite = -1, -NEW_STATE, np.argmax(prior) if n_states else 0
    for turn in range(n_states):  # the favourite first, so that the others can be given up early
        state = (favourite + turn) % n_states
        row, i, slack = totals[state], begin, most_agreement
        odds = log(prior[state]) - menus_differ(actions[:n_actions], row[width : width + n_actions])
        for k in range(n):
            if odds + slack <= best_odds:
                break
            q = question[columns[i]]
            slack -= differ[q] / (1 - differ[q])
            if row[width + q] > 0:
                alpha, weight = concentration[q], min(trust[q] / row[width + q], 1.0)
                together = -log_rising(alpha + weight * row[width + q], asked[k])
                for j in range(i, stops[k]):
                    together += log_rising(
                        alpha * share[columns[j]] + weight * row[columns[j]], counts[j]
                    )
                apart = alone[k] - together  # the log Bayes factor for "they differ here"
                odds -= max(apart - 30, 0) + log1p(differ[q] * (exp(min(apart, 30)) - 1))
            i = stops[k]
        else:
            if odds > best_odds:
                best, best_odds = state, odds
    return best


@kernel
def menus_differ(ours: Floats, theirs: Floats) -> float:
    """The evidence, in nats, in the actions that one sample took and the other never did.

    It grows slowly, since a logging policy may merely avoid an action.
    """
    n, m, evidence = ours.sum(), theirs.sum(), 0.0
    for a in range(len(ours)):
        if (ours[a] == 0) != (theirs[a] == 0) and n > 0 and m > 0:
            due = min(n, m) * (ours[a] / n + theirs[a] / m)
            evidence += log1p(max(due - 3, 0.0))
    return evidence


@kernel
def _nearest(totals: Floats, asked: Ints, first: int) -> Ints:
    """For each state, the one that shares most of its answers, and the surest gap between them."""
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
