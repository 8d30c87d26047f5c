"""Promote-or-merge on the edges of a cyclic automaton: their groups are its next states."""

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.counts import find
from langrdp.learning.adact.states import promote_or_merge
from langrdp.learning.automata.hypothesis import Hypothesis, Scorer, by_majority
from langrdp.learning.automata.questions.bayes_test import BayesStates
from langrdp.model.tables.automaton import majority
from langrdp.solving.mdp import INITIAL


def recluster(fit: Hypothesis) -> Hypothesis:
    """Group the edges by how their suffixes answer. The groups are the new states."""
    return fit.scorer.fit(by_majority(fit.alphabet, *_regrouped(fit, fit.edges.counts)))


def grow(scorer: Scorer, rounds: int) -> Hypothesis:
    """Build states outward from the initial one, re-clustering as the busiest edges are reached.

    An edge with no target yet leads back to the initial state, where its episode stays, lost.
    """
    alphabet = scorer.log.alphabet
    moves: Ints = np.zeros((1, alphabet.n_moves), np.int32)
    for _ in range(rounds):
        fit = scorer.fit(moves)
        sizes = fit.edges.counts * (fit.edges.keys >= alphabet.first_move)
        frontier = sizes * (fit.targets == INITIAL)
        waiting = (frontier > 0) & (4 * frontier < frontier.max())
        source, move, target, times = flows = _regrouped(fit, sizes * ~waiting)
        if not frontier.any():
            break
        moves = np.zeros((target.max() + 1, alphabet.n_moves), np.int32)
        np.put(moves, *majority(source * alphabet.n_moves + move, target, times))
    return scorer.fit(by_majority(alphabet, *flows))


def _regrouped(fit: Hypothesis, sizes: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """(group, move, next group, how often), for the edges whose size is not given as 0."""
    alphabet, edges, questions = fit.alphabet, fit.edges, fit.scorer.questions
    # An observation that only ever closes an episode answers nothing, and would join any state.
    observation = alphabet.move_observation[edges.keys % alphabet.n_moves]
    closes = np.take(fit.scorer.base_rates.withheld.all(axis=1), observation)
    states = BayesStates(alphabet, questions, edges.keys, fit.answers)
    group = 1 + promote_or_merge(sizes * ~closes, states)
    group[closes & (sizes > 0)] = group.max() + 1
    edge, column = np.divmod(fit.answers.keys, questions.width)
    steps = (column < alphabet.first_event) & (group[edge] > 0)
    edge, move = edge[steps], alphabet.step_move[column[steps]]
    following = find(edges.keys, fit.targets[edge] * alphabet.n_moves + move)
    starts = np.flatnonzero((edges.keys >= alphabet.first_move) & (edges.keys < alphabet.n_moves))
    source = np.concatenate([starts * INITIAL, group[edge]])
    move = np.concatenate([edges.keys[starts], move])
    target = group[np.concatenate([starts, following])]
    times = np.concatenate([edges.counts[starts], fit.answers.counts[steps]])
    return source[target > 0], move[target > 0], target[target > 0], times[target > 0]
