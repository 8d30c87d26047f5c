"""DFAs from labelled words."""

import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import langrdp
from langrdp.cli.app import app

WORDS = ["".join(word) for n in range(9) for word in product("ab", repeat=n)]
THREES = [word for word in WORDS if word.count("a") % 3 == 0]
OTHERS = sorted({*WORDS} - {*THREES})


@settings(max_examples=30, deadline=None)
@given(st.dictionaries(st.text("abc", max_size=7), st.booleans(), min_size=1))
def test_it_agrees_with_every_word_given(labels):
    lists = ([word for word in labels if labels[word] == kind] for kind in (True, False))
    dfa = langrdp.learn_dfa(*lists, effort=0.1)
    assert {word: dfa.accepts_input(word) for word in labels} == labels


def test_a_third_of_the_words_give_the_least_dfa_which_is_a_language_as_it_is():
    dfa = langrdp.learn_dfa(THREES[::3], OTHERS[::3])
    assert len(dfa.states) == 3
    log = langrdp.read_sequences([list(word) for word in WORDS[1:]])
    holds = list(map(langrdp.language(dfa).holds, log))
    assert holds == [word in THREES for word in WORDS[1:]]


@pytest.mark.parametrize(
    ("accepted", "rejected", "words"),
    [
        (["ab"], [("a", "b")], "both"),
        ("ab", [], "list of words"),
        ([1], [], "list"),
        ([], [], "no"),
    ],
)
def test_bad_words_are_refused(accepted, rejected, words):
    with pytest.raises(langrdp.LangRDPError, match=words):
        langrdp.learn_dfa(accepted, rejected)


def test_the_command_reads_abbadingo_and_writes_dot_that_loads(tmp_path):
    rows = [f"{int(word in THREES)} {len(word)} {' '.join(word)}" for word in WORDS] + ["-1 1 a"]
    (tmp_path / "words.txt").write_text("\r\n".join([f"{len(rows)} 2", *rows]), "utf-8-sig")
    files = str(tmp_path / "words.txt"), "-o", str(tmp_path / "dfa.dot")
    assert json.loads(CliRunner().invoke(app, ["dfa", *files, "--json"]).stdout)["states"] == 3
    assert langrdp.load(tmp_path / "dfa.dot").n_states == 4
