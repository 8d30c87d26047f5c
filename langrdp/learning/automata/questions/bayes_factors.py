"""The odds that a candidate is a state that is already known, given how both answer questions.

Answers follow a Dirichlet-multinomial, so a difference counts for more where the variance is small.
Different states answer most questions alike, so a question with log Bayes factor B for a
difference gives ln(1 − ε + ε e^B) nats of evidence, where ε is its prior of differing.
"""

from math import exp, log, log1p

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import log_marginal
from langrdp.core.kernels import kernel, subkernel
from langrdp.learning.automata.constants import CONCENTRATIONS, NEW_STATE
from langrdp.learning.fitting.offers import actions_differ


@kernel
def concentrations(
    bounds: Ints, columns: Ints, counts: Ints, question: Ints, share: Floats, template: Ints
) -> Floats:
    """For each question, how closely the candidates' answers follow the whole log's.

    A prior that expected sharper answers than the world gives would read noise as difference.
    """
    fits = np.zeros((len(template), len(CONCENTRATIONS)))
    prior = np.empty(len(counts))
    for candidate in range(0, len(bounds) - 1, 1 + len(counts) // 5_000):  # a sample will do
        first, end = bounds[candidate], bounds[candidate + 1]
        for i in range(first, end):
            q, prior[i] = question[columns[i]], share[columns[i]]
            if i + 1 == end or question[columns[i + 1]] != q:
                if template[q] > 0 and (i > first or counts[i] > 1):  # one answer says nothing
                    for k, alpha in enumerate(CONCENTRATIONS):
                        fits[q, k] += log_marginal(counts, prior, alpha, first, i + 1)
                first = i + 1
    pooled = np.zeros((template[-1] + 1, len(CONCENTRATIONS)))
    for q in range(len(fits)):
        for k in range(len(CONCENTRATIONS)):
            pooled[template[q], k] += fits[q, k]
    alphas = np.empty(len(fits))
    for q in range(len(fits)):
        # A question is like its template's others, unless it shows otherwise.
        fits[q, np.argmax(pooled[template[q]])] += 2
        alphas[q] = CONCENTRATIONS[np.argmax(fits[q])]
    return alphas


@kernel
def likeliest(
    bounds: Ints,
    columns: Ints,
    counts: Ints,
    question: Ints,
    share: Floats,
    priors: Floats,
    n_actions: int,
    kin: Ints,
    totals: Floats,
    candidate: int,
) -> int:
    """The state that the candidate most probably is, or -1 for a new one.

    `priors` has three numbers for each question: its `differ`, `trust` and concentration.
    `kin` gives the columns of `totals` that count edges with a candidate's move and observation.
    """
    width, begin, end = len(question), bounds[candidate], bounds[candidate + 1]
    actions = np.zeros(n_actions + 1)
    while begin < end and question[columns[begin]] <= n_actions:
        actions[question[columns[begin]]] += counts[begin]
        begin += 1
    columns, counts = columns[begin:end], counts[begin:end]
    stops, alone, most_agreement = _alone(columns, counts, question, share, priors)
    expected = np.empty(len(columns))

    prior = _prior(totals[:, kin[candidate, 0]], totals[:, kin[candidate, 1]])
    best, best_log_odds, favourite = -1, -NEW_STATE, int(np.argmax(prior)) if len(prior) else 0
    for turn in range(len(totals)):  # the favourite first, so that others can be given up early
        state = (favourite + turn) % len(totals)
        row, i, slack = totals[state], 0, most_agreement
        log_odds = log(prior[state]) - actions_differ(
            actions[:n_actions], row[width : width + n_actions]
        )
        for k in range(len(stops)):
            if log_odds + slack <= best_log_odds:
                break
            q = question[columns[i]]
            differ, trust, alpha = priors[q, 0], priors[q, 1], priors[q, 2]
            if row[width + q] > 0:
                weight = min(trust / row[width + q], 1.0)
                total = alpha + weight * row[width + q]
                for j in range(i, stops[k]):
                    expected[j] = (alpha * share[columns[j]] + weight * row[columns[j]]) / total
                together = log_marginal(counts, expected, total, i, stops[k])
                apart = alone[k] - together  # the log Bayes factor for "they differ here"
                log_odds -= max(apart - 30, 0) + log1p(differ * (exp(min(apart, 30)) - 1))
            i, slack = stops[k], slack - differ / (1 - differ)
        else:
            if log_odds > best_log_odds:
                best, best_log_odds = state, log_odds
    return best


@subkernel
def _alone(
    columns: Ints, counts: Ints, question: Ints, share: Floats, priors: Floats
) -> tuple[Ints, Floats, float]:
    """For each question asked: where its answers stop, and their log-likelihood.

    Last comes a bound on what agreeing on all of them could add to a state's log-odds.
    """
    stops = np.empty(len(columns), np.int64)
    prior, alone, n, most_agreement = np.empty(len(columns)), np.zeros(len(columns)), 0, 0.0
    for i in range(len(columns)):
        q, prior[i] = question[columns[i]], share[columns[i]]
        if i + 1 == len(columns) or question[columns[i + 1]] != q:
            alone[n] = log_marginal(counts, prior, priors[q, 2], stops[n - 1] if n else 0, i + 1)
            most_agreement += priors[q, 0] / (1 - priors[q, 0])
            stops[n], n = i + 1, n + 1
    return stops[:n], alone, most_agreement


@subkernel
def _prior(by_move: Floats, by_observation: Floats) -> Floats:
    """A state is likelier if edges with the same move, or the same observation, lead there."""
    prior, n_move, n_observation = np.empty(len(by_move)), by_move.sum(), by_observation.sum()
    for state in range(len(prior)):
        observed = (by_observation[state] + 1 / len(prior)) / (n_observation + 1)
        prior[state] = (by_move[state] + observed) / (n_move + 1)
    return prior
