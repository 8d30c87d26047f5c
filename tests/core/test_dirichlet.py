"""The one marginal likelihood, against predicting one outcome at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from langrdp.core.dirichlet import (
    dependence,
    log_marginals,
    rising_table,
    smoothed,
    tabulated_marginal,
)


@given(st.lists(st.integers(0, 2), max_size=40), st.floats(0.01, 500))
def test_the_marginal_is_the_product_of_the_smoothed_predictions(outcomes, concentration):
    prior, counts, expected = np.array([0.2, 0.3, 0.5]), np.zeros(3), 0.0
    for outcome in outcomes:
        expected += np.log(smoothed(counts, counts.sum(), prior, concentration)[outcome])
        counts[outcome] += 1
    found = log_marginals(np.tile(counts, 2), np.tile(prior, 2), concentration, np.array([0, 3, 6]))
    assert found == pytest.approx([expected] * 2, abs=1e-8)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=5), st.floats(0.01, 5))
def test_the_tabulated_marginal_is_the_same(counts, weight):
    n, counts = len(counts), np.array(counts)
    each, whole = rising_table([weight, n * weight], 150)
    expected = log_marginals(1.0 * counts, np.full(n, 1 / n), n * weight, np.array([0, n]))[0]
    assert tabulated_marginal(counts, each, whole, 0, n) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("counts", "depends"), [([40, 10, 10, 40], True), ([40, 10, 38, 12], False)]
)
def test_dependence_is_found_only_where_the_outcomes_differ(counts, depends):
    cells = np.array([[0, 0, 0, 0], [0, 0, 1, 1], [0, 1, 0, 1], counts])
    assert (dependence(*cells) > 1) == depends
