import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from pygraphviz import AGraph

import langrdp
from langrdp.core.labels import quoted
from langrdp.export.language_diagram import draw_language
from langrdp.languages.dfa.labelling import labelled
from langrdp.languages.listing import entries
from langrdp.strategies import pattern_texts
from tests.languages.reference import SMALL, matches, trace, words

LOG = """episode,step,action,observation,reward
0,1,go,x,0
0,2,stay,y,1
1,1,go,x,0
1,2,go,x,0
"""


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    return tmp_path / "log.csv"


def test_flags_agree_with_brute_force():
    family = langrdp.family("X(3, 1) | { { !never(p), p*, p | !p } for p in G1 }")
    first = {}
    for entry in entries(family, SMALL):
        verdicts = tuple(matches(entry.language, trace(SMALL, word)) for word in words(SMALL, 2))
        assert (entry.empty, entry.universal) == (not any(verdicts), all(verdicts))
        assert (entry.equal_to or entry.number) == first.setdefault(verdicts, entry.number)
    assert entry.number == family.size(SMALL)


@given(pattern_texts(SMALL))
def test_each_step_fits_the_words_of_just_the_arc_that_it_takes(text):
    language = langrdp.language(text)
    following = language.coded(SMALL).next
    for (source, target), label in labelled(language.recognizer).arcs.items():
        arc = langrdp.language(label)
        fits = [matches(arc, trace(SMALL, [step])) for step in range(len(SMALL.steps))]
        assert fits == (following[source] == target).tolist()


@pytest.mark.parametrize("label", ["<b>x</b>", "&lt;", r"\N\n", 'a"b', "end\\", "北"])
def test_labels_stay_text_in_a_drawing(label, tmp_path):
    pattern = f"[{quoted(label)} O/R]"
    language = langrdp.language(f"{pattern} ...")
    alphabet = langrdp.read_episodes([[(label, "x", 0), ("other", "x", 0)]]).alphabet
    draw_language(language, alphabet, tmp_path / "dfa.dot")
    from_dot = AGraph(tmp_path / "dfa.dot").draw(None, "svg", "dot")
    for svg in language._repr_svg_(), from_dot:
        assert pattern in ElementTree.fromstring(svg).itertext()


def test_a_drawing_has_the_states_that_the_listing_counts():
    for entry in entries(langrdp.family("{ p* q for p in G1, q in G1 }"), SMALL):
        assert len(labelled(entry.language.recognizer_within(SMALL)).accepting) == entry.states


def test_a_notebook_falls_back_on_the_text_of_a_large_language():
    assert langrdp.language(".{500}")._repr_svg_() is None


def test_the_command_lists_and_flags(cli, log):
    family = '{ ["go" O/R], [A "x"/R], ["go" O/1], ... } | NextTime'
    status, out, _ = cli("languages", log, "--family", family)
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0
    assert rows[4:8] == [
        '1 3 ["go" O/R]',
        '2 3 equal to 1 [A "x"/R]',
        '3 1 empty ["go" O/1]',
        "4 1 universal ...",
    ]
    assert rows[8].startswith("Questions: 4 like ...")


def test_the_listing_stops_at_its_limit(cli, log):
    result = json.loads(cli("languages", log, "--family", "X(1, 3)", "--limit", 5, "--json").out)
    assert (result["size"], len(result["languages"])) == (7 + 7**2 + 7**3, 5)


def test_the_command_draws_one_language(cli, log, tmp_path):
    status, out, _ = cli("languages", log, "--draw", 2, "-o", tmp_path / "dfa.png")
    assert (status, '... ["stay" O/R] ...' in out) == (0, True)
    assert (tmp_path / "dfa.png").read_bytes().startswith(b"\x89PNG")


def test_a_file_with_one_family_needs_no_name(cli, log, tmp_path):
    (tmp_path / "mine.rdp").write_text("won = [A O/>0]\nMine = { won, never(won) }\n")
    result = json.loads(cli("languages", log, "--patterns", tmp_path / "mine.rdp", "--json").out)
    assert result["size"] == 2


@pytest.mark.parametrize(
    ("patterns", "options", "message"),
    [
        ('Mine = ["goo" O/R]', [], "mine.rdp, line 1, column 9, in Mine: The log has no action"),
        ("One = .\nTwo = . .", [], "It defines One, Two"),
        ("Mine = G1", ["--draw", 1], "Add -o"),
        ("Mine = G1", ["-o", "dfa.svg"], "from 1 to 7"),
        ("Mine = G1", ["--draw", 8, "-o", "dfa.svg"], "from 1 to 7"),
        ("Mine = NextTime", ["-o", "dfa.svg"], "no plain language"),
        ("Mine = .", ["-o", "dfa.gif"], "End its name in .svg"),
    ],
)
def test_bad_input_gets_one_message(cli, log, monkeypatch, patterns, options, message):
    monkeypatch.chdir(log.parent)
    (log.parent / "mine.rdp").write_text(patterns)
    status, out, err = cli("languages", log, "--patterns", "mine.rdp", *options)
    assert (status, out) == (2, "")
    assert message in err
