"""Each form of the same sequences gives the same episodes."""

import json
from itertools import groupby

import numpy as np
import pandas as pd
import polars as pl
import pytest

from langrdp import LangRDPError, LangRDPWarning, read_sequences

pytestmark = pytest.mark.filterwarnings("error::langrdp.LangRDPWarning")

WORDS = [list("abb"), [], list("Ab"), list("babb"), list("a")]
TRACES = [[None, *(("none", symbol, 0) for symbol in word)] for word in WORDS]
PADDED = [word + [""] * (4 - len(word)) for word in WORDS]


def lines(line, header="", rows=WORDS):
    return header + "".join(line(i, word) + "\n" for i, word in enumerate(rows))


FILES = {
    "characters.txt": lines(lambda _, w: "".join(w)),
    "spaces.txt": lines(lambda _, w: " ".join(w)),
    "windows.txt": "\ufeff" + lines(lambda _, w: "  ".join(w) + " \r"),
    "arrows.txt": lines(lambda _, w: " -> ".join(w)),
    "commas.csv": lines(lambda _, w: ", ".join(w)),
    "padded.csv": lines(lambda _, w: ";".join(w), rows=PADDED),
    "abbadingo.dat": lines(lambda _, w: " ".join(["1", str(len(w)), *w]), "5 3\n") + "\n",
    "pautomac.train": lines(lambda _, w: " ".join([str(len(w)), *w]), "5 3\n"),
    "cell.csv": lines(lambda i, w: f"{i},{' '.join(w)},x", "id,sequence,note\n"),
    "blank rows.csv": lines(lambda i, w: f"{i},{' '.join(w)}\n,\n ", "id,sequence\n"),
    "title.csv": lines(lambda i, w: f"{i};{'-'.join(w)}", "Survey\n\nID;Trace\n"),
    "one column.csv": lines(lambda _, w: "".join(w), "sequence\n"),
    "printed.csv": lines(lambda i, w: f'{i},"{w}"', "id,events\n"),
    "bare list.csv": lines(lambda i, w: f'{i},"[{",".join(w)}]"', "id,path\n"),
    "wide.csv": lines(lambda i, w: f"{i},40,{','.join(w)}", "id,age,t1,t2,t3,t4\n", PADDED),
    "r.csv": lines(
        lambda i, w: ",".join([f'"{i}"', *(f'"{s}"' if s else "NA" for s in w)]),
        '"","V1","V2","V3","V4"\n',
        PADDED,
    ),
    "pandas.csv": pd.DataFrame(PADDED).to_csv(),
    "lists.jsonl": lines(lambda _, w: json.dumps(w)),
    "objects.jsonl": lines(lambda i, w: json.dumps({"id": i, "symbols": w})),
    "list.json": json.dumps(WORDS, indent=1),
    "attributes.dat": lines(
        lambda _, w: f"1 {len(w)}:7 " + " ".join(f"{s}:0.5" for s in w), "\n5:1 3:1\n"
    ),
    "spmf.txt": lines(
        lambda _, w: "".join(f"{'abA'.index(s)} -1 " for s in w) + "-2",
        "@ITEM=0=a\n@ITEM=1=b\n@ITEM=2=A\n",
    ).replace("\n-2", "\n -1 -2"),
    "void.csv": lines(
        lambda i, w: ",".join([str(i), *(s or "%" for s in w)]), ",T1,T2,T3,T4\n", PADDED
    ),
    "void.txt": lines(lambda _, w: "-".join(s or "%" for s in w), rows=PADDED),
    "spells.txt": lines(lambda _, w: "-".join(f"({s},{len(list(run))})" for s, run in groupby(w))),
    "numpy scalars.csv": lines(lambda i, w: f'{i},"{list(np.array(w))}"', "id,events\n"),
    "numpy arrays.csv": lines(lambda i, w: f'{i},"{np.array(w)!r}"', "id,events\n"),
}


