"""Files as spreadsheets and people save them give the same episodes as a clean one."""

import csv
import gzip
import random
import re

import pytest

from langrdp import LangRDPWarning, read_episodes
from tests.logs.samples import TRACES, contents, default_rows, expected, make_traces, write

pytestmark = pytest.mark.filterwarnings("error")


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


def shuffled(text):
    first, *rows = text.splitlines()
    return "\n".join([first, *random.Random(0).sample(rows, len(rows))])


SAVED_AS = {
    "clean": str,
    "shuffled": shuffled,
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: text.replace("0.5", '"0,5"').replace(".0", ""),
    "byte order mark": lambda text: "\ufeff" + text,
    "byte order mark and quotes": lambda text: '\ufeff"episode"' + text[7:],
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("\n3,", "\r3,").replace("\n4,", "\r\n4,"),
    "blank rows": lambda text: "\n" + text.replace("\n3,", "\n\n   \n,,,,\n3,") + "\n\n",
    "blank row under the header": header(lambda line: line + "\n"),
    "title": lambda text: 'Run 7, the "long one\nreward; in points\n\n' + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "wrapped header": header(lambda line: line.replace("observation", '"obser-\nvation"')),
    "capitals": header(str.upper),
    "repeated header": lambda text: text.replace("\n6,0", "\n" + text.split()[0] + "\n6,0"),
    "spaces": lambda text: text.replace(",", " , "),
    "spaces before quotes": lambda text: text.replace("wall", ' "wall"'),
    "spaces after quotes": lambda text: text.replace("wall", '"wall" '),
    "all quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "extra columns": each_line(lambda line: f'x,{line},"a,b",'),
    "stray quote in an extra column": each_line(lambda line: f'{line},5" pipe'),
    "trailing separators": lambda text: text.replace("4.0\n", "4.0,,\n"),
    "no trailing separators": lambda text: text.replace(",\n", "\n"),
    "12.0 for 12": lambda text: re.sub(r"(?m)^(\d+),(\d),", r"\1.0,\2.0,", text).replace(
        ",12,", ",12.0,", 5
    ),
    "other numbers": lambda text: text.replace("-1.0", "−1").replace("4.0", "+4E+00"),
}


@pytest.mark.parametrize("memory", ["1GiB", 4000])
@pytest.mark.parametrize("form", SAVED_AS)
def test_form(tmp_path, form, memory):
    path = write(tmp_path / "log.csv", default_rows())
    path.write_bytes(SAVED_AS[form](path.read_text("utf-8")).encode())
    memory = 6000 if (form, memory) == ("shuffled", 4000) else memory
    assert contents(read_episodes(path, memory=memory)) == expected()


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_separators_and_quotes_inside_labels(tmp_path, delimiter, quoting):
    traces = make_traces(actions=['say "hi"', "a;b;c;d;e;f"], observations=["x,y", "two\nlines"])
    path = write(tmp_path / "log.csv", default_rows(traces), delimiter=delimiter, quoting=quoting)
    assert contents(read_episodes(path)) == expected(traces)
    assert contents(read_episodes(path, memory=5000)) == expected(traces)


def test_only_a_blank_is_missing(tmp_path):
    traces = make_traces(actions=["none", "0"], observations=["NA", "null", "nan", "007", "'tis"])
    assert list(read_episodes(write(tmp_path / "log.csv", default_rows(traces)))) == traces


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "UTF8"])
def test_stated_encoding(tmp_path, encoding):
    path = write(tmp_path / "log.csv", default_rows())
    path.write_text(path.read_text("utf-8"), encoding)
    assert list(read_episodes(path, encoding=encoding)) == TRACES


def test_gzip_and_a_name_that_looks_like_a_glob(tmp_path):
    path = tmp_path / "log [1].csv.gz"
    path.write_bytes(gzip.compress(write(tmp_path / "log.csv", default_rows()).read_bytes()))
    assert list(read_episodes(path)) == TRACES


def test_units_row(tmp_path):
    path = write(tmp_path / "log.csv", [["", "#", "", "", "points"], *default_rows()])
    assert list(read_episodes(path, units_row=True)) == TRACES


@pytest.mark.parametrize(
    ("cells", "decimal", "rewards"),
    [
        (["1,234", "2"], ",", [1.234, 2]),
        (["1,234", "2"], ".", [1234, 2]),
        (["1.234", "2"], None, [1.234, 2]),
        (["1,234", "2.5"], None, [1234, 2.5]),
        (["1.234", "2,5"], None, [1234, 2.5]),
        (["1 234,5", "0,125"], None, [1234.5, 0.125]),
    ],
)
def test_thousands(tmp_path, cells, decimal, rewards):
    path = write(tmp_path / "log.csv", [[0, i, "a", "o", cell] for i, cell in enumerate(cells)])
    assert [step.reward for step in read_episodes(path, decimal=decimal)[0][1:]] == rewards


def test_a_column_whose_kind_changes_far_down(tmp_path):
    rows = [[i, 1, "a", "o", i] for i in range(300)] + [["last", "1.0", "a", "o", "0,5"]]
    episodes = read_episodes(write(tmp_path / "log.csv", rows))
    assert [trace[1].reward for trace in episodes] == [*range(300), 0.5]


@pytest.mark.parametrize("twin", ["WALL", "wall.", "ｗａｌｌ", "wall\u200b"])  # noqa: RUF001
def test_labels_that_look_alike(tmp_path, twin):
    path = write(tmp_path / "log.csv", default_rows())
    path.write_text(path.read_text("utf-8").replace("wall", twin, 1), "utf-8")
    with pytest.warns(LangRDPWarning, match="differ only in.*--case fold"):
        assert twin in read_episodes(path).alphabet.observations
    assert twin in read_episodes(path, case="keep").alphabet.observations
    assert list(read_episodes(path, case="fold")) == TRACES
