from math import log, sqrt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import langrdp
from langrdp import theory
from langrdp.learning.adact import thresholds

SIZES = st.integers(1, 10**6)


@settings(max_examples=15)
@given(SIZES, st.floats(1e-9, 0.99), st.integers(1, 50), st.integers(1, 2000), SIZES)
def test_the_learners_thresholds_are_the_formulas(n, delta, labels, horizon, languages):
    time, aro = horizon // 3, labels * 2 * 3
    sizes = {"n": n, "delta": delta, "A": labels, "R": 2, "O": 3, "H": horizon, "t": time}
    assert theory.prefix_threshold.evaluate(**sizes) == pytest.approx(
        sqrt(thresholds.prefix_radius(delta, aro, horizon - time) / n)
    )
    assert theory.sketch_threshold.evaluate(**sizes) == pytest.approx(
        sqrt(thresholds.sketch_radius(delta, aro, horizon - time) / n)
    )
    assert theory.language_threshold.evaluate(n=n, delta=delta, languages=languages) == (
        pytest.approx(sqrt(thresholds.language_radius(delta, languages) / n))
    )


def test_how_many_suffixes_for_this_mu0():
    n = theory.language_threshold.solve("n", threshold=0.5 / 2, delta=0.01, languages=100)
    assert n == pytest.approx(8 * log(2 * 100 / 0.01) / 0.5**2)


def test_the_bounds_scale_as_published():
    known = {"C": 2, "delta": 0.1, "d_min": 0.25, "mu0": 0.5}
    assert theory.sketch_bound.evaluate(H=7, **known) == pytest.approx(7 * 32 * log(10))
    assert theory.language_bound.evaluate(languages=9, **known) == pytest.approx(
        log(9) * 32 * log(10)
    )


@pytest.mark.parametrize(
    ("formula", "values"),
    [
        (theory.prefix_threshold, {"n": 900, "delta": 0.1, "A": 2, "R": 3, "O": 4, "H": 9, "t": 2}),
        (theory.language_threshold, {"n": 900, "delta": 0.1, "languages": 50}),
        (theory.language_bound, {"C": 2, "delta": 0.1, "d_min": 0.2, "mu0": 0.5, "languages": 9}),
    ],
)
def test_solving_for_any_symbol_undoes_evaluating(formula, values):
    everything = {str(formula.quantity): formula.evaluate(**values), **values}
    for unknown, value in values.items():
        others = {name: known for name, known in everything.items() if name != unknown}
        assert formula.solve(unknown, **others) == pytest.approx(value)


def test_only_the_bounds_are_labelled_as_scaling():
    assert "scaling only" in str(theory.language_bound)
    assert "scaling only" in theory.sketch_bound._repr_latex_()
    assert str(theory.language_threshold).startswith("threshold = ")


@pytest.mark.parametrize(
    ("unknown", "values", "message"),
    [
        ("n", {"threshold": 0.1, "delta": 0.1}, "give exactly these: delta, languages, threshold"),
        ("n", {"threshold": 0.1, "delta": 0.1, "language": 3}, "Did you mean 'languages'"),
        ("n", {"threshold": 0.1, "delta": 2, "languages": 3}, "delta=2 must be a number between"),
        ("n", {"threshold": "1", "delta": 0.1, "languages": 3}, "threshold='1'"),
        ("delta", {"threshold": 0.1, "n": 1, "languages": 3}, "No delta in its range"),
    ],
)
def test_bad_values(unknown, values, message):
    with pytest.raises(langrdp.LangRDPError, match=message):
        theory.language_threshold.solve(unknown, **values)
