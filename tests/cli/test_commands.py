"""`learn`, `evaluate` and `rank`. The other commands are tested beside what they call."""

import json
from pathlib import Path

import pytest

import langrdp

TMAZE = Path(__file__).parents[2] / "examples" / "tmaze.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    langrdp.write_episodes(langrdp.envs.make("tmaze").sample(1_000), "log.csv")


def test_learn_sums_up_and_saves(cli):
    status, out, err = cli("learn", "log.csv", "-o", "model.json")
    assert (status, [line for line in err.splitlines() if "compiling" not in line]) == (0, [])
    for words in ["Read 1,000 episodes of 5 steps", "History matters", "12 states", "model.json"]:
        assert words in out
    assert langrdp.plan(langrdp.load("model.json")).value == 4


@pytest.mark.parametrize(
    ("flags", "states"),
    [
        ([], 12),
        (["--method", "language"], 12),
        (["--method", "language", "--family", "X(1, 1)"], 7),
        (["--method", "language", "--threshold", "0.9"], 7),
        (["--method", "prefix", "--threshold", "0.3"], None),
        (["--method", "sketch", "--delta", "0.2"], None),
    ],
)
def test_json_agrees_with_the_saved_model(cli, flags, states):
    facts = json.loads(cli("learn", "log.csv", "-o", "model.json", "--json", *flags).out)
    policy = langrdp.plan(langrdp.load("model.json"))
    assert facts["states"] == policy.rdp.n_states == (states or facts["states"])
    assert [facts["value"], *facts["value_interval"]] == [policy.value, *policy.value_interval]


def test_a_doubt_goes_to_standard_error(cli):
    cli("sample", "tmaze", "-n", 4, "-o", "few.csv")
    status, out, err = cli("learn", "few.csv", "--json")
    assert (status, json.loads(out)["episodes"]) == (0, 4)
    assert "warning: The log is too small to trust" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["learn", "absent.csv"], "absent.csv"),
        (["learn", "log.csv", "--action", "acton"], "Did you mean 'action'"),
        (["learn", "log.csv", "--delta", "0.1"], "Add --method language"),
        (["learn", "log.csv", "--method", "language", "--delta", "2"], "delta=2"),
        (["learn", "log.csv", "--method", "prefix", "--family", "G1"], "uses no family"),
        (["learn", "log.csv", "--family", "X(3, 1"], "^"),
        (["learn", "log.csv", "--family", "mine.rdp"], "use --patterns mine.rdp"),
        (["learn", "log.csv", "-o", "absent/model.json"], "absent"),
        (["learn", "log.csv", "-o", "log.csv"], "log.csv"),
        (["evaluate", "log.csv", "tmaze"], "not a langrdp model"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(cli, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = cli(*arguments)
    assert (status, out, err.count("error: ")) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_evaluate_in_a_world_and_on_a_log(cli):
    cli("learn", "log.csv", "-o", "model.json")
    facts = json.loads(cli("evaluate", "model.json", "tmaze", "--json").out)
    assert facts["return"] == facts["optimal_return"] == 4
    facts = json.loads(cli("evaluate", "model.json", TMAZE, "--json").out)
    assert (facts["steps"], facts["unseen_share"]) == (1_500, 0)
    assert facts["log_loss"] < facts["memoryless"]
    assert "Did you mean 'tmaze'" in cli("evaluate", "model.json", "tmase").err
    assert "came from this world" in cli("evaluate", "model.json", "cheese").err


def test_rank_tries_the_usual_families_and_the_files(cli):
    Path("mine.rdp").write_text('Mine = { ... ["north" O/4] }')
    rows = json.loads(cli("rank", "log.csv", "--patterns", "mine.rdp", "--json").out)["families"]
    assert (len(rows), rows[0]["family"], rows[0]["states"]) == (7, "Mine", 12)
    table = cli("rank", "log.csv", "--family", "X(1, 1)", "--family", "X(2, 1)").out.splitlines()
    assert [line[:7] for line in table[:3]] == ["family ", "X(2, 1)", "X(1, 1)"]


def test_endings_that_pile_up_suggest_a_horizon(cli):
    traces = [["x", *[("a", "x", 0)] * min(1 + i % 9, 4)] for i in range(90)]
    langrdp.write_episodes(langrdp.read_episodes(traces), "ragged.csv")
    assert "60 of them end after exactly 4 steps" in cli("learn", "ragged.csv").out
    assert "--horizon" not in cli("learn", "ragged.csv", "--horizon", 4).out
