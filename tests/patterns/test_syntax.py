import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lark import Lark

import langrdp
from langrdp.core.errors import LimitError, PatternError
from langrdp.core.files import grammar_text
from langrdp.patterns.syntax import STEP_FORM
from langrdp.strategies import pattern_texts
from tests.languages.reference import SMALL

DESIGN = """
# Labels are quoted.
won_north = ... ["a" O/>0] ...
late_loss = . . . ... [{"a", "b"} O/-1] ...
eventually(p) = ... p ...
never(p) = !eventually(p)
Mine = { won_north, late_loss } | { eventually([a O/R] [A o/R]) for a in A, o in O }
"""


def test_the_grammar_has_no_conflicts(caplog):
    # With debug, Lark logs each shift/reduce conflict; a reduce/reduce conflict raises.
    with caplog.at_level("DEBUG", "lark"):
        Lark('start: e\ne: e "+" e | "1"', parser="lalr", debug=True)
        assert "conflict" in caplog.text
        caplog.clear()
        starts = ["definitions", "expression"]
        Lark(grammar_text("patterns.lark"), parser="lalr", start=starts, debug=True)
    assert "conflict" not in caplog.text


@settings(max_examples=100)
@given(pattern_texts(SMALL))
def test_a_language_prints_as_text_that_parses_back(text):
    language = langrdp.language(text)
    assert langrdp.language(str(language)) == language


