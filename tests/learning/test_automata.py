"""The score, the Bayes factor and the edits, against plain calculations."""

from collections import Counter, defaultdict
from contextlib import contextmanager
from itertools import product
from math import log

import numpy as np
import pytest
from scipy.special import betaln, logsumexp
from scipy.stats import dirichlet_multinomial

import langrdp
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.learning.automata import edits
from langrdp.learning.automata.hypothesis import Scorer
from langrdp.learning.automata.questions.bayes_factors import likeliest
from tests.core.logs import echo_log

ALPHAS = 0.02, 1.0, 6.0


@contextmanager
def sample_of(episodes):
    with open_shards(episodes) as shards:
        family = langrdp.family("Questions(0, 0)").bind(episodes.alphabet)
        yield Scorer(episodes, shards, EVERYTHING, family)


def mixture(log_chances):
    """The likelihood under the weights that nine rounds of EM leave."""
    log_chances = np.array(log_chances)
    weights = np.full(log_chances.shape[1], 1 / log_chances.shape[1])
    for _ in range(9):
        joint = log_chances + np.log(weights)
        members = np.exp(joint - logsumexp(joint, axis=1, keepdims=True)).sum(axis=0) + 0.25
        weights = members / members.sum()
    return logsumexp(log_chances + np.log(weights), axis=1).sum()


def urn(outcomes, alpha, base):
    """Predict each outcome from those before it."""
    seen, total = Counter(), 0.0
    for outcome in outcomes:
        total += log((seen[outcome] + alpha * base[outcome]) / (seen.total() + alpha))
        seen[outcome] += 1
    return total


def test_the_likelihood_is_that_of_predicting_each_step_from_the_earlier_ones():
    episodes, outcomes, pooled = echo_log(200, 4, seed=0), defaultdict(list), defaultdict(Counter)
    for last, *steps in episodes:
        for action, seen, reward in steps:
            outcomes[last, action].append((seen, reward))
            pooled[action][seen, reward] += 1
            last = seen
    base = {
        action: {x: (n + 0.5) / (counts.total() + len(counts) / 2) for x, n in counts.items()}
        for action, counts in pooled.items()
    }
    rows = [[urn(xs, alpha, base[a]) for alpha in ALPHAS] for (_, a), xs in outcomes.items()]
    with sample_of(episodes) as sample:
        assert sample.forgetful(sees=True).scores[0] == pytest.approx(mixture(rows))


def test_the_prior_of_transitions_by_hand():
    """A start on x, then x to y and y to x, in order of traffic."""
    traces = [["x", *[("a", "y", 0), ("a", "x", 0)] * 2, ("a", "y", 0)]] * 5
    guesses = [  # any state; by observation; by move; the link
        [1 / 2, 1 / 2, 1 / 2, 1 / 2],
        [1 / 2, 1 / 2, 1 / 2, 1],  # the way back
        [1 / 2, 3 / 4, 3 / 4, 3 / 4],  # x has led there once
    ]
    with sample_of(langrdp.read_episodes(traces)) as sample:
        prior = sample.forgetful(sees=True).scores[1]
    assert prior == pytest.approx((mixture(np.log(guesses)) + log(2)) / 2)


def test_a_states_own_ending_rate_is_priced():
    """Episodes end at once after a start on x, and never after one on y."""
    traces = [["x", ("a", "o", 0)]] * 50 + [["y", ("a", "o", 0), ("b", "o", 0)]] * 50
    with sample_of(langrdp.read_episodes(traces, horizon=3)) as sample:
        apart = sample.forgetful(sees=True)
        merged = sample.fit(np.where(apart.moves == 3, 2, apart.moves).astype(np.int32))
        own = betaln(50.5, 0.5) - betaln(0.5, 0.5) - 4 - log(len(sample.marks.keys))
        assert apart.scores[0] - merged.scores[0] == pytest.approx(2 * own - 100 * log(0.5))


