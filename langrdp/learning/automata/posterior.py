"""How probable a cyclic automaton is, given the log: what the search climbs.

Both halves are scored as a reader would be told them, the busiest states and edges first, each
given those before it. A state that is much like an earlier one therefore costs little.
"""

from math import exp, lgamma, log
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.dirichlet import log_marginal
from langrdp.core.kernels import kernel, subkernel
from langrdp.core.sorting import stable_order
from langrdp.counting.counts import Counts
from langrdp.counting.stream import CUT, ENDS
from langrdp.learning.automata.constants import CONCENTRATIONS, DISTINCT, NOVELTY, TEMPER
from langrdp.learning.automata.marks import Marks
from langrdp.learning.fitting import offers
from langrdp.learning.fitting.endings import OWN_RATE
from langrdp.model.tables.censoring import censored_forms


class BaseRates(NamedTuple):
    """What the log looks like to a model with no memory."""

    action: Ints  # of each step
    outcome_share: Floats  # of each step, among those with its action
    withheld: Bools  # by observation and action: the log plainly never takes it after that
    move: Ints  # of each event before the endings
    observation: Ints  # the observation of each move
    censored: Ints  # of each event: the step that it would be without its observation, or -1
    event: Ints  # of each mark, as are the next two
    fate: Ints
    ending: Floats  # the rate of its leaf

    @property
    def settles_endings(self) -> bool:
        """Whether the last step and the time leave no ending to chance, so none needs memory."""
        return bool(np.isin(self.ending, (0, 1)).all())

    @classmethod
    def of(cls, marks: Marks, events: Ints, responses: Ints) -> "BaseRates":
        """From how often each event happened, and each action followed each observation."""
        alphabet, is_censored = marks.form.alphabet, marks.form.censored
        steps, action = events[: alphabet.first_event] + 0.5, alphabet.step_action
        actions, answered = np.bincount(action, steps), responses.sum(axis=1, keepdims=True)
        observations = alphabet.move_observation[alphabet.event_move]
        usual = np.bincount(observations, events[: alphabet.end_event])[:, None]
        # An observation that only ever closes an episode withholds every action.
        due = np.where(answered > 0, answered * actions / actions.sum(), usual)
        censored = censored_forms(alphabet) if is_censored else np.full(alphabet.n_events, -1)
        np.add.at(steps, censored[censored >= 0], steps[np.flatnonzero(censored >= 0)])
        return cls(
            action,
            steps / actions[action],
            offers.withheld(responses, due),
            alphabet.event_move,
            alphabet.move_observation,
            censored,
            marks.event,
            marks.fate,
            marks.rates[marks.leaf],
        )


def log_posterior(automaton: Ints, counts: Counts, base_rates: BaseRates) -> tuple[float, float]:
    """Its two terms: the log-likelihood of the outcomes, and the log-prior of the transitions."""
    likelihood, prior = _log_posterior(automaton, counts.keys, counts.counts, base_rates)
    return likelihood, TEMPER * prior


@kernel
def rough_likelihoods(bounds: Ints, marks: Ints, marked: Ints, base: BaseRates) -> Floats:
    """For several automata: the greatest likelihood, less half a nat for each frequency.

    It takes a tenth of the score's time, and says which edits are not worth scoring.
    """
    found, n_marks, n_steps = np.zeros(len(bounds) - 1), len(base.event), len(base.action)
    for automaton in range(len(found)):
        total, tries, choice = 0.0, 0, -1
        for i in range(bounds[automaton], bounds[automaton + 1]):
            state, mark = divmod(marks[i], n_marks)
            if base.event[mark] < n_steps:
                if state * n_steps + base.action[base.event[mark]] != choice:
                    choice = state * n_steps + base.action[base.event[mark]]
                    total, tries = total - _n_log_n(tries) + 0.5, 0
                total, tries = total + _n_log_n(marked[i]) - 0.5, tries + marked[i]
        found[automaton] = total - _n_log_n(tries)
    return found


@subkernel
def _n_log_n(n: int) -> float:
    return n * log(n) if n > 1 else 0.0


