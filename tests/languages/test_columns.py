"""Tests of single columns, against plain Python on the same steps."""

from collections import namedtuple
from itertools import product

import pytest

import langrdp
from langrdp.core.errors import LimitError, PatternError
from langrdp.languages.memories import classify

ACTIONS = list(product(["go", "stay"], [0, 1]))
SEEN = list(product([1, 2, 3], ["coffee", "desk", "hall"]))
STEPS = list(product(ACTIONS, SEEN, [0, 1]))
# One observation is never logged, though each of its parts is.
LOGGED = [step for step in STEPS if step[1] != (3, "desk")]
LOG = langrdp.read_episodes([[(1, "hall"), *LOGGED], [(2, "coffee"), *LOGGED[::-1]]])

CASES = {
    '[A (1="coffee")/R]': lambda a, o, r: o[1] == "coffee",
    '[A(0=3, "1"=!"hall")/1]': lambda a, o, r: o[0] == 3 and o[1] != "hall" and r == 1,
    '[A (1!="desk")/R]': lambda a, o, r: o[1] != "desk",
    '[A !(0=1, 1={"desk", "hall"})/R]': lambda a, o, r: not (o[0] == 1 and o[1] != "coffee"),
    "[(1=0) (0>1)/R]": lambda a, o, r: a[1] == 0 and o[0] > 1,
    "[A (0=>=2, 0<3)/R]": lambda a, o, r: o[0] == 2,
    "[A (0={1, 2.5 to 9})/R]": lambda a, o, r: o[0] != 2,
    '[A {"(1, desk)", (0=3)}/R]': lambda a, o, r: o == (1, "desk") or o[0] == 3,
    '[(0="go") O/R] | [A (0=2)/>0]': lambda a, o, r: a[0] == "go" or (o[0] == 2 and r > 0),
    '. & !["(go, 1)" (0=O)/R]': lambda a, o, r: a != ("go", 1),
}


def codes(step):
    action, observation, reward = step
    schema = LOG.alphabet.schema
    return [*schema.actions.encode(action), *schema.observations.encode(observation), reward]


def looked_up(table, row):
    classes, cells = table
    return cells[:, *(column[code] for column, code in zip(classes, row, strict=True))].tolist()


@pytest.mark.parametrize("text", CASES)
def test_a_column_is_tested_alike_everywhere(text):
    language, truth, alphabet = langrdp.language(text), CASES[text], LOG.alphabet
    assert langrdp.language(str(language)) == language
    dfa, table = language.to_dfa(LOG), classify([language.term], alphabet)
    for step in STEPS:
        assert ([None, step] in language) == truth(*step)
        assert looked_up(table, codes(step)) == [truth(*step)]
    for step in LOGGED:
        assert dfa.accepts_input(alphabet.word([(1, "hall"), step])) == truth(*step)


def test_classes_are_as_few_as_the_patterns_need():
    patterns = [langrdp.language(text).term for text in ["[A (0={1, 2})/R]", '[(0=!"go") O/R]']]
    table = classify(patterns, LOG.alphabet)
    assert table.table.shape == (2, 2, 1, 2, 1, 1)
    assert looked_up(table, [-1, -1, 0, 0, -1]) == [True, False]  # a first observation
    assert looked_up(table, [-2, 0, -2, 0, 0]) == [False, True]  # labels never logged


def test_a_wide_step_has_a_flat_table_and_a_limit():
    alphabet = langrdp.read_episodes([[("a", (0,) * 80, 0), ("a", (1,) * 80, 0)]]).alphabet
    _, table = classify([langrdp.language("[A (3=1, 70=0)/R]").term], alphabet, flat=True)
    assert table.shape == (1, 4) and table.sum() == 1
    every = [langrdp.language(f"[A ({i}=1)/R]").term for i in range(80)]
    with pytest.raises(LimitError, match="cells"):
        classify(every, alphabet, flat=True)


def test_a_trace_may_name_its_own_columns():
    language = langrdp.language('[start (x=1)] ... [A ("my place"="desk", x>1)/R]')
    assert langrdp.language(str(language)) == language
    assert [{"x": 1}, ("go", {"x": 2, "my place": "desk"}, 0)] in language
    assert [{"x": 2}, ("go", {"x": 2, "my place": "desk"}, 0)] not in language
    assert [("go", namedtuple("Seen", "x y")(1, 2), 0)] in langrdp.language("[A (y=2)/R]")
    with pytest.raises(PatternError, match=r"no column \"x\".*holds\(trace, log\)"):
        language.holds([(1, "desk"), ("go", (2, "desk"), 0)])


def test_a_variable_ranges_over_a_column():
    family = langrdp.family('{ [(1=k) (0=k, 1=v)/R] for v in O("1"), k in {1} }')
    expected = [f'[(1=1) (0=1, 1="{place}")/R]' for place in ["coffee", "desk", "hall"]]
    assert list(map(str, family.languages(LOG))) == expected
    bound = langrdp.family(str(family)).bind(LOG)
    assert [str(bound.language(i)) for i in range(bound.size)] == expected
    at = langrdp.language("at(3)", definitions="at(x) = [A (x=x)/R]")
    assert str(at) == "[A (x=3)/R]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[A (7=1)/R]", 'no column "7".* They have "0", "1"'),
        ('[A (1="cofee")/R]', "Did you mean 'coffee'"),
        ('[A "coffee"/R]', r'write \(1="coffee"\)'),
        ("[A (1>2)/R]", "no numbers"),
        ("[A (0>{1, 2})/R]", "one number"),
        ("[A O/(0=1)]", "Only an action or an observation"),
        ("{ [A (0=o)/R] for o in O }", "whole observations"),
        ("[A (1, 2)/R]", r"A step is \[action observation/reward\]"),
    ],
)
def test_a_mistake_in_a_column_is_explained(text, message):
    with pytest.raises(PatternError, match=message):
        langrdp.family(text).bind(LOG)


def named_log(*columns):
    rows = [
        {"episode": e, "step": t, "move": "ns"[t % 2], "x": t, "here": here, "reward": 0}
        for e in range(200)
        for t, here in enumerate(["hall", "coffee", "desk"], 1)
    ]
    return langrdp.read_episodes(rows, action="move", observation=columns, observed="after")


def test_a_logs_own_names_work_everywhere():
    log, text = named_log("x", "here"), 'eventually([(move="s") (here="desk", x>2)/R])'
    language = langrdp.language(text)
    assert language.holds(log[0], log) and not language.holds(log[0][:-1], log)
    assert language.holds([("s", {"here": "desk", "x": 3}, 0)], log)
    family = '{ ... [A (here=h)/R] for h in O("here") }'
    rdp = langrdp.adact_h(log, test=langrdp.LanguageTest(family))
    assert langrdp.verify(rdp, text).max_probability == 1
    assert langrdp.distance(log, named_log("here", "x"), f"X(3, 1) | {{ {text} }}").value == 0
    with pytest.raises(PatternError, match="Did you mean 'here'"):
        langrdp.verify(rdp, "never([A (hear=1)/R])")
    with pytest.raises(PatternError, match="a column of the action"):
        langrdp.verify(rdp, 'never([A (move="n")/R])')


def test_a_column_inside_another_has_a_path():
    trace = [None, *(("go", {"pos": {"x": x, "y": 0}, "lit": True}, 0) for x in (1, 2))]
    language, log = langrdp.language(". [A (pos.x=2)/R]"), langrdp.read_episodes([trace])
    assert trace in language and language.holds(log[0], log)
    assert language.to_dfa(log).accepts_input(log.alphabet.word(trace))
