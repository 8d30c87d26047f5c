"""Promote-or-merge on the edges of a cyclic automaton: their groups are its next states."""

import numpy as np

from langrdp.counting.counts import find
from langrdp.learning.adact.states import promote_or_merge
from langrdp.learning.automata.hypothesis import Hypothesis, by_majority
from langrdp.learning.automata.questions.bayes_test import BayesStates
from langrdp.solving.mdp import INITIAL


def recluster(fit: Hypothesis) -> Hypothesis:
    """Group the edges by how their suffixes answer. The groups are the new states."""
    alphabet, edges, questions = fit.alphabet, fit.edges, fit.scorer.questions
    # An observation that only ever closes an episode answers nothing, and would join any state.
    observation = alphabet.move_observation[edges.keys % alphabet.n_moves]
    closes = np.take(fit.scorer.base_rates.withheld.all(axis=1), observation)
    states = BayesStates(alphabet, questions, edges.keys, fit.answers)
    group = 1 + promote_or_merge(edges.counts * ~closes, states)
    group[closes] = group.max() + 1
    edge, column = np.divmod(fit.answers.keys, questions.width)
    steps = column < alphabet.first_event
    edge, move = edge[steps], alphabet.step_move[column[steps]]
    following = find(edges.keys, fit.targets[edge] * alphabet.n_moves + move)
    starts = np.flatnonzero((edges.keys >= alphabet.first_move) & (edges.keys < alphabet.n_moves))
    source = np.concatenate([starts * INITIAL, group[edge]])
    move = np.concatenate([edges.keys[starts], move])
    target = group[np.concatenate([starts, following])]
    times = np.concatenate([edges.counts[starts], fit.answers.counts[steps]])
    return fit.scorer.fit(by_majority(alphabet, source, move, target, times))