@pytest.mark.parametrize("state", [(30, 10), (3, 2), (200, 1)])
def test_a_candidate_joins_a_state_just_when_the_bayes_factor_says(state):
    differ, alpha, share = 0.5, 1.0, np.array([0.6, 0.4])
    # Columns: one step, then two answers. Questions: its action, no step, and the one asked.
    question, priors = np.array([0, 2, 2]), np.tile([differ, np.inf, alpha], (3, 1))
    totals = np.array([[9, *state, 9, 0, sum(state), 1]], float)
    verdicts = []
    for answers in product(range(1, 14, 2), repeat=2):
        alone, together = (
            dirichlet_multinomial.pmf(answers, alpha * share + known, sum(answers))
            for known in (0, np.array(state))
        )
        joins = -log(1 - differ + differ * alone / together) > -4
        rows = np.array([0, 3]), np.arange(3), np.array([9, *answers])
        tables = question, np.append(0, share), priors, 1, np.array([[6, 6]]), totals
        assert (likeliest(*rows, *tables, 0) == 0) == joins
        verdicts.append(joins)
    assert any(verdicts)
    assert not all(verdicts) or sum(state) < 10


@pytest.fixture
def fit():
    rng = np.random.default_rng(0)
    seen, nothing = rng.integers(2, size=(50, 5)), np.zeros((50, 4))
    with sample_of(langrdp.Episodes.from_arrays(nothing, seen, nothing)) as sample:
        # A state for the first observation alone, and then one for the last two.
        seen = sample.log.alphabet.move_observation
        moves = np.array([1, 3, 5, 3, 5, 3, 5])[:, None] + seen
        yield sample.fit(moves.astype(np.int32)).tidy()


def paths(fit, moves):
    """The states along every short word, by a plain loop."""
    starts = range(fit.alphabet.first_move, fit.alphabet.n_moves)
    for word in product(starts, *[range(fit.alphabet.first_move)] * 4):
        states = [0]
        for move in word:
            states.append(int(moves[states[-1], move]))
        yield word, states


def test_a_merge_drops_one_state_and_keeps_the_others_moves(fit):
    results = [edit(fit.moves) for edit in edits.merges(fit)]
    assert results
    for moves in results:
        (gone,) = set(fit.moves.flat) - set(moves.flat)
        changed = (moves != fit.moves) & (fit.moves != gone)
        kept = Counter(moves[fit.moves == gone].tolist()).most_common(1)[0][0]
        assert set(np.flatnonzero(changed.any(axis=1))) <= {kept}


def test_redirections_are_all_single_changes_within_an_observation(fit):
    observation = fit.alphabet.move_observation[fit.edges.keys % fit.alphabet.n_moves]
    edges = list(zip(fit.edges.keys, observation, fit.targets, strict=True))
    expected = {(key, new) for key, o, old in edges for _, p, new in edges if p == o and new != old}
    found = set()
    for moves in (edit(fit.moves) for edit in edits.redirections(fit)):
        (key,) = np.flatnonzero(moves != fit.moves)
        found.add((key, moves.flat[key]))
    assert found == expected


def test_a_split_refines_the_automaton(fit):
    results = [edit(fit.moves) for edit in edits.splits(fit)]
    assert results
    for moves in results:
        pairs = {
            pair
            for (_, new), (_, old) in zip(paths(fit, moves), paths(fit, fit.moves), strict=True)
            for pair in zip(new, old, strict=True)
        }
        assert len(pairs) == len(dict(pairs)) == len(fit.moves) + 1


def test_bits_keep_the_state_and_include_a_latch_and_a_parity(fit):
    n, is_one, found = len(fit.moves), fit.alphabet.move_observation == 1, set()
    for moves in (edit(fit.moves) for edit in edits.bits(fit)):
        ends = [states[-1] for _, states in paths(fit, moves)]
        assert [end % n for end in ends] == [states[-1] for _, states in paths(fit, fit.moves)]
        found.add(tuple(end // n for end in ends))
    ones = [is_one[list(word)].sum() for word, _ in paths(fit, fit.moves)]
    assert {tuple(min(k, 1) for k in ones), tuple(k % 2 for k in ones)} <= found