def check(episodes):
    assert list(episodes) == TRACES
    assert episodes.ended.all()
    assert episodes.key_frame()[:, 0].to_list() == [0, 1, 2, 3, 4]
    assert episodes.alphabet.observation_names is None


@pytest.mark.parametrize("name", FILES)
def test_file(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name].encode())
    check(read_sequences(tmp_path / name))


@pytest.mark.parametrize(
    "source",
    [
        WORDS,
        ["".join(word) for word in WORDS],
        [np.array(word) for word in WORDS],
        pd.Series(WORDS),
        pd.DataFrame(PADDED).replace("", np.nan),
        pl.DataFrame({"word": WORDS}),
    ],
    ids=lambda source: type(source).__name__,
)
def test_in_memory(source):
    check(read_sequences(source))


def test_several_files_and_parquet(tmp_path):
    pl.DataFrame({"sequence": WORDS[:2]}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.txt").write_text(lines(lambda _, w: " ".join(w), rows=WORDS[2:]))
    check(read_sequences([str(tmp_path / "a.parquet"), str(tmp_path / "b.txt")]))


@pytest.mark.parametrize("word", [[("a", "0"), ("b", "1")], "a/0 b/1", "[('a', 0), ('b', 1)]"])
def test_pairs(word):
    assert read_sequences([word])[0] == [None, ("a", "0", 0), ("b", "1", 0)]
    assert read_sequences([word], pairs=False).alphabet.actions == ("none",)


@pytest.mark.parametrize(
    ("texts", "options", "first"),
    [
        (["whole milk,tea", "tea,whole milk,rye bread"], {}, ["whole milk", "tea"]),
        (["log-in log-out"] * 3, {}, ["log-in", "log-out"]),
        (["-1 10", "10 -1"], {}, ["-1", "10"]),
        (["+-+"], {}, ["+", "-", "+"]),
        (["a b"], {"separator": ""}, ["a", " ", "b"]),
        (["NA,EU"], {}, ["NA", "EU"]),
    ],
)
def test_separators(texts, options, first):
    assert [step.observation for step in read_sequences(texts, **options)[0][1:]] == first


def test_sequences_of_one_length_end_unless_a_horizon_cut_them():
    grid = np.eye(3, dtype=int)
    assert read_sequences(grid)[1][2] == ("none", 1, 0)
    assert read_sequences(grid).ended.all()
    assert not read_sequences(grid, horizon=3).ended.any()


def test_a_table_with_groups_and_columns_of_other_kinds():
    frame = pl.DataFrame({"who": list("xxy"), "sex": "f", "May": list("abc"), "June": "d"})
    with pytest.raises(LangRDPError, match=r"'sex', 'May', 'June'.*--symbols"):
        read_sequences(frame, group="who")
    episodes = read_sequences(frame, symbols="May:June", group="who")
    assert episodes[2] == [None, ("none", "c", 0), ("none", "d", 0)]
    assert episodes.key_frame().rows() == [(0, "x"), (1, "x"), (2, "y")]
    with pytest.raises(LangRDPError, match="row 1 has the key of The frame, row 0"):
        read_sequences(frame, symbols="May:June", episode="who")


def test_negative_examples_are_pointed_out(tmp_path):
    (path := tmp_path / "train.a").write_text("2 2\n1 2 a b\n0 1 b\n")
    with pytest.warns(LangRDPWarning, match="--where label=1"):
        assert len(read_sequences(path)) == 2
    assert list(read_sequences(path, where={"label": 1})) == [TRACES[0][:3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b\nb\n\n", "ends in blank lines"),
        ("home pay\nHome\n", "differ only in case"),
        ("t1,t2,t3\na,b,a\na,,b\n", "line 3: the step's observation is blank"),
        ("id,events\n1,login\n1,logout\n", "several rows with one 'id'"),
    ],
)
def test_doubt(tmp_path, text, message):
    (tmp_path / "log.csv").write_text(text)
    with pytest.warns(LangRDPWarning, match=message):
        read_sequences(tmp_path / "log.csv")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("\n", {}, "is empty"),
        ("id,sequence\n", {}, "no symbols"),
        ("4 2\n1 1 a\n1 1 b\n1 0\n", {}, "line 1 promises 4 sequences"),
        ("3 2\n1 1 a\n1 3 b\n1 2 a b\n", {}, "line 3: the length"),
        ("id,sequence\n1,a,b\n", {}, "line 2 has 3 cells"),
        ("id,a1,a2,o1,o2\n1,a,b,c,d\n", {}, "which of its columns.*--symbols"),
        ("id,path\n1,a b\n", {"symbols": "pth"}, "Did you mean 'path'"),
        ("a b\nb\n", {"symbols": "path"}, "no column 'path'"),
        ("a/0 a/1\nb\n", {"pairs": True}, "line 2: 'b' is no pair"),
        ("abab\nbbaa\nab-ba\naaab\n", {}, "at '-' or into characters.*--separator"),
        ("a b a,1\nb a,0\nb b,1\na b b,0\na a,1\n", {}, "at ',' or at ' '"),
        ("".join(f"{n % 3} a b\n" for n in range(12)), {}, "begins with.*a count"),
        ("".join(f"case{n},a,b\n" for n in range(12)), {}, "begins with.*a key"),
        ("trace,count\na b,12\nb,3\n", {}, "would count once"),
        ("id,events\n1,[1 2 ... 8 9]\n", {}, "line 2 is an array that was shortened"),
        ("work/12-school/3\nschool/2-work/1\n", {}, "durations.*--pairs"),
        ("1 -1 2 -1 #SUP: 3\n", {}, "SPMF's, but has counts"),
        ('Block,Label,Path\nb1,ok,"[E4,E7,E4]"\nb2,bad,"[E4,E9]"\n', {}, "--symbols"),
    ],
)
def test_refusal(tmp_path, text, options, message):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(LangRDPError, match=f"log.csv.*{message}"):
        read_sequences(tmp_path / "log.csv", **options)


