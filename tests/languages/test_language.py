import pickle
import re
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import langrdp
from langrdp.core.errors import ArgumentError, PatternError
from langrdp.strategies import pattern_texts
from tests.languages.reference import SMALL, matches, trace, words

LETTERS = 'a = ["a" O/R]\nb = ["b" O/R]\nc = ["c" O/R]'
WORDS = ["".join(word) for length in range(6) for word in product("abc", repeat=length)]

unlogged_traces = st.lists(
    st.tuples(st.sampled_from("abz"), st.sampled_from("xyz"), st.sampled_from([-2, -1, 0, 0.5, 1])),
    max_size=5,
).map(lambda steps: ["x", *steps])


def holds(language, word):
    return language.holds([(letter, "x", 0) for letter in word])


@pytest.mark.parametrize(
    ("text", "regex"),
    [
        ("a b | c", "ab|c"),
        ("a b* c?", "ab*c?"),
        ("(a b)+ | c{2,}", "(ab)+|c{2,}"),
        ("a{,2} b{2} .{1,2}", "a{,2}b{2}.{1,2}"),
        ("(a | a b){2,3}", "(a|ab){2,3}"),
        ("(a? b?){2}", "(a?b?){2}"),
        ("(a a | b){2,}", "(aa|b){2,}"),
        ("!a b", "(|[bc]|..+)b"),
        ("!a*", "(?!a*$).*"),
        ("a ... & ... b | c", "a.*b|c"),
        ("... a .{0,2} b ...", ".*a.{0,2}b.*"),
        ('[!"a" O/R] .{0}', "[bc]"),
        ("automaton(start 0, accept 1, 0 -> 0: ., 0 -> 1: a | b)", ".*[ab]"),
        ("eventually(a b)", ".*ab.*"),
        ("never(a b)", "(?!.*ab).*"),
        ("always(a | b)", "[ab]*"),
        ("always(!a)", "[bc]*"),
        ("until(a, b)", "a*b.*"),
        ("precedes(a, b)", "c*(a.*)?"),
        ("followed_within(a, b, 2)", "(?!.*a[^b]{2}).*"),
    ],
)
def test_a_pattern_means_what_pythons_regex_does(text, regex):
    language = langrdp.language(text, definitions=LETTERS)
    assert [w for w in WORDS if holds(language, w)] == [w for w in WORDS if re.fullmatch(regex, w)]


@settings(max_examples=200)
@given(pattern_texts(SMALL), st.lists(unlogged_traces, min_size=4, max_size=4))
def test_the_dfa_agrees_with_the_reference_on_any_steps(text, traces):
    language = langrdp.language(text)
    assert [t in language for t in traces] == [matches(language, t) for t in traces]


@given(pattern_texts(SMALL))
def test_the_table_and_the_exported_dfa_agree_with_the_reference(text):
    language = langrdp.language(f'[start "x"] {text} | [start !"x"] (!{text})')
    table, dfa = language.coded(SMALL), language.to_dfa(SMALL)
    assert dfa.input_symbols == SMALL.symbols
    assert not dfa.allow_partial
    for (code, first), word in product(enumerate(SMALL.observations), words(SMALL, 2)):
        state, steps = table.start[code], trace(SMALL, word, first)
        for step in word:
            state = table.next[state, step]
        expected = matches(language, steps)
        assert table.accepting[state] == dfa.accepts_input(SMALL.word(steps)) == expected


@pytest.mark.parametrize(
    ("text", "doomed", "safe"),
    [
        ("never([A O/<-5])", False, False),  # though no logged step could spoil it
        ('eventually(["b" O/-1])', False, False),  # though no logged step could repair it
        ("[A O/<0] & [A O/>0]", True, False),
        ("always([A O/<0] | [A O/>=0])", False, True),
        ("always([A O/<0] | [A O/>0])", False, False),
        ('[start "y"] ...', True, False),
    ],
)
def test_doomed_and_safe_allow_for_steps_that_were_never_logged(text, doomed, safe):
    table = langrdp.language(text).coded(SMALL)
    assert (table.doomed[table.start[0]], table.safe[table.start[0]]) == (doomed, safe)


