import os
import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from automata.fa.dfa import DFA
from hypothesis import given, settings

import langrdp
from langrdp.core.errors import ArgumentError, LimitError, PatternError
from langrdp.strategies import pattern_texts
from tests.languages.reference import SMALL, dense, matches, run_tables, trace, words


def check_tables(family, longest):
    """The tables hold the languages as written: each that can be met, and no other."""
    bound, some = family.bind(SMALL), words(SMALL, longest)

    def verdicts(language):
        return tuple(matches(language, trace(SMALL, word)) for word in some)

    built = [verdicts(bound.language(index)) for index in range(bound.n_languages)]
    assert built == list(zip(*(run_tables(bound, word) for word in some), strict=True))
    written = list(map(verdicts, family.languages(SMALL)))
    assert len(written) == bound.size
    assert set(filter(any, built)) == set(filter(any, written))


@pytest.mark.parametrize(
    "text",
    [
        "X(3, 1)",
        "X(1, 2)",
        "C(1, G1, 2)",
        "seq(2, Actions | { ., Moves })",
        "{ never(p) for p in G3 }",
        "{ p . p for p in G1 }",
        "{ [a o/R] [!a o/>r] for a in A, o in O, r in R }",
        "{ [{a, b} O/R] [b O/R] for a in A, b in A }",
        "{ ([a O/R] | [A o/R])+ for a in A, o in O }",
        '{ p q for a in A, p in { [a O/R], [a "x"/R] . }, q in { [a o/R] for o in O } }',
        "{ p q for p in { [A O/0]+, ., [A O/>5] } | Actions, q in C(1, Actions) }",
        '{ .{k} [a O/R] ... for k in 0 to 2, a in {"a", "b"}, o in O }',
    ],
)
def test_tables_agree_with_the_reference(text):
    check_tables(langrdp.family(text), longest=2)


@settings(max_examples=25)
@given(pattern_texts(SMALL, max_operators=4), pattern_texts(SMALL, max_operators=2))
def test_tables_agree_with_the_reference_for_any_pattern(first, second):
    family = langrdp.family(f"{{ {first} | {second} p for p in Actions }} | {{ {first} }}")
    check_tables(family, longest=3)


def test_the_papers_operator_finds_its_members_in_order():
    bound, steps = langrdp.family("C(3, G3)").bind(SMALL), np.array(SMALL.steps)
    fields = product(*([None, *range(n)] for n in (2, 2, 3)))
    sets = {
        frozenset(
            i for i, s in enumerate(steps) if all(w in (None, x) for w, x in zip(f, s, strict=True))
        )
        for f in fields
        if f != (None,) * 3
    } - {frozenset()}
    assert bound.n_languages == len(sets) ** 3
    for word in [(0, 1, 2, 3), (4, 4, 0), (3, 2, 1, 0, 4), (1, 2)]:

        def in_order(chosen, word=word):
            rest = iter(word)
            return all(any(step in members for step in rest) for members in chosen)

        assert sum(run_tables(bound, word)) == sum(map(in_order, product(sets, repeat=3)))


@pytest.mark.parametrize(("i", "j"), list(product([1, 2, 3], [1, 2, 50])))
def test_the_size_is_the_papers(i, j):
    a, o, r = 3, 7, 2
    g = sum([a + o + r, a * o + a * r + o * r, a * o * r][:i])
    assert langrdp.family(f"X({i}, {j})").size(dense(a, o, r)) == sum(
        g ** (k + 1) for k in range(j)
    )


def test_languages_that_agree_on_the_log_share_a_bit_and_the_simplest_speaks_for_them():
    bound = langrdp.family("X(3, 2)").bind(SMALL)
    assert [group.n_languages for group in bound.groups] == [11, 121]
    assert str(bound.language(0)) == '... ["a" O/R] ...'
    assert "... [A O/-1] ..." in {str(bound.language(index)) for index in range(11)}


def test_languages_that_no_logged_steps_satisfy_are_dropped():
    bound = langrdp.family("{ [a O/R] ... & [A O/r] ... for a in A, r in R }").bind(SMALL)
    assert (bound.size, bound.n_languages) == (6, 5)
    assert langrdp.family("[A O/>5]").bind(SMALL).groups == ()


def test_tables_have_the_layout_that_kernels_need():
    (group,) = langrdp.family("C(2, G3)").bind(SMALL).groups
    assert group.masks.shape == (5, len(group.arcs), 2)
    assert (group.masks.dtype, group.arcs.dtype) == (np.uint64, np.int32)
    assert group.masks.flags.c_contiguous
    assert not (group.masks[:, :, 1] >> np.uint64(121 - 64)).any()
    assert np.array_equal(pickle.loads(pickle.dumps(group)).masks, group.masks)


