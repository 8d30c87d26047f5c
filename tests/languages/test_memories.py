import pickle
import random

import pytest
from automata.fa.dfa import DFA

import langrdp
from langrdp.core.errors import ArgumentError, LangRDPWarning, PatternError
from langrdp.languages.memories import (
    any_of,
    check_memory,
    column_names,
    columns_of,
    language_table,
    memory_text,
    parse_memory,
    step_pattern,
)
from langrdp.patterns.memories import Count, Lag, LanguageState, Per, Since, Stages
from langrdp.patterns.terms import ANY, Domain
from tests.languages.test_columns import LOG, STEPS, codes, looked_up

NAMES = 'p = [A (1="coffee")/R]\nq = [A (1="desk")/R] | [(0="go") O/R]'
P, Q = (langrdp.language(name, definitions=NAMES).term for name in "pq")
EVERYTHING = """{
    stages(0 -> 1: p, 1 -> 0: q), ... p ..., stages(0->1: p, 1->2: q, 2->0: .), stages(),
    lag("0", 2), lag(A("0"), 0), first(observation), first(reward, p), last(action, q),
    count(p, 3), balance(p, q, 2), clock(5), flag(q), since(p ..., q),
    per("0", since(flag(.), p)), per(action, lag("1", 0), "1"),
}"""


def test_a_memory_prints_as_text_that_parses_back():
    factors = parse_memory(EVERYTHING, NAMES)
    assert len(set(factors)) == 16 and pickle.loads(pickle.dumps(factors)) == factors
    assert parse_memory(memory_text(factors)) == factors
    assert all(parse_memory(str(factor)) == (factor,) for factor in factors)
    assert str(factors[2]).splitlines()[1] == '    0 -> 1: [A (1="coffee")/R],'
    assert parse_memory(memory_text([])) == ()
    check_memory(factors, LOG.alphabet)


@pytest.mark.parametrize(
    ("text", "factors"),
    [
        ("stages(0 -> 1: p, 1 -> 0: q)", [Stages(((0, 1, P), (1, 0, Q)))]),
        ("per(action, flag(.))", [Per(Domain.A, Count(ANY, 1), Domain.A)]),
        ("since({clock(2), p}, q)", [Since(Count(ANY, 2), Q), Since(LanguageState(P), Q)]),
        ("{ flag(e) for e in {p, q} } | {lag(0, 1)}", [Count(P, 1), Count(Q, 1), Lag("0", 1)]),
    ],
)
def test_what_a_memory_means(text, factors):
    assert list(parse_memory(text, NAMES)) == factors


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Lags", "a kind of memory"),
        ("Later(1)", "no memory"),
        ("flag(p q)", "one-step"),
        ("count(p, 0)", "at least 1"),
        ("lag(p, 1)", "Expected a column"),
        ("lag(here, 1)", 'quote it: "here"'),
        ('lag("9", 1)', 'no column "9"'),
        ('lag("reward", 1)', "no quotes"),
        ('flag([A (1="tea")/R])', 'no label "tea"'),
        ("stages(p)", "takes arcs"),
        ('per("0", p)', "copies of a register"),
        ("flag(p) | flag(q)", "joined by braces"),
        ("C(1, Flags)", "in sequence"),
    ],
)
def test_a_mistake_in_a_memory_is_explained(text, message):
    with pytest.raises(PatternError, match=message):
        check_memory(parse_memory(text, NAMES), LOG.alphabet)


def test_the_new_names_stay_free_for_users():
    mine = "stages = .\ncount(last) = last stages\naction = count(.)"
    assert str(langrdp.language("action", definitions=mine)) == ". ."


def test_kinds_range_over_columns_and_the_events_given():
    mine = "{ since(m, e) for m in { lag(c, 1) for c in Columns }, e in Events }"
    family = langrdp.family(f"G1 | {mine} | {{ flag([A (c=1)/R]) for c in Columns }} | Later(1)")
    expected = [Since(Lag(column, 1), event) for column in "01" for event in (P, Q)]
    expected += parse_memory("{flag([A (0=1)/R]), flag([A (1=1)/R])}")
    for same in family, langrdp.family(str(family)):
        assert list(same.memories(LOG, [P, Q])) == expected
        assert same.bind(LOG).key == langrdp.family("G1 | Later(1)").bind(LOG).key
    assert Lag("1", 1) in set(langrdp.family("Memories").memories(LOG, [P]))


def test_memories_and_languages_are_not_taken_for_each_other():
    with pytest.raises(ArgumentError, match="holds memories"):
        langrdp.distance(LOG, LOG, "G1 | Flags")
    with pytest.raises(ArgumentError, match="holds memories"):
        langrdp.LanguageTest("clock(3)")
    with pytest.raises(PatternError, match="for kinds of memory"):
        langrdp.family("C(1, Events | G1)")
    with pytest.raises(PatternError, match="not a memory"):
        langrdp.language("clock(3)")


def test_patterns_are_made_from_names_and_labels():
    alphabet = LOG.alphabet
    names = column_names(alphabet)
    assert [list(columns_of(name, alphabet)) for name in names] == [[0], [1], [2], [3], [4]]
    go = step_pattern({names[0]: "go"}, alphabet)
    assert any_of([step_pattern({"1": "desk"}, alphabet), go]) == Q
    whole = step_pattern({Domain.A: ("go", 1), "1": "desk", "0": 2, Domain.R: 1}, alphabet)
    assert whole == langrdp.language('["(go, 1)" (0=2, 1="desk")/1]').term


@pytest.mark.parametrize("text", ["...", "... p . q", "[start (0=1)] (p | q)* | ... [A O/>0] p"])
def test_a_languages_table_follows_its_dfa(text):
    language, rng = langrdp.language(text, definitions=NAMES), random.Random(0)
    table, verdicts = language_table(language.term, LOG.alphabet), {}
    for _ in range(100):
        trace = [rng.choice(STEPS)[1]]
        state = looked_up(table, [-1, -1, *LOG.alphabet.schema.observations.encode(trace[0]), -1])[
            0
        ]
        for step in rng.choices(STEPS, k=5):
            assert state and verdicts.setdefault(state, trace in language) == (trace in language)
            state, trace = looked_up(table, codes(step))[state], [*trace, step]


def test_a_dfa_is_a_memory_if_its_states_differ():
    go, stay = '[(0="go") O/R]', '[(0=!"go") O/R]'
    arcs = {0: {go: 1, stay: 0}, 1: {go: 0, stay: 1}}
    parts = {"states": {0, 1}, "input_symbols": {go, stay}, "transitions": arcs, "initial_state": 0}
    (parity,) = parse_memory(DFA(**parts, final_states={0}))
    assert parse_memory(str(parity)) == (parity,)
    table = language_table(parity.language, LOG.alphabet)
    assert looked_up(table, codes(STEPS[0])) == [1, 2, 1]
    with pytest.warns(LangRDPWarning, match="one verdict"):
        parse_memory(DFA(**parts, final_states=set()))
