"""Sparse tables, against `collections.Counter`."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from langrdp.counting.counts import Counts, bucket, find
from tests.metric.plain import as_dict

KEYS = st.lists(st.integers(-1, 12) | st.integers(0, 2**62))


def ints(values):
    return np.array(values, np.int64)


@given(KEYS, KEYS)
def test_tallies_add_as_counters_do(left, right):
    total = Counts.tally(ints(left)) + Counts.tally(ints(right))
    expected = Counter(key for key in left + right if key >= 0)
    assert list(as_dict(total).items()) == sorted(expected.items())
    assert total[ints([*left, 13])].tolist() == [expected[key] for key in [*left, 13]]


def test_a_weighted_tally_of_many_keys():
    rng = np.random.default_rng(0)
    keys, weights = rng.integers(20_000, size=50_000) << 32, rng.integers(-9, 9, size=50_000)
    expected = Counter()
    for key, weight in zip(keys.tolist(), weights.tolist(), strict=True):
        expected[key] += weight
    assert as_dict(Counts.tally(keys, weights)) == dict(expected)


@given(st.lists(st.integers(0, 19)))
def test_rows_divide_the_keys(keys):
    bounds, columns, counts = Counts.tally(ints(keys)).rows(4, 5)
    cells = {(r, columns[i]): counts[i] for r in range(4) for i in range(bounds[r], bounds[r + 1])}
    assert cells == Counter(divmod(key, 5) for key in keys)


@given(st.sets(st.integers(0, 12) | st.integers(0, 2**62)).map(sorted), KEYS)
def test_find(known, keys):
    expected = [known.index(key) if key in known else -1 for key in keys + known]
    assert find(ints(known), ints(keys + known)).tolist() == expected


@given(st.lists(st.integers(-1, 3)))
def test_bucket(groups):
    members, bounds = bucket(np.array(groups, np.int32), 4)
    for group in range(4):
        expected = [i for i, own in enumerate(groups) if own == group]
        assert members[bounds[group] : bounds[group + 1]].tolist() == expected
