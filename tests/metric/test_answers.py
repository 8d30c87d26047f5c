"""Questions' answers after each edge, against a scan of each suffix."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import langrdp
from langrdp.counting.stream import EVERYTHING
from langrdp.metric.answers import AnswerIndex, Window, window_counts
from tests.core.logs import echo_log, ragged_logs
from tests.metric.plain import acceptor, as_dict, events_of, flattened, positions_of, shard_of

ASKED = "Ahead(0) | Ahead(1) | Ahead(2) | Later(2) | NextTime"


def answer_at(questions, steps):
    """The answer that the first of these steps give, or None."""
    if len(steps) < len(questions.keys):
        return None
    keys = [row[step] for row, step in zip(questions.keys, steps, strict=False)]
    outcome = questions.outcomes[steps[len(keys) - 1]]
    return None if min(*keys, outcome) < 0 else int(sum(keys) * questions.n_outcomes + outcome)


def answers_after(questions, steps, time):
    """{question: (where it is answered, how)}, for the suffix after `time` steps."""
    found = {}
    for start in range(time, len(steps) if questions.eventually else time + 1):
        if (answer := answer_at(questions, steps[start:])) is not None:
            found.setdefault(answer // questions.n_outcomes, (start, answer))
    return found


@given(ragged_logs(max_episodes=8, max_steps=8), st.integers(1, 4))
def test_each_future_answer_is_counted_once_for_each_edge(log, n_edges):
    alphabet, shard, episodes = log.alphabet, shard_of(log), events_of(log)
    templates = langrdp.family(ASKED).bind(log).questions
    windows = tuple(Window.of(questions, alphabet) for questions in templates)
    known = tuple(window_counts(window, EVERYTHING, shard).keys for window in windows)
    index = AnswerIndex(alphabet.n_events, windows, None, known)
    firsts, places = index.firsts.tolist(), positions_of(log)
    edges = [[p for p in places if p % n_edges == edge] for edge in range(n_edges)]

    seen = set()
    for edge, positions in enumerate(edges):
        for episode, time in map(places.get, positions):
            events = episodes[episode]
            seen.add((edge * firsts[-1] + events[time + 1], episode, time))
            for questions, answers, first in zip(templates, known, firsts, strict=False):
                for where, answer in answers_after(questions, events[1:-1], time).values():
                    column = first + answers.tolist().index(answer)
                    seen.add((edge * firsts[-1] + column, episode, where))

    found = index.count(shard, EVERYTHING, *flattened(edges))
    assert as_dict(found) == Counter(key for key, _, _ in seen)


def test_a_windows_counts_are_those_of_its_questions_as_languages():
    log = echo_log(60, 4, seed=0, ragged=True)
    (questions,) = langrdp.family("Ahead(1)").bind(log).questions
    counts = window_counts(Window.of(questions, log.alphabet), EVERYTHING, shard_of(log))
    pairs = [tuple(trace[t : t + 2]) for trace in log for t in range(1, len(trace) - 1)]
    for answer, count in as_dict(counts).items():
        question, outcome = divmod(answer, questions.n_outcomes)
        text = f"{questions.condition(question)} & . {questions.outcome(outcome)}"
        assert count == sum(map(acceptor(langrdp.language(text), log.alphabet), pairs))
    assert counts.counts.sum() == len(pairs)


@given(ragged_logs())
def test_an_episode_that_was_cut_off_says_nothing_of_ending(log):
    counts = window_counts(Window.ending(log.alphabet), EVERYTHING, shard_of(log))
    endings = log.ended.sum()
    assert counts[np.array([0, 1])].tolist() == [log.n_steps, endings]
