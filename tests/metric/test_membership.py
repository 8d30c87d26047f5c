"""The backward pass, against running each language's DFA forward over each suffix."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import langrdp
from langrdp import strategies
from langrdp.counting.stream import EVERYTHING
from langrdp.metric.membership import Matcher, language_counts, verdict_counts
from tests.core.logs import echo_log, ragged_logs
from tests.metric.plain import acceptor, as_dict, candidates_of, positions_of, shard_of


def acceptors(bound, log):
    return [acceptor(bound.language(i), log.alphabet) for i in range(bound.n_languages)]


def check_counts(log, family, times):
    bound = langrdp.family(family).bind(log)
    dfas = acceptors(bound, log)
    for time in times:
        suffixes, plain = candidates_of(log, time, 2)
        expected = Counter(
            candidate * len(dfas) + index
            for candidate, sample in enumerate(plain)
            for index, accepts in enumerate(dfas)
            for suffix in sample
            if accepts(suffix)
        )
        assert as_dict(language_counts(Matcher.of(bound), suffixes)) == expected
    return expected


@given(ragged_logs(max_episodes=8), st.data())
def test_any_languages_are_counted_as_their_dfas_say(log, data):
    patterns = data.draw(st.lists(strategies.pattern_texts(log), min_size=1, max_size=3))
    check_counts(log, patterns, range(log.horizon + 1))


@pytest.mark.parametrize(
    "family", ["X(3, 1)", "X(2, 2)", "C(2, G1, 3)", "{ never(p) for p in G3 }"]
)
def test_the_papers_families_on_ragged_episodes(family):
    assert check_counts(echo_log(40, 5, seed=0, ragged=True), family, [5, 4, 0, 1])


def test_a_language_that_looks_forty_steps_ahead():
    family = '{ .{40} p ... for p in G1 } | { .{40} ["a" "x"/R] ["b" O/R] ... }'
    assert check_counts(echo_log(60, 50, seed=1, ragged=True), family, [11, 10, 9, 0])


def test_a_count_does_not_overflow_a_byte():
    counts = check_counts(echo_log(1500, 3, seed=2, ragged=True), "X(1, 1) | { ... }", [1, 0])
    assert max(counts.values()) == 750


@settings(max_examples=25)
@given(ragged_logs(max_episodes=8), st.data())
def test_verdicts_are_counted_apart_for_each_length(log, data):
    bound = langrdp.family([data.draw(strategies.pattern_texts(log)), "X(1, 1)"]).bind(log)
    dfas, places = acceptors(bound, log), positions_of(log)
    expected = Counter()
    for position, (episode, time) in places.items():
        suffix = tuple(log[episode][time + 1 :])
        for index, accepts in enumerate(dfas):
            expected[position % 3, (len(suffix) * len(dfas) + index) * 2 + accepts(suffix)] += 1

    positions = np.array(list(places))
    found = verdict_counts(shard_of(log), EVERYTHING, Matcher.of(bound), positions, positions % 3)
    assert {(group, verdict): n for group, verdict, n in zip(*found, strict=True)} == expected