@kernel
def _log_posterior(
    automaton: Ints, marks: Ints, marked: Ints, base: BaseRates
) -> tuple[float, float]:
    action, outcome_share, withheld, move, observation = base[:5]
    n_states = len(automaton)
    source, event, counts = _by_event(marks, marked, base.event)
    edges: Ints = np.zeros((len(event), 4), np.int64)  # source, move, target, times
    n = 0
    for i in range(len(event)):
        if event[i] < len(move):
            n += n == 0 or edges[n - 1, 0] != source[i] or edges[n - 1, 1] != move[event[i]]
            edges[n - 1, 0], edges[n - 1, 1] = source[i], move[event[i]]
            edges[n - 1, 2] = automaton[source[i], event[i]]
            edges[n - 1, 3] += counts[i]
    traffic = np.zeros(n_states, np.int64)
    for i in range(n):
        traffic[edges[i, 2]] += edges[i, 3]
    edges = _busiest_first(edges[:n], traffic, len(observation))
    usual = np.full(n_states, -1)  # each state's usual last observation
    for i in range(n - 1, -1, -1):
        usual[edges[i, 2]] = observation[edges[i, 1]]
    keys, bounds = np.zeros(n_states), np.zeros(n_states + 1, np.int64)
    for state in source:
        bounds[state + 1] += 1
    for state in range(n_states):
        keys[state] = usual[state] * 2.0**36 - traffic[state]
        bounds[state + 1] += bounds[state]
    states = stable_order(keys)
    tries = np.zeros((n_states, withheld.shape[1]))
    for i in range(len(event)):
        if event[i] < len(action):
            tries[source[i], action[event[i]]] += counts[i]
    fit = _outcomes(
        states, usual, bounds, event, counts, action, outcome_share, base.censored, tries
    )
    fit -= _withheld_actions(edges, tries, withheld, observation)
    if base.ending.any():
        fit += _endings(automaton, marks, marked, base)
    return fit, _transition_prior(edges, usual, observation)


@subkernel
def _busiest_first(edges: Ints, traffic: Ints, n_moves: int) -> Ints:
    """Ties go by move and by the source's traffic, so that the states' numbers hardly matter."""
    keys, ordered = np.zeros(len(edges)), np.zeros(edges.shape, np.int64)
    for i in range(len(edges)):
        keys[i] = (edges[i, 1] + 1 / (2 + traffic[edges[i, 0]])) / n_moves - edges[i, 3]
    for i, edge in enumerate(stable_order(keys)):
        for field in range(4):
            ordered[i, field] = edges[edge, field]
    return ordered


@subkernel
def _by_event(marks: Ints, marked: Ints, event_of: Ints) -> tuple[Ints, Ints, Ints]:
    """Each (state, event, count), from the counts by state and mark."""
    source, event, counts, n = marks.copy(), marks.copy(), marked.copy(), 0
    for i in range(len(marks)):
        state, mark = divmod(marks[i], len(event_of))
        if n and source[n - 1] == state and event[n - 1] == event_of[mark]:
            counts[n - 1] += marked[i]
        else:
            source[n], event[n], counts[n], n = state, event_of[mark], marked[i], n + 1
    return source[:n], event[:n], counts[:n]


@subkernel
def _endings(automaton: Ints, marks: Ints, marked: Ints, base: BaseRates) -> float:
    """The likelihood of the endings, at the log's rates or at one for each group of steps.

    Steps are grouped by their choice, or else by the state that they reach, as a DFA's words are.
    """
    n_marks, n_actions = len(base.event), base.withheld.shape[1]
    # By grouping and group: the steps that went on, those that ended, and their usual likelihood.
    sums = np.zeros((2, len(automaton) * n_actions, 3))
    for i in range(len(marks)):
        state, mark = divmod(marks[i], n_marks)
        rate, fate, event = base.ending[mark], base.fate[mark], base.event[mark]
        if fate != CUT and 0 < rate < 1:
            usual = marked[i] * log(rate if fate == ENDS else 1 - rate)
            for way in range(2):
                group = automaton[state, event] if way else state * n_actions + base.action[event]
                sums[way, group, fate] += marked[i]
                sums[way, group, 2] += usual
    totals, even = np.zeros(2), np.full(2, 0.5)
    for way in range(2):
        for tally in sums[way]:
            if tally[0] + tally[1] > 0:
                own = log_marginal(tally, even, 1.0, 0, 2)
                totals[way] += max(tally[2], own - OWN_RATE - log(n_marks))
    # A censored step would give its ending away, by leading to a state of its own.
    return float(totals[0] if max(base.censored) >= 0 else max(totals))


@subkernel
def _withheld_actions(edges: Ints, tries: Floats, withheld: Bools, observation: Ints) -> float:
    """How often the states would take an action that is withheld after the observation.

    Outcomes alone would let two states with no action in common merge at no cost, and a plan
    could then act where the log never did.
    """
    total = 0.0
    for i in range(len(edges)):
        target, o = edges[i, 2], observation[edges[i, 1]]
        for a in range(withheld.shape[1]):
            if withheld[o, a] and tries[target, a] > 0:
                total += edges[i, 3] * tries[target, a] / tries[target].sum()
    return total