@pytest.mark.parametrize("source", [7, [], [1, 2], {"a": [1]}, "absent.txt"])
def test_bad_source(source):
    with pytest.raises(LangRDPError):
        read_sequences(source)


@pytest.mark.parametrize(
    "source",
    [
        (np.array([[1], [0], [1], [1]]), [1, 3]),
        np.array([[1, np.nan, np.nan], [0, 1, 1]]),
        np.array([[1, np.nan, np.nan], [0, 1, 1]])[..., None],
        np.ma.masked_equal([[1, 9, 9], [0, 1, 1]], 9),
        [np.array([[1]]), np.array([[0], [1], [1]])],
    ],
)
def test_arrays_as_other_libraries_shape_them(source):
    assert [[seen for _, seen, _ in t[1:]] for t in read_sequences(source)] == [[1], [0, 1, 1]]


def test_arrays_with_two_readings():
    with pytest.warns(LangRDPWarning, match="one symbol.*lengths"):
        read_sequences(np.array([[0], [2], [1]]))
    with pytest.warns(LangRDPWarning, match="padding"):
        read_sequences(np.array([[0, 1, -1], [2, 1, 0]]))
    with pytest.raises(LangRDPError, match="--pairs"):
        read_sequences(np.zeros((4, 3, 2), int))


@pytest.mark.parametrize("trace", [["dry", ("wait", "wet")], "dry,wait/wet"])
def test_aalpys_traces_open_with_an_output(trace):
    assert read_sequences([trace])[0] == ["dry", ("wait", "wet", 0)]


def test_the_filters_note_counts_sequences(caplog):
    rows = [{"sequence": word, "kind": kind} for word, kind in [("ab", 0), ("", 0), ("abb", 1)]]
    with caplog.at_level("INFO", "langrdp"):
        read_sequences(rows, where={"kind": 1})
    assert caplog.messages == ["the filter leaves out 2 of 3 sequences"]
