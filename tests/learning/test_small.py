"""Small automata, against brute force and plain loops."""

from itertools import product
from math import lgamma, log

import numpy as np
import pytest

import langrdp
from langrdp.learning.options import Options
from langrdp.learning.small.problem import CONCENTRATION, Problem, indicator
from langrdp.learning.small.search import LocalSearch
from langrdp.model.choosers.cubes import UNUSED, Cubes

CODES = np.array(list(product(range(2), range(3), range(2))))


def smallest_tree(row, moves, leaf):
    if len(targets := {row[m] for m in moves} - {UNUSED}) < 2:
        return leaf * len(targets)
    splits = (
        [[m for m in moves if column[m] == value] for value in set(column[moves])]
        for column in CODES.T
    )
    costs = (sum(smallest_tree(row, p, leaf) for p in parts) for parts in splits if len(parts) > 1)
    return log(2 * 3) + min(costs)


def test_a_row_costs_what_its_smallest_tree_does():
    rows, cubes = np.random.default_rng(0).integers(-1, 2, (40, len(CODES))), Cubes(CODES)
    expected = [smallest_tree(row, list(range(len(CODES))), 0.7) for row in rows]
    assert cubes.costs(rows, 0.7)[:, 0] == pytest.approx(expected)
    for row in rows:
        leaves = cubes.leaves(row)
        assert sorted(m for _, moves in leaves for m in moves) == list(range(len(CODES)))
        for asked, moves in leaves:
            assert len(set(row[moves]) - {UNUSED}) <= 1
            assert all((CODES[moves, column] == code).all() for column, code in asked.items())


@pytest.fixture(scope="module")
def problem():
    """Two symbols, a start and an ending. The next symbol leans towards the last three."""
    rng, events = np.random.default_rng(0), []
    for _ in range(40):
        past = [0, 1, 0]
        for _ in range(30):
            past.append(int(rng.random() < 0.05 + np.dot(past[-3:], [0.15, 0.25, 0.5])))
        events += [2, *past[3:], 3]
    cubes, outcomes = Cubes(np.arange(3)[:, None]), indicator(np.arange(2), (4, 2))
    return Problem(np.array(events, np.int32), np.arange(3), cubes, outcomes, np.zeros(2, int))


def test_the_score_of_one_state_is_its_marginal_likelihood(problem):
    counts = np.bincount(problem.events)[:2]
    prior = CONCENTRATION * (counts + 0.5) / (counts.sum() + 1)
    expected = lgamma(CONCENTRATION) - lgamma(CONCENTRATION + counts.sum())
    expected += sum(lgamma(n + a) - lgamma(a) for n, a in zip(counts, prior, strict=True))
    assert problem.fits([np.ones((2, 3), int)])[0].score == pytest.approx(expected)


def test_the_search_finds_the_best_of_all_automata_with_three_states(problem):
    tables = [
        np.array([[1, 1, 1], *([*targets[i : i + 2], 1] for i in (0, 2, 4))])
        for targets in product((1, 2, 3), repeat=6)
    ]
    best = max(fit.score for fit in problem.fits(tables))
    assert LocalSearch(problem, Options(max_states=4), 1e9).best().score == pytest.approx(best)


def test_a_small_limit_gives_a_good_model_and_says_what_it_costs():
    world = langrdp.envs.make("cheese")
    episodes, new = world.sample(300), world.sample(300, seed=1)
    with pytest.warns(langrdp.LangRDPWarning, match=r"A model with \d\d states predicts clearly"):
        rdp = langrdp.learn(episodes, max_states=5, effort=0.2)
    score = langrdp.score(rdp, new)
    assert rdp.n_states == 5
    assert score.log_loss < score.memoryless / 3
