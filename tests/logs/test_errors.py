"""Each refusal names the file, the place and the cure."""

import polars as pl
import pytest

from langrdp import LangRDPError, LangRDPWarning, read_episodes

TOP = "episode,step,action,observation,reward\n"
GOOD = TOP + "e1,0,,o,\ne1,1,a,o,0\ne1,2,a,p,1\n"
LONG = TOP + "".join(f"{i},1,a,o,0\n" for i in range(500))
OFFLINE = "observation,action,reward,next_observation,done\n"
OFFLINE_BY_KEY = "episode," + OFFLINE


def column(cells, episode=lambda i: i // 5):
    return TOP + "".join(f"{episode(i)},{i % 5},a,{cell},0\n" for i, cell in enumerate(cells))


REFUSALS = [
    ("", {}, "is empty"),
    (" \n\n", {}, "is empty"),
    (TOP, {}, "a header but no rows"),
    (TOP + "0,0,,o,\n", {}, "no steps"),
    (LONG + "NA,1,a,o,0\n", {}, "line 502: 'episode' is 'NA'. Give every row its episode"),
    (OFFLINE + "s,a,0,t,0\ns,a,0,t,1\n", {}, "line 2: .*time limit.*--truncated"),
    (GOOD, {"where": {"action": "a,b"}}, "To keep several values, repeat it"),
    (GOOD, {"action": "acton"}, r"no column 'acton'.*Did you mean 'action'.*--action"),
    (GOOD.replace("reward", "pay"), {}, r"no column 'reward'.*'pay'.*--reward none.*reward=None"),
    (GOOD.replace("episode", "game"), {}, r"no column 'episode'.*--terminated"),
    (GOOD.replace("reward", "reward,reward"), {}, "2 columns that could be 'reward'"),
    (GOOD.partition("\n")[2], {}, "no column 'episode'"),
    (GOOD, {"where": {"action": "A "}}, r"leaves no row.*never 'A'.*Did you mean 'a'.*--where"),
    (GOOD, {"where": {"bot": "x"}}, "no column 'bot'.*--where"),
    (GOOD, {"horizon": 1}, "2 steps.*--horizon"),
    (GOOD + "e1,1,b,o,0\n", {}, r"line 5: episode e1 has step 1 twice.*line 3.*--episode"),
    (GOOD + "e1,4,b,o,0\n", {}, r"line 5: .*gap.*from 2 to 4.*--gaps cut.*gaps='join'"),
    (GOOD + "e2,2,b,o,0\n", {}, r"line 5: .*gap.*episode e2 starts late"),
    (GOOD + "e1,3,a,o,lots\n", {}, "line 5: 'reward' is 'lots', which is no number"),
    (GOOD + "e1,3,a,o,inf\n", {}, "line 5: 'reward' is inf"),
    (GOOD + "e1,3,a,o,\n", {}, "line 5: the reward is blank.*--blank-reward 0"),
    (GOOD + "e1,3,a,o,#DIV/0!\n", {}, "line 5: .*spreadsheet's error"),
    (GOOD + "e1,3,a,#N/A,0\n", {}, "line 5: .*spreadsheet's error.*--keep-error-cells"),
    (GOOD + "#REF!,3,a,o,0\n", {}, "line 5: .*spreadsheet's error"),
    (GOOD + 'e1,3,a,o,"1,234"\n', {}, "line 5: .*thousands.*--decimal ,"),
    (GOOD.replace(",", ";") + "e1;3;a;o;1.234\n", {}, "line 5: .*thousands.*--decimal"),
    (GOOD + 'e1,3,a,o,"1,5"\ne1,4,a,o,1.5\n', {}, "line 5: .*one decimal mark"),
    (GOOD + "e1,3,a,o,0,5\n", {}, "line 5 has 6 cells"),
    (GOOD.replace("\n", ",x\n") + "e1,3,a,o,0,5,x\n", {}, "line 5 has 7 cells"),
    (GOOD + 'e1,3,a,"o,0\ne1,4,a,o,0\n', {}, "line 5: a quote is never closed"),
    (GOOD + "e1,3,,o,0\n", {}, "line 5: the action is blank"),
    (GOOD + "e2,0,,o,5\n", {}, "line 5: there is a reward but no action"),
    (GOOD + ",3,a,o,0\n", {}, "line 5: 'episode' is blank"),
    (GOOD + "Total,,,,1\n", {}, "line 5: 'step' is blank"),
    (GOOD.replace("\n", "\n,#,,,pts\n", 1), {}, "line 2: .*--units-row"),
    ("Title\n\n" + GOOD + '\ne1,3,a,"o\no",0\ne1,4,a,o,x\n', {}, "line 10: 'reward'"),
    (LONG + "500,1,a,o,x\n", {"memory": 8000}, "line 502: 'reward'"),
    (LONG + "3,1,a,o,0\n", {"memory": 8000}, "line 502: episode 3 has step 1 twice.*line 5"),
    (TOP + "0,01/02/2024,a,o,0\n0,02/01/2024,a,o,0\n", {}, "line 2: .*month.*--time-format"),
    (TOP + "0,2024-01-01,a,o,0\n0,soon,a,o,0\n", {}, "line 3: .*no time"),
    (OFFLINE + "s,a,0,t,0\nu,a,0,v,1\n", {}, "line 2: .*is 't', but.*sees 'u'"),
    (OFFLINE + "s,a,0,t,maybe\n", {}, "line 2: 'done' is 'maybe'.*--terminated none"),
    (TOP[:-1] + ",done\n0,1,a,o,0,1\n0,2,a,o,0,0\n", {}, "line 2: .*terminated, but goes on"),
    ("step,action,obs,reward,done\n1,a,o,0,0\n1,a,o,0,1\n", {}, "line 3: the steps start again"),
    (column(i / 7 for i in range(50)), {}, r"'observation' looks like a time.*--bins observation="),
    (column(i % 200 / 7 for i in range(2000)), {}, "looks like a time"),
    (column(f"id{i}" for i in range(200)), {}, "like an identifier.*--max-labels 200"),
    (column(f"user{i // 5}" for i in range(1000)), {}, "like an identifier"),
    (column(range(70_000)), {"max_labels": 5}, "70,000 values"),
    (column("abcde"), {"max_labels": 4}, "max_labels is 4"),
]


@pytest.mark.parametrize(("text", "options", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_refusal(tmp_path, text, options, message):
    path = tmp_path / "log.csv"
    path.write_text(text)
    with pytest.raises(LangRDPError, match=message) as refusal:
        read_episodes(path, **options)
    assert str(path) in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "options", "last_step"),
    [
        (GOOD + "e1,3,a,o,\n", {"blank_reward": 0}, ("a", "o", 0)),
        (GOOD + "e1,3,a,#N/A,0\n", {"keep_error_cells": True}, ("a", "#N/A", 0)),
        (column(f"id{i}" for i in range(200)), {"max_labels": 200}, ("a", "id199", 0)),
        (
            TOP + "0,01/02/2024,a,o,0\n0,02/01/2024,b,o,0\n",
            {"time_format": "%d/%m/%Y"},
            ("a", "o", 0),
        ),
    ],
    ids=lambda value: value if isinstance(value, dict) and str(value) else "",
)
def test_the_cure_works(tmp_path, text, options, last_step):
    (tmp_path / "log.csv").write_text(text)
    assert read_episodes(tmp_path / "log.csv", **options)[-1][-1] == last_step


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.csv", (GOOD + "e1,3,a,é,0\n").encode("cp1252"), "not utf-8.*--encoding cp1252"),
        ("log.csv", (LONG * 2 + "0,2,a,é,0\n").encode("cp1252"), "not utf-8.*--encoding"),
        ("log.csv", GOOD.encode("utf-16"), "not utf-8.*utf-16"),
        ("log.csv", GOOD.encode("utf-16-le"), "binary.*--encoding utf-16-le"),
        ("log.csv.gz", b"not gzip", "Cannot read"),
        ("log.xlsx", b"PK", "workbook"),
        ("log.parquet", b"PAR1 cut short", "cannot be read as Parquet"),
        ("log.jsonl", b'{"episode": 0}\n\n{"episode"\n', "line 3 is not JSON"),
        ("log.jsonl", b"1\n", "line 1 is not a JSON object"),
        ("log.json", b"[1]\n", "must list an object for each step"),
        ("log.jsonl", b"[" * 100_000, "too deeply nested"),
        ("log.jsonl", b'{"obs": ' + b"[" * 500 + b"]" * 500 + b', "episode": 0}', "nested"),
        ("log.jsonl", b'\n{"episode": 0, "action": 0, "obs": 0, "reward": "x"}', "line 2: 'rew"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LangRDPError, match=f"(?=.*{name}).*{message}"):
        read_episodes(tmp_path / name)


@pytest.mark.parametrize("name", ["absent.csv", "*.csv", "."])
def test_nothing_to_read(tmp_path, name):
    with pytest.raises(LangRDPError, match="Cannot read"):
        read_episodes(tmp_path / name)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (7, "cannot be a int"),
        ([], "empty"),
        ([[("a", "o", 0), "x"]], "Episode 0 of the list holds 'x'"),
        (pl.DataFrame({"episode": 0, "action": "a", "obs": "o", "reward": [1, None]}), "row 1"),
        (pl.DataFrame({"episode": 0, "action": "a", "obs": "o", "reward": [[1, 2]]}), "no number"),
    ],
)
def test_bad_source(source, message):
    with pytest.raises(LangRDPError, match=message):
        read_episodes(source)