@subkernel
def _outcomes(
    states: Ints,
    usual: Ints,
    bounds: Ints,
    event: Ints,
    counts: Ints,
    action: Ints,
    outcome_share: Floats,
    censored: Ints,
    tries: Floats,
) -> float:
    """The likelihood of what followed each action, with every state's probabilities summed out.

    Their prior is centred on the earlier states with the same last observation.
    """
    fits, n, total = np.zeros((len(event), DISTINCT)), 0, 0.0
    n_actions, last_usual = tries.shape[1], -1
    prior = np.empty((DISTINCT, len(event)))
    earlier, n_earlier = np.zeros(len(action)), np.zeros(n_actions)
    known = np.zeros(len(action))  # for a censored step, the state's steps that it could be
    for state in states:
        if usual[state] != last_usual:
            earlier[:] = n_earlier[:] = 0
            last_usual = usual[state]
        span = range(bounds[state], bounds[state + 1])
        for i in span:
            if censored[event[i]] >= 0:
                known[censored[event[i]]] += counts[i]
        first = bounds[state]  # of the steps with one action, which are numbered together
        for i in span:
            if event[i] < len(action):
                step, a = event[i], action[event[i]]
                share = (earlier[step] + NOVELTY * outcome_share[step]) / (n_earlier[a] + NOVELTY)
                for k in range(DISTINCT):
                    prior[k, i] = share + known[step] / CONCENTRATIONS[k]
                if i + 1 == span.stop or event[i + 1] >= len(action) or action[event[i + 1]] != a:
                    for k in range(DISTINCT):
                        fits[n, k] = log_marginal(counts, prior[k], CONCENTRATIONS[k], first, i + 1)
                    first, n = i + 1, n + 1
                earlier[step] += counts[i] / tries[state, a]
        for i in span:
            form = censored[event[i]]
            if form >= 0:
                earlier[form] += counts[i] / tries[state, action[form]]
                known[form] = 0
        for a in range(n_actions):
            n_earlier[a] += tries[state, a] > 0
    for row in fits[:n]:
        top = max(row)
        total += top
        for k in range(len(row)):
            row[k] = exp(row[k] - top)
    return total + _mixture(fits[:n])


@subkernel
def _transition_prior(edges: Ints, usual: Ints, observation: Ints) -> float:
    """The prior of the edges' targets, as a mixture of four guesses.

    An edge leads to the state that its source is already linked with by that observation (a wall,
    a way back), or where its move leads elsewhere, or where its observation does, or anywhere.
    """
    n_states, n_observations = np.count_nonzero(usual >= 0), max(observation) + 1
    by_move = np.zeros((len(observation), len(usual) + 1), np.int32)  # the last column is the total
    by_observation = np.zeros((n_observations, len(usual) + 1), np.int32)
    linked = np.full((len(usual), n_observations + 1), -1, np.int32)
    for state in range(len(usual)):
        linked[state, usual[state]] = state
    guesses = np.empty((len(edges), 4))
    for i in range(len(edges)):
        source, move, target, o = edges[i, 0], edges[i, 1], edges[i, 2], observation[edges[i, 1]]
        guesses[i, 0] = 1 / n_states
        guesses[i, 1] = (by_observation[o, target] + guesses[i, 0]) / (by_observation[o, -1] + 1)
        guesses[i, 2] = (by_move[move, target] + 0.3 * guesses[i, 1]) / (by_move[move, -1] + 0.3)
        guesses[i, 3] = guesses[i, 2] if linked[source, o] < 0 else linked[source, o] == target
        if by_move[move, target] == 0:
            by_observation[o, target] += 1
            by_observation[o, -1] += 1
        by_move[move, target] += 1
        by_move[move, -1] += 1
        if linked[source, o] < 0:
            linked[source, o] = target
        if source and linked[target, usual[source]] < 0:
            linked[target, usual[source]] = source
    return _mixture(guesses) + lgamma(n_states + 1)  # any numbering of the states will do


@subkernel
def _mixture(chances: Floats) -> float:
    """The log-likelihood of rows that each come from one column, with the weights fitted by EM."""
    kinds = chances.shape[1]
    weights, members, mixed = np.full(kinds, 1 / kinds), np.empty(kinds), np.empty(len(chances))
    for _ in range(10):
        members[:] = 0.25
        for i in range(len(chances)):
            chance = 0.0
            for k in range(kinds):
                chance += weights[k] * chances[i, k]
            mixed[i], scale = chance, 1 / chance
            for k in range(kinds):
                members[k] += weights[k] * chances[i, k] * scale
        for k in range(kinds):
            weights[k] = members[k] / (len(chances) + 0.25 * kinds)
    total = 0.0
    for chance in mixed:
        total += log(chance)
    return total