def test_only_the_labels_that_occur_together_are_bound():
    bound = langrdp.family("{ [a o/r] for a in A, o in O, r in R }").bind(dense(60, 300, 50, 3001))
    assert (bound.size, bound.n_languages) == (900_000, 300)


def test_the_key_is_the_same_in_any_process_and_tells_bindings_apart():
    text = "X(2, 2) | { never(p) for p in G1 } | Ahead(1)"
    code = (
        "import langrdp; from tests.languages.reference import SMALL;"
        f"bound = langrdp.family({text!r}).bind(SMALL); print(bound.key, bound.language(-1))"
    )
    there = subprocess.check_output(
        [sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": "7"}, text=True
    )
    bound = langrdp.family(text).bind(SMALL)
    assert there == f"{bound.key} {bound.language(-1)}\n"
    assert bound.key != langrdp.family("X(2, 2) | Ahead(1)").bind(SMALL).key


def test_logs_whose_labels_are_equal_but_read_differently_are_bound_apart():
    family = langrdp.family("Actions")
    logs = [replace(SMALL, actions=actions) for actions in [(0, 1), (False, True)]]
    assert [str(family.bind(log).language(1)) for log in logs] == ['["1" O/R]', '["True" O/R]']


def test_families_join_in_python():
    joined = "G1" | langrdp.family("X(1, 1)") | langrdp.language("...") | ["Actions", "NextTime"]
    assert str(joined) == "G1 | X(1, 1) | { ... } | Actions | NextTime"
    assert joined.size(SMALL) == 7 + 7 + 1 + 2
    assert pickle.loads(pickle.dumps(joined)).bind(SMALL).key == joined.bind(SMALL).key


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("X(3, 50)", LimitError, "in X: .* limit of 2,000,000 distinct languages"),
        ("C(12, { ., . ., ... })", LimitError, "2,000 shapes"),
        ('{ [start "x"] p for p in G1 }', PatternError, "no first observation"),
        ('C(2, { ["north" O/R], . })', PatternError, 'no action "north"'),
        ("X(1, 0)", ArgumentError, "no members"),
        ([], ArgumentError, "no members"),
        (3, ArgumentError, "3 is no family"),
    ],
)
def test_a_family_that_cannot_be_bound_is_refused(expression, error, message):
    with pytest.raises(error, match=message):
        langrdp.family(expression).bind(SMALL)


def test_tables_past_the_limit_are_refused_before_they_are_made():
    with pytest.raises(LimitError, match="bytes of tables"):
        langrdp.family("C(2, { [A o/R] for o in O })").bind(dense(3, 1000, 1))


def parity(one, other):
    return DFA(
        states={"even", "odd"},
        input_symbols={one, other},
        transitions={"even": {one: "odd", other: "even"}, "odd": {one: "even", other: "odd"}},
        initial_state="even",
        final_states={"even"},
    )


class TestUsersDFA:
    def test_its_symbols_may_be_patterns(self):
        family = langrdp.family(parity('["a" O/R]', '[!"a" O/R]'))
        for each in family, langrdp.family(str(family)):
            for word in words(SMALL, 3):
                assert run_tables(each.bind(SMALL), word) == [sum(s < 3 for s in word) % 2 == 0]

    @pytest.mark.parametrize("bins", [None, ((-1.5, -0.5), (0.0, 0.0), (0.5, 2.0))])
    def test_its_symbols_may_be_the_alphabets(self, bins):
        alphabet = replace(SMALL, reward_bins=bins)
        language = langrdp.language('... ["b" O/R] [A O/>0]')
        family = langrdp.family(language.to_dfa(alphabet))
        bound, (written,) = family.bind(alphabet), family.languages(alphabet)
        for word in words(SMALL, 3):
            assert run_tables(bound, word) == [matches(language, trace(SMALL, word))]
        assert written.holds([("b", "x", 0), ("a", "x", 1.7)]) == bool(bins)

    def test_it_may_test_the_start_but_then_cannot_be_bound(self):
        family = langrdp.family(langrdp.language('[start "y"] .').to_dfa(SMALL))
        (language,) = family.languages(SMALL)
        assert [language.holds(trace(SMALL, [0], first)) for first in "xy"] == [False, True]
        with pytest.raises(PatternError, match="no first observation"):
            family.bind(SMALL)

    @pytest.mark.parametrize(
        ("symbols", "message"),
        [((0.5, "1"), "0.5 is no step"), ((". .", "."), "no step"), ((".", "[A O/0]"), "both")],
    )
    def test_unclear_symbols_are_refused(self, symbols, message):
        with pytest.raises(PatternError, match=message):
            langrdp.family(parity(*symbols))