@pytest.mark.parametrize(
    "options",
    [
        *({"horizon": 0}, {"memory": "lots"}, {"gaps": "skip"}, {"encoding": "klingon"}),
        *({"where": "a=b"}, {"bins": {"observation": [2, 1]}}, {"bins": {"step": [1]}}),
        *({"action": 3}, {"reward": ["reward", "step"]}, {"blank_reward": "0"}, {"client": "here"}),
    ],
    ids=str,
)
def test_bad_option(tmp_path, options):
    (tmp_path / "log.csv").write_text(GOOD)
    with pytest.raises(LangRDPError, match=next(iter(options))):
        read_episodes(tmp_path / "log.csv", **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "e1,3,a,,0\n", "line 5: the step's observation is blank"),
        (GOOD.replace("e1,0", "el,0"), "line 3: episode e1 has no row for its first observation"),
        (GOOD.replace("step", "round"), "no step column.*--step"),
        (GOOD.replace("step", "time") + "e1,1.5,a,o,0\n", "sorted by 'time'.*--step none"),
        (TOP + "".join(f"{i},0,reset,o,0\n{i},1,a,o,1\n" for i in range(20)), "'reset'.*blank"),
        (OFFLINE_BY_KEY + "0,s,a,0,t,0\n0,t,a,0,u,0\n1,s,a,0,t,1\n", "line 3: .*no flag set"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_doubt(tmp_path, text, message):
    (tmp_path / "log.csv").write_text(text)
    with pytest.warns(LangRDPWarning, match=message):
        read_episodes(tmp_path / "log.csv")


def test_a_whole_episode_in_one_row_is_doubted():
    rows = [{"episode": 0, "action": ["a", "b"], "observation": ["x", "y"], "reward": 1}]
    with pytest.warns(LangRDPWarning, match="give each step its own row"):
        read_episodes(rows)


def test_objects_that_differ_only_in_their_keys_are_different_labels():
    sights = [{"door": 1}, {"key": 1}, {"door": 1, "key": None}]
    rows = [{"episode": i, "action": "a", "obs": o, "reward": 0} for i, o in enumerate(sights)]
    seen = [trace[1][1] for trace in read_episodes(rows)]
    assert seen == [("door=1",), ("key=1",), ("door=1",)]


@pytest.mark.parametrize(("first", "later"), [("\N{FULLWIDTH DIGIT SEVEN}", "7"), ("NA", "NA")])
def test_keys_that_are_one_episode(tmp_path, first, later):
    (tmp_path / "log.csv").write_text(f"{TOP}{first},0,,o,\n{later},1,a,p,1\n", "utf-8")
    assert list(read_episodes(tmp_path / "log.csv")) == [["o", ("a", "p", 1)]]
