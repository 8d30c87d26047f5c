import pickle
from itertools import product

import pytest

import langrdp
from langrdp.core.errors import LimitError, PatternError
from tests.languages.reference import SMALL, dense, matches, trace


def asked(questions, word):
    keys = [row[step] for row, step in zip(questions.keys, word, strict=True)]
    return None if min(keys) < 0 else sum(keys)


def windows(length):
    return list(product(range(len(SMALL.steps)), repeat=length))


@pytest.mark.parametrize(
    ("text", "conditions", "n_tables"),
    [
        ("Ahead(0)", "Actions", 1),
        ("Ahead(2)", "{ p q r for p in Moves, q in Moves, r in Actions }", 1),
        ("Later(2)", "{ . . p for p in Actions }", 1),
        ("{ ask(p p, Outcomes) for p in Actions }", "{ p p for p in Actions }", 2),
        ("{ ask(p ., Outcomes) for p in G1 }", "{ p . for p in G1 }", 3),
        ("{ ask(p, Outcomes) for p in { Actions, . [A O/0] } }", "{ Actions, . [A O/0] }", 2),
        ('ask((["b" O/R] | [A O/1]){2}, Actions)', '(["b" O/R] | [A O/1]){2}', 1),
    ],
)
def test_the_keys_ask_just_the_questions_that_were_written(text, conditions, n_tables):
    tables, found = langrdp.family(text).bind(SMALL).questions, set()
    assert len(tables) == n_tables
    for questions in tables:
        runs = windows(len(questions.keys))
        for question in {asked(questions, run) for run in runs} - {None}:
            assert 0 <= question < questions.n_questions
            asking = frozenset(run for run in runs if asked(questions, run) == question)
            condition = langrdp.language(questions.condition(question))
            assert asking == {run for run in runs if matches(condition, trace(SMALL, run))}
            found.add(asking)
    written = {
        frozenset(run for run in windows(each.term.width) if matches(each, trace(SMALL, run)))
        for each in langrdp.family(conditions).languages(SMALL)
    }
    assert found == written - {frozenset()}


def test_outcomes_are_numbered_and_may_leave_steps_out():
    (questions,) = langrdp.family("ask(., { [A O/>0], [A O/>5], [A O/<0] })").bind(SMALL).questions
    assert questions.outcomes.tolist() == [1, -1, 0, -1, 0]
    assert list(map(questions.outcome, range(questions.n_outcomes))) == ["[A O/>0]", "[A O/<0]"]


def test_outcomes_may_depend_on_the_condition():
    family = langrdp.family("{ ask([a O/R], { [a o/R] for o in O }) for a in A }")
    tables = family.bind(SMALL).questions
    assert [q.outcomes.tolist() for q in tables] == [[0, 0, 1, -1, -1], [-1, -1, -1, 0, 1]]


def test_next_time_waits_for_its_window():
    bound = langrdp.family("NextTime").bind(SMALL)
    questions = pickle.loads(pickle.dumps(bound.questions[0]))
    assert questions.eventually
    assert questions.condition(asked(questions, (2, 3))) == '... [A "y"/R] ["b" O/R]'
    assert (bound.size, bound.groups) == (0, ())


def test_a_question_that_is_written_twice_is_asked_once():
    assert len(langrdp.family("Ahead(0) | Later(0)").bind(SMALL).questions) == 1


def test_questions_are_counted_and_not_listed():
    (questions,) = langrdp.family("Ahead(4)").bind(dense(2, 500, 1)).questions
    assert questions.n_questions == 1000**4 * 2
    with pytest.raises(LimitError, match=r"2\*\*55"):
        langrdp.family("Ahead(5)").bind(dense(2, 500, 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ask(. ... ., Outcomes)", "use a plain language"),
        ("ask(.+, Outcomes)", "use a plain language"),
        ('ask([start "x"] ., Outcomes)', "use a plain language"),
        ("{ ask(p, Outcomes) for p in { ., .+ . } }", "use a plain language"),
        ("ask(..., Outcomes)", "at least one step"),
        ("ask(., { . . })", "one-step patterns"),
        ("ask(., G1)", "must exclude one another"),
        ("C(2, NextTime)", "cannot be put in sequence"),
    ],
)
def test_other_forms_are_refused(text, message):
    with pytest.raises(PatternError, match=message):
        langrdp.family(text).bind(SMALL)
