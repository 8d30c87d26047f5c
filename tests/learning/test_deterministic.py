"""A deterministic system's model contradicts no logged step, and chance is not memorised."""

import random

import pytest

import langrdp
from langrdp.learning.automata import deterministic

CODE = "bcabb"


def lock_walk(inputs):
    """It echoes each input, but for the last of a secret code."""
    trace, typed = [None], ""
    for key in inputs:
        typed += key
        trace.append((key, "open" if typed.endswith(CODE) else f"echo_{key}", 0))
    return trace


@pytest.fixture(scope="module")
def walks():
    rng = random.Random(0)
    every = [lock_walk(rng.choices("abcdef", k=8)) for _ in range(1_000)]
    plain = [trace for trace in every if all(step[1] != "open" for step in trace[1:])]
    return [*plain, lock_walk("ff" + CODE + "a")]


def contradicted(rdp, traces):
    wrong = 0
    for first, *steps in traces:
        state = rdp.start(first)
        for action, seen, reward in steps:
            wrong += rdp.predict(state, action) != {(seen, reward): 1}
            state = rdp.step(state, action, seen)
    return wrong


def test_an_exception_that_was_logged_once_gets_its_states(walks):
    rdp = langrdp.learn(langrdp.read_episodes(walks))
    assert contradicted(rdp, walks) == 0
    assert rdp.n_states <= 2 + len(CODE)
    assert "contradicts no logged step" in rdp.evidence.reason


def test_steps_outside_the_sample_are_fitted_too(walks, monkeypatch):
    monkeypatch.setattr(deterministic, "SAMPLE_STEPS", 100)
    assert contradicted(langrdp.learn(langrdp.read_episodes(walks)), walks) == 0


def test_one_history_with_two_outcomes_is_chance(walks):
    *steps, _, last = walks[-1]
    log = [*walks, [*steps, ("b", "echo_b", 0), last]]
    assert "contradicts" not in langrdp.learn(langrdp.read_episodes(log)).evidence.reason


def test_a_large_deterministic_log_needs_no_other_search(monkeypatch):
    rng = random.Random(0)
    log = [lock_walk(rng.choices("abc", k=15)) for _ in range(2_000)]
    monkeypatch.setattr("langrdp.learning.learn.portfolio", None)
    rdp = langrdp.learn(langrdp.read_episodes(log))
    assert contradicted(rdp, log) == 0 and rdp.n_states == 1 + len(CODE)


def test_deterministic_overrides_what_the_log_shows(walks):
    few = langrdp.read_episodes(walks[-12:])
    with pytest.warns(langrdp.LangRDPWarning, match="too small"):
        assert contradicted(langrdp.learn(few, deterministic=True), walks[-12:]) == 0
    assert contradicted(langrdp.learn(langrdp.read_episodes(walks), deterministic=False), walks)


def test_a_contradiction_shows_both_episodes():
    log = [["s", ("a", "x", 0), ("b", seen, 0), ("a", "x", 0)] for seen in "yz"]
    with pytest.raises(langrdp.LangRDPError, match="until step 2") as caught:
        langrdp.learn(langrdp.read_episodes(log), deterministic=True)
    assert all(f"('b', '{seen}', 0.0)]" in str(caught.value) for seen in "yz")


def test_chance_where_no_history_recurs_is_not_memorised():
    rng = random.Random(0)
    log = [
        [None, *((rng.choice("abc"), t, int(t == 13 and rng.random() < 0.5)) for t in range(14))]
        for _ in range(80)
    ]
    assert langrdp.learn(langrdp.read_episodes(log), effort=0.1).n_states <= 16