@given(st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_any_label_and_reward_can_be_written(label, reward):
    language = langrdp.language(
        SMALL.step_symbol(SMALL.step(0)._replace(action=label, reward=reward))
    )
    assert langrdp.language(str(language)).holds([(label, "x", reward)])


@pytest.mark.parametrize(
    "text",
    [
        "C(2, G1) | Mine",
        "C(2, Mine | G1)",
        "{ ask([a O/R], { [a o/>r] for o in O }) for a in A, r in R } | Ahead(2)",
        "{ { p [a O/R] p for a in A } for p in Mine }",
        "seq(0, G1) | { [!A O/R] }",
    ],
)
def test_a_family_prints_as_text_that_needs_no_definitions(text):
    family = langrdp.family(text, definitions=DESIGN)
    again = langrdp.family(str(family))
    assert again.size(SMALL) == family.size(SMALL)
    assert again.bind(SMALL).key == family.bind(SMALL).key


@pytest.mark.parametrize(
    ("text", "definitions", "meaning"),
    [
        ("p (q)", "p = .\nq = ...", ". ..."),
        ("f(.)", "f(p) = (p  # twice\n  p)", ". ."),
        ("\n p \n", "\ufeffq = .\r\n\r\n\tp = q q\r\n# the end", ". ."),
        ("[moves O/!=0]{n}", 'moves = {"a", "b"}\nn = 2', '[{"a", "b"} O/!0]{2}'),
        ('took("#a")', "took(a) = [a O/R]", '["#a" O/R]'),
        ("[A O/{.5, 1e1}]", "", "[A O/{0.5, 10}]"),
        ("start größe", "start = .\ngröße = .", ". ."),
        ("never(.)", "eventually(p) = p", "!(... . ...)"),
    ],
)
def test_text_as_people_write_it(text, definitions, meaning):
    assert langrdp.language(text, definitions=definitions) == langrdp.language(meaning)


def test_an_error_shows_the_file_the_line_and_a_caret(tmp_path):
    path = tmp_path / "mine.rdp"
    path.write_text('ok = .\nbad = ... ["a" O] ...\n')
    with pytest.raises(PatternError) as caught:
        langrdp.family("ok", definitions=path)
    assert str(caught.value).splitlines() == [
        f"{path}, line 2, column 17, in bad: Unexpected ']'. Expected '/'. {STEP_FORM}",
        '    bad = ... ["a" O] ...',
        "                    ^",
    ]
    assert (caught.value.line, caught.value.column) == (2, 17)


@pytest.mark.parametrize(
    ("text", "definitions", "message"),
    [
        ("", "", "Unexpected end of the line"),
        (". .. .", "", "one or three long"),
        ("....", "", "one or three long"),
        ("['a' O/R]", "", "straight double quotes"),
        ('["a O/R]', "", "closing quote"),
        (r'["\q" O/R]', "", "unknown escape"),
        ("(. .", "", "bracket left open"),
        ("p", "p = .\n  | ...", "over several lines"),
        ("eventualy(.)", "", "Did you mean 'eventually'"),
        ("[north O/R]", "", 'quote it: "north"'),
        ("never (.)", "", r"never\(p\), with no space"),
        (". {3}", "", "must touch"),
        ("G1(2)", "", "takes no arguments"),
        ("C(1)", "", r"called as C\(k, family\)"),
        ("G1 | .", "", "Put braces around"),
        ("... G1 ...", "", "not a family"),
        ('... "a" ...', "", "Labels go inside a step"),
        ("X(4, 1)", "", "column 1, in X: .* from 1 to 3"),
        (".{3,2}", "", "at least 3"),
        (".{1.5}", "", "whole number"),
        ("[O A/R]", "", "Expected an action, not the log's observations"),
        ("{ [r O/R] for r in R }", "", "not a reward"),
        ('[A O/"win"]', "", "Expected a reward"),
        ("[>1 O/R]", "", "Only rewards"),
        ("[A O/2 to 1]", "", "smaller first"),
        ("[A O/1e999]", "", "too large"),
        ("{ . for k in 3 }", "", "cannot range over the number 3"),
        ("{ . for A in O }", "", "Choose another name"),
        ('. [start "x"]', "", "only at the front"),
        ('never([start "x"])', "", "in never: .* only at the front"),
        ('([start "x"] .)*', "", "only at the front"),
        ("automaton(start 0, accept 0, 0 -> 0: . .)", "", "one-step"),
        ("p", "p = .\np = ...", "defined twice"),
        (".", "f(p, p) = p", "two parameters"),
        (".", "R = .", "Choose another name"),
        ("p", "p = . q\nq = p | .", r"p is recursive \(p -> q -> p\)"),
    ],
)
def test_a_mistake_is_explained(text, definitions, message):
    with pytest.raises(PatternError, match=message):
        langrdp.family(text, definitions=definitions)


def chain(first, each, n):
    """Definitions d0 to dn, in which `each` makes one of the one before."""
    return "\n".join([first, *(each.format(new=f"d{i + 1}", old=f"d{i}") for i in range(n))])


@pytest.mark.parametrize(
    ("definitions", "message"),
    [
        ("big = " + "(" * 5000 + "." + ")" * 5000, "in big: .* limit of 100"),
        ("big = " + "!" * 5000 + ".", "in big: .* limit of 100"),
        ("big = ." + "*" * 5000, "in big: .* limit of 100"),
        (chain("big = d500\nd0 = .", "{new} = {old}", 500), r"in d\d+: .* limit of 100"),
        (chain("big = d9(.)\nd0(p) = !p", "{new}(p) = {old}({old}(p))", 9), "limit of 100"),
        (chain("big = d40\nd0 = .", "{new} = {old} {old}", 40), r"in d\d+: .* 200,000 parts"),
        (chain("big = d40\nd0 = G1", "{new} = {old} | {old}", 40), r"in d\d+: .* 200,000 parts"),
        (chain("big = d40\nd0 = G1", "{new} = C(2, {old})", 40), r"in d\d+: .* 200,000 parts"),
        ("big = .{1000000000}", "in big: .* limit of 10,000"),
        ("big = X(3, 5000)", "in big: .* 200,000 parts"),
        ("big = { . for i in 1 to 9999, j in 1 to 9999 }", "in big: .* 200,000 steps"),
        ("big = (.{1000}){1000}", "in big: .* 20,000 states"),
        ('big = { ., never(gap) }\ngap = (... ["a" O/R] .{30})+', "in gap: .* 20,000 states"),
        ("big = { ... p .{30} for p in G1 }", "in big: .* 20,000 states"),
    ],
    ids=lambda value: value[:24],
)
def test_a_pattern_past_a_limit_is_refused_by_name(definitions, message):
    with pytest.raises(LimitError, match=message):
        langrdp.family("big", definitions=definitions).bind(SMALL)


MARKS = '. ... ( ) [ ] { } , / | & ! * + ? = > <= -> : " # \\ 0 2 -1 1.5 "a" "x" [A O/R] {2} .{'
NAMES = "lag( per( since( stages( flag( Events Columns action (0= "
NAMES += "A O R p k for in to start accept automaton( C( X( seq( pick( ask( never( G1 Outcomes"
TOKENS = MARKS.split() + NAMES.split()
SEEDS = [
    '{ since(per(c, last(action, e)), [A (c="x")/R]) for c in Columns, e in Events } | Flags',
    '{ [(0=v) (observation=!{"x", v})/R] for v in O(0) } | { stages(0 -> 1: .) }',
    '{ p{k} [a !{"x", o}/>r] for p in C(1, G1), k in 0 to 1, a in A, o in O, r in R }',
    "{ ask(... p [a O/0 to 1], Outcomes) for p in seq(1, Moves), a in A } | X(1, 1)",
    '[start "x"] never(.{1,2} & !["a" O/R]) | automaton(start 0, accept 0, 0 -> 0: .)',
]


@st.composite
def mutated(draw):
    text = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(1, 2))):
        at = draw(st.integers(0, len(text)))
        new = draw(st.sampled_from(["", " ", "\n", *TOKENS]))
        text = text[:at] + new + text[at + draw(st.integers(0, 2)) :]
    return text


@settings(max_examples=400)
@given(st.text() | st.lists(st.sampled_from(TOKENS)).map(" ".join) | mutated(), st.booleans())
def test_any_text_gives_a_family_or_one_of_our_errors(text, as_definition):
    try:
        family = langrdp.family(
            "it" if as_definition else text, definitions=f"it = {text}" * as_definition
        )
        key = family.bind(SMALL).key
    except langrdp.LangRDPError as error:
        assert str(error)
    else:
        assert langrdp.family(str(family)).bind(SMALL).key == key