def test_patterns_that_match_no_logged_step_are_listed():
    language = langrdp.language('never(["b" O/-1] | [A O/>5] | ["a" O/R] | [A O/>5])')
    assert language.unmatched(SMALL) == ['["b" O/-1]', "[A O/>5]"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('["A" O/R]', "no action \"A\". Did you mean 'a'"),
        ('["x" O/R]', "It is an observation"),
        ('[start "z"] ...', 'no observation "z". It has "x", "y"'),
    ],
)
def test_an_unknown_label_is_refused(text, message):
    with pytest.raises(PatternError, match=message):
        langrdp.language(text).coded(SMALL)


def test_labels_match_by_their_text():
    language = langrdp.language('[4 "(1, 2)"/"1"] ["4" ""/+1.0]')
    assert language.holds([("4", (1, 2), 1), (4.0, None, 1)])
    assert not language.holds([("04", (1, 2), 1), (4, None, 1)])


def test_a_first_observation_may_look_like_a_step():
    assert langrdp.language('[start "(14, 3, 0)"] .').holds([(14, 3, 0), (1, (20, 3, 0), 1.0)])


def test_a_reward_that_is_no_number_is_refused():
    with pytest.raises(ArgumentError, match="NaN"):
        langrdp.language("[A O/<0]").holds([("a", "x", float("nan"))])


@pytest.mark.parametrize("text", ['![start "x"] ...', '[start "x"] & eventually(.)'])
def test_a_bare_test_of_the_start_is_doubted(text):
    with pytest.warns(langrdp.LangRDPWarning, match="no steps"):
        langrdp.language(text)


def test_long_deadlines_and_gaps_stay_small():
    deadline = langrdp.language("followed_within(a, b, 300)", definitions=LETTERS)
    assert holds(deadline, "aa" + "c" * 298 + "b")
    assert not holds(deadline, "aa" + "c" * 299 + "b")
    gap = langrdp.language("... a .{40} b ... & .{40} a ...", definitions=LETTERS)
    with pytest.raises(langrdp.LangRDPError, match="limit"):
        holds(gap, "a")
    late = langrdp.language(".{40} a ...", definitions=LETTERS)
    assert holds(late, "b" * 40 + "ab")
    assert not holds(late, "a" * 40 + "ba")


class TestBinnedRewards:
    alphabet = replace(SMALL, reward_bins=((-1.5, -0.5), (0.0, 0.0), (0.5, 2.0)))

    @pytest.mark.parametrize("test", [">0", "<=-0.5", "0.5 to 2", "{<1, >=1}", "!0"])
    def test_a_pattern_may_take_whole_bins(self, test):
        assert langrdp.language(f"[A O/{test}]").unmatched(self.alphabet) == []

    @pytest.mark.parametrize("test", ["1", ">0.5", "<2", "{<1, >1}"])
    def test_a_pattern_may_not_cut_one(self, test):
        with pytest.raises(PatternError, match=r"cuts the bin from 0\.5 to 2"):
            langrdp.language(f"[A O/{test}]").coded(self.alphabet)

    def test_a_bound_language_stands_for_the_whole_bin(self):
        bound = langrdp.family("{ [A O/r] for r in R }").bind(self.alphabet)
        assert str(bound.language(2)) == "[A O/0.5 to 2]"
        assert [bound.language(2).holds([("a", "x", r)]) for r in (0, 1.7, 3)] == [0, 1, 0]


def test_a_language_survives_pickling():
    language = langrdp.language("never(a b)", definitions=LETTERS)
    assert not holds(language, "cab")
    copy = pickle.loads(pickle.dumps(language))
    assert copy == language
    assert holds(copy, "cba")
