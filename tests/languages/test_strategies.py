from dataclasses import replace

import pytest
from hypothesis import find, given
from hypothesis import strategies as st

import langrdp
from langrdp.strategies import pattern_texts, traces_in, traces_outside
from tests.languages.reference import SMALL, matches

BINNED = replace(SMALL, reward_bins=((-1.5, -0.5), (0.0, 0.0), (0.5, 2.0)))


@given(pattern_texts(SMALL), st.data())
def test_traces_lie_on_the_side_that_was_asked_for(text, data):
    language = langrdp.language(text)
    inside = traces_in(language, SMALL, max_steps=6).map(lambda trace: (trace, True))
    outside = traces_outside(language, SMALL, max_steps=6).map(lambda trace: (trace, False))
    trace, expected = data.draw(inside | outside)
    assert matches(language, trace) == expected
    assert len(trace) <= 7


@given(pattern_texts(BINNED))
def test_patterns_cut_no_bin(text):
    assert langrdp.language(text).coded(BINNED).next.shape[1] == len(BINNED.steps)


def test_traces_shrink_to_the_shortest():
    traces = traces_in('[start "y"] ... ["b" "y"/R] ...', SMALL)
    smallest = find(traces, lambda trace: ("b", "x", 0) in trace)
    assert smallest[0] == "y"
    assert sorted(smallest[1:]) == [("b", "x", 0), ("b", "y", 1)]


@pytest.mark.parametrize(("mark", "smallest"), [("", "."), ("&", "(. & .)"), ("+", ".+")])
def test_patterns_shrink_to_the_simplest(mark, smallest):
    assert find(pattern_texts(SMALL), lambda text: mark in text) == smallest


def test_there_may_be_no_trace():
    assert traces_outside("...", SMALL).is_empty
    assert traces_in(".{5}", SMALL, max_steps=4).is_empty
