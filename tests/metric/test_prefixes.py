"""Exact counts of prefixes, and Count-Min sketches of them."""

from collections import defaultdict

import numpy as np
from hypothesis import given

from langrdp.metric.prefixes import CountMin, prefix_counts, prefix_width
from tests.core.logs import echo_log, ragged_logs
from tests.metric.plain import as_dict, candidates_of, prefixes_of

LOG = echo_log(400, 8, seed=0, ragged=True)
N_STEPS = len(LOG.alphabet.steps)


def sketch_of(kind, log):
    return kind.sketch(N_STEPS, candidates_of(log, 0, 1)[0])


def estimates(kind, least):
    """What the sketch says of each prefix for which it says at least `least`, ascending."""
    sketch = sketch_of(kind, LOG)
    heavy = kind.heavy(N_STEPS, sketch, np.array([float(least)]), candidates_of(LOG, 0, 1)[0])
    return heavy.keys, sketch.ravel()[kind.cells(heavy.keys)].min(axis=1).astype(int)


def true_counts():
    return sorted(prefixes_of(candidates_of(LOG, 0, 1)[1][0]).values())


@given(ragged_logs(actions=["a"], observations=["x", "y"]))
def test_each_prefix_is_counted_for_each_candidate(log):
    for time in range(log.horizon + 1):
        suffixes, plain = candidates_of(log, time, 2)
        found = defaultdict(lambda: [0, 0])
        for key, count in as_dict(prefix_counts(len(log.alphabet.steps), suffixes)).items():
            candidate, prefix = divmod(key, prefix_width(2))
            found[prefix][candidate] = count
        ours, theirs = map(prefixes_of, plain)
        expected = [[ours[prefix], theirs[prefix]] for prefix in {*ours, *theirs}]
        assert sorted(found.values()) == sorted(expected)


def test_sketches_of_parts_add_up_to_that_of_the_whole():
    kind = CountMin.within(0.01, 0.05, seed=0)
    whole = sketch_of(kind, LOG)
    assert np.array_equal(sum(sketch_of(kind, part) for part in LOG.split(3)), whole)
    assert (whole.sum(axis=2) == LOG.n_steps).all()


def test_the_seed_decides_the_sketch():
    one, again, other = (sketch_of(CountMin.within(0.01, 0.05, seed), LOG) for seed in (1, 1, 2))
    assert np.array_equal(one, again)
    assert not np.array_equal(one, other)
    assert not np.array_equal(one[0, 0], one[0, 1])


def test_the_size_follows_from_the_error_and_not_from_the_log():
    kind = CountMin.within(0.01, 0.05, seed=0)
    assert sketch_of(kind, LOG).shape == sketch_of(kind, LOG.part(0, 5)).shape == (1, 3, 272)


def test_a_wide_sketch_is_exact():
    wide = CountMin.within(1e-5, 0.01, seed=0)
    assert sorted(estimates(wide, 1)[1]) == true_counts()
    assert sorted(estimates(wide, 10)[1]) == [count for count in true_counts() if count >= 10]


def test_a_narrow_sketch_errs_upward_and_within_its_bound():
    prefixes, exact = estimates(CountMin.within(1e-5, 0.01, seed=0), 1)
    error, failure = 0.01, 0.05
    for seed in range(5):
        found, rough = estimates(CountMin.within(error, failure, seed), 1)
        assert np.array_equal(found, prefixes)
        assert (rough >= exact).all()
        assert (rough > exact).any()
        assert np.mean(rough - exact > error * LOG.n_steps) <= failure
