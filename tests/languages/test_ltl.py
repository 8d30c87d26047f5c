import itertools
import random

import pytest

import langrdp
from langrdp.core.errors import LimitError, PatternError

NAMES = 'a = ["a" O/R]\nb = [A "b"/R]\nsaw(o) = [A o/R]\nother = !a'
STEPS = [(action, seen, 0) for action in "ax" for seen in "by"]
ATOMS = {
    "a": lambda step: step[0] == "a",
    "b": lambda step: step[1] == "b",
    'saw("y")': lambda step: step[1] == "y",
    '["x" "b"/0]': lambda step: step[:2] == ("x", "b"),
}
UNARY, BINARY = ["!", "X", "WX", "F", "G"], ["&", "|", "->", "<->", "U", "U", "W", "R", "M"]


def truth(formula, steps):
    """The textbook's definition, by recursion on suffixes."""
    operator, *parts = formula
    if not parts:
        return operator == "true" or (
            operator in ATOMS and bool(steps) and ATOMS[operator](steps[0])
        )
    p, q, places = parts[0], parts[-1], range(len(steps))
    match operator:
        case "!":
            return not truth(p, steps)
        case "X" | "WX":
            return truth(p, steps[1:]) if len(steps) > 1 else operator == "WX"
        case "F" | "G":
            return (any if operator == "F" else all)(truth(p, steps[i:]) for i in places)
        case "U" | "W":
            for i in places:
                if truth(q, steps[i:]) or not truth(p, steps[i:]):
                    return truth(q, steps[i:])
            return operator == "W"
        case "R" | "M":
            for i in places:
                if truth(p, steps[i:]) or not truth(q, steps[i:]):
                    return truth(q, steps[i:])
            return operator == "R"
    x, y = truth(p, steps), truth(q, steps)
    return {"&": x and y, "|": x or y, "->": x <= y, "<->": x == y}[operator]


def drawn(rng, size):
    if size == 0:
        return (rng.choice([*ATOMS, *ATOMS, *ATOMS, "true", "false"]),)
    if rng.random() < 0.5:
        return rng.choice(UNARY), drawn(rng, size - 1)
    left = rng.randrange(size)
    return rng.choice(BINARY), drawn(rng, left), drawn(rng, size - 1 - left)


def spelled(formula):
    operator, *parts = formula
    words = [f"({spelled(part)})" for part in parts]
    return f" {operator} ".join(words) if len(words) == 2 else operator + "".join(words)


def ltl(text):
    return langrdp.ltl(text, definitions=NAMES)


@pytest.mark.parametrize("size", [1, 2, 4, 8])
def test_random_formulas_agree_with_the_definition(size):
    rng = random.Random(size)
    short = [list(steps) for n in range(3) for steps in itertools.product(STEPS, repeat=n)]
    for _ in range(40):
        formula = drawn(rng, size)
        language = ltl(spelled(formula))
        assert langrdp.language(str(language)) == language
        for steps in short + [rng.choices(STEPS, k=rng.randint(3, 8)) for _ in range(20)]:
            assert language.holds([None, *steps]) == truth(formula, steps), (formula, steps)


@pytest.mark.parametrize(
    ("bare", "bracketed"),
    [
        ("!a U b & a", "((!a) U b) & a"),
        ("a <-> a | b & a -> b", "a <-> ((a | (b & a)) -> b)"),
        ("GFa U XX(b) & FG!a", "((G(F(a))) U (X(X(b)))) & (F(G(!a)))"),
        ("[](a => <>b) && ~a || GX[!]b", "(G(a -> F b) & !a) | G X b"),
        ("G(a\n  -> F b)  # answered", "G (a->F b)"),
    ],
)
def test_precedence(bare, bracketed):
    assert ltl(bare) == ltl(bracketed)


@pytest.mark.parametrize(
    ("bare", "bracketed"),
    [
        ("a -> b -> a", "a -> (b -> a)"),
        ("a -> b <-> a", "(a -> b) <-> a"),
        ("a R b U a", "a R (b U a)"),
        ("X[!] a & X b", "X a & X b"),
    ],
)
def test_what_other_tools_read_otherwise_keeps_its_meaning_and_warns(bare, bracketed, recwarn):
    meant = ltl(bracketed)
    assert not recwarn
    with pytest.warns(langrdp.LangRDPWarning, match="Add brackets|write WX"):
        assert ltl(bare) == meant


def test_last_is_true_at_the_last_step():
    closes = ltl("F(a & last)")
    assert closes.holds([None, STEPS[2], STEPS[0]]) and not closes.holds([None, STEPS[0], STEPS[2]])


def test_a_formula_can_test_the_first_observation():
    language = ltl('[start "y"] -> G a')
    assert [language.holds([first, STEPS[2]]) for first in "yb"] == [False, True]


@pytest.mark.parametrize(
    ("text", "column", "advice"),
    [
        ("G(a -> F bb)", 10, "Did you mean 'b'"),
        ("G(a -> F b", 11, "bracket left open"),
        ("", 1, "part missing"),
        ("a V b", 3, "LTLf has"),
        ("always(a)", 1, "is written G p"),
        ("F other", 3, "exactly one step"),
        ('F "b"', 3, "Labels go inside a step"),
        ('F ["a" O]', 9, "A step is"),
        ('a & F [start "y"]', 5, "first observation"),
    ],
)
def test_an_error_points_at_the_text(text, column, advice):
    with pytest.raises(PatternError, match=advice) as error:
        ltl(text)
    assert error.value.column == column and f"    {text}\n" in str(error.value)


@pytest.mark.parametrize(
    "text",
    ["!" * 5000 + "a", " <-> ".join("ab" * 20), "a" + " " * 10**5, f"F(a & {'X ' * 30}b)"],
    ids=["deep", "repeats", "long", "states"],
)
def test_limits_are_refused(text):
    with pytest.raises(LimitError, match="limit"):
        ltl(text).holds([])
