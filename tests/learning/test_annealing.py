"""Automata that show only in where words end, and only once all their states are in place."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy.special import gammaln
from scipy.stats import dirichlet_multinomial

import langrdp
from benchmarks.strings import Source
from langrdp.core.dirichlet import rising_table
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.learning.automata.annealing import Histories, _marginal
from langrdp.learning.automata.hypothesis import Scorer
from langrdp.learning.part import Part

DFAS = {
    "parity": [[0, 1], [1, 0]],
    "two parities": [[1, 2], [0, 3], [3, 0], [2, 1]],
    "a count modulo five": [[state, (state + 1) % 5] for state in range(5)],
}


@pytest.mark.parametrize("targets", DFAS.values(), ids=DFAS)
def test_a_dfa_comes_back_from_its_words(targets):
    source = Source.of_dfa(targets, [0])
    rdp, new = langrdp.learn(langrdp.read_sequences(source.sample(300, 0))), source.sample(500, 1)
    found = langrdp.score(rdp, langrdp.read_sequences(new)).by_episode
    assert rdp.n_states == 1 + len(targets)
    assert found.mean() > np.mean(list(map(source.log_probability, new))) - 0.05


def test_the_tree_counts_every_prefix():
    words = Source.of_dfa(DFAS["parity"], [0]).sample(50, 0)
    log = langrdp.read_sequences(words)
    with open_shards(log) as shards:
        tree = Histories.of(Scorer.of(Part(log, shards, EVERYTHING), None))
    names = {log.alphabet.end_event: ("end",)}
    names |= {code: (log.alphabet.step(code)[1],) for code in range(log.alphabet.first_event)}
    prefixes = [()]
    for parent, event in zip(tree.parent[1:], tree.event[1:], strict=True):
        prefixes.append(prefixes[parent] + names.get(event, ()))
    expected = Counter((*word, "end")[:n] for word in words for n in range(len(word) + 2))
    assert dict(zip(prefixes[1:], tree.times[1:], strict=True)) == expected


def test_the_annealers_score_is_the_marginal_likelihood_under_jeffreys_prior():
    def in_order(counts):
        orders = math.lgamma(sum(counts) + 1) - gammaln(np.add(counts, 1)).sum()
        return dirichlet_multinomial.logpmf(counts, [0.5] * len(counts), sum(counts)) - orders

    # Two actions with two and three outcomes, a first observation, an ending and a cut.
    counts = np.array([[0, 0, 0, 0, 0, 9, 0, 0], [3, 1, 0, 4, 2, 0, 5, 0]])
    fates = np.array([[0, 0], [7, 5]])
    found = _marginal(counts, fates, np.array([0, 2, 5]), rising_table([0.5, 1, 1, 1.5], 20))
    assert found == pytest.approx(in_order([3, 1]) + in_order([0, 4, 2]) + in_order([7, 5]))
