"""The portfolio says what it leaves out."""

import logging

import pytest

import langrdp
from benchmarks.tasks import Quiz
from langrdp.languages.memories import parse_memory
from langrdp.learning.options import Options
from langrdp.learning.portfolio import portfolio
from tests.learning.fitting import factored, whole_of

SEARCHES = [
    "an automaton with cycles",
    "an automaton within max_states",
    "an automaton in layers",
    "small memories over columns",
    "beliefs about a hidden state",
]


@pytest.mark.parametrize(
    ("log", "given", "reason"),
    [
        (langrdp.envs.make("tmaze").sample(500), (), "leaves the other kinds nothing to gain"),
        (Quiz("a latch").log(30), (), "a large world is seen in full"),
        (langrdp.envs.make("tiger").sample(50), parse_memory("clock(3)"), "a memory was given"),
    ],
)
def test_each_search_is_run_or_logged_with_a_reason(log, given, reason, caplog):
    with caplog.at_level(logging.DEBUG, "langrdp.portfolio"), whole_of(log) as whole:
        ran = [entry.learner.name for entry in portfolio(whole, Options(given=given))]
    assert all((name in ran) != (f"skipped {name}: " in caplog.text) for name in SEARCHES)
    assert reason in caplog.text


def test_less_effort_grows_fewer_trees():
    log, work = Quiz("a latch").log(30), []
    for effort in (1e-4, 1):
        with whole_of(log) as whole:
            work.append(factored(effort).searched(whole).tree_work)
    assert 0 < work[0] < work[1]
