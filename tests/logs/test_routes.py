"""The same data gives the same log by every route."""

import json

import gymnasium
import numpy as np
import pandas as pd
import polars as pl
import pytest
from gymnasium.spaces import Discrete

import langrdp
from langrdp import LangRDPError, read_episodes

pytestmark = pytest.mark.filterwarnings("error::langrdp.LangRDPWarning")

STEPS = {"episode": [0, 0], "action": ["a", "b"], "observation": ["x", "y"]}
XES = """<?xml version="1.0" encoding="UTF-8" ?><log xes.version="1.0">{}</log>"""


class Paying(gymnasium.Env):
    observation_space = action_space = Discrete(1)

    def __init__(self, rewards):
        self.rewards = rewards

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return 0, {}

    def step(self, action):
        self.t += 1
        return 0, self.rewards[self.t - 1], self.t == len(self.rewards), False, {}


@pytest.mark.parametrize("shape", [(2,), (2, 1)])
@pytest.mark.parametrize(
    ("cells", "rewards"),
    [(np.float32([0.1, -0.7]), [0.1, -0.7]), (np.array([True, False]), [1, 0])],
)
def test_rewards(cells, rewards, shape, tmp_path):
    cells = cells.reshape(shape)
    pd.DataFrame(STEPS | {"reward": list(cells)}).to_csv(tmp_path / "log.csv", index=False)
    sources = [
        STEPS | {"reward": cells},
        STEPS | {"reward": list(cells)},
        pl.DataFrame(STEPS | {"reward": cells}),
        pd.DataFrame(STEPS | {"reward": list(cells)}),
        tmp_path / "log.csv",
    ]
    for log in [*map(read_episodes, sources), langrdp.gym.collect(Paying(cells), 1)]:
        assert log.rewards.tolist() == rewards


def test_a_truth_value_matches_however_the_log_spelled_it():
    alphabet = read_episodes(STEPS | {"observation": ["TRUE", "FALSE"], "reward": [0, 0]}).alphabet
    codes = map(alphabet.observation_code, (True, "true", np.False_, 0))
    assert [alphabet.observations[code] for code in codes] == ["TRUE", "TRUE", "FALSE", "FALSE"]


def test_a_number_matches_its_bin():
    columns = STEPS | {"observation": [-3.5, 7], "reward": [0, 0]}
    alphabet = read_episodes(columns, bins={"observation": [-1, 2]}).alphabet
    codes = [alphabet.observation_code(seen) for seen in (-9, "2", 2.5, ">=2", 0)]
    assert codes == [1, 2, 2, 2, None]


def test_an_experiments_export(tmp_path):
    rows = [
        {"subject": "s", "trial": None, "stimulus": None, "key": None, "correct": None},
        {"subject": "s", "trial": 0, "stimulus": "red", "key": "f", "correct": True},
        {"subject": "s", "trial": 1, "stimulus": "blue", "key": "j", "correct": False},
    ]
    roles = {"episode": "subject", "step": "trial", "action": "key", "observation": "stimulus"}
    pl.DataFrame(rows).write_csv(tmp_path / "log.csv")
    (tmp_path / "one.json").write_text(json.dumps(rows, indent=2))
    (tmp_path / "several.json").write_text(f"{json.dumps(rows[:2])}\n{json.dumps(rows[2:])}\n")
    for path in tmp_path.iterdir():
        log = read_episodes(path, **roles, reward="correct", observed="before")
        assert list(log) == [["red", ("f", "blue", 1), ("j", None, 0)]]


def test_bandit_rounds():
    rounds = {"observation": [0, 1, 1], "action": [0, 1, 0], "reward": [1, 1, 0]}
    with pytest.raises(LangRDPError, match="--episode row"):
        read_episodes(rounds, observed="before")
    log = read_episodes(rounds, episode="row", observed="before")
    assert list(log) == [[0, (0, None, 1)], [1, (1, None, 1)], [1, (0, None, 0)]]


def test_done_beside_another_flag():
    data = {"action": [0] * 5, "obs": [0] * 5, "reward": [0] * 5, "done": [0, 1, 0, 0, 1]}
    flags, options = [0, 0, 0, 0, 1], {"observed": "before"}
    with pytest.raises(LangRDPError, match="SCOPE-RL"):
        read_episodes(data | {"terminal": flags}, **options)
    log = read_episodes(
        data | {"terminal": flags}, terminated="done", truncated="terminal", **options
    )
    assert log.ended.tolist() == [True, False]
    assert read_episodes(data | {"terminated": flags}, **options).ended.tolist() == [False, True]


def test_an_ending_counts_where_all_episodes_have_one_length(tmp_path):
    flagged = read_episodes(STEPS | {"reward": [1, 1], "terminated": [0, 1]}, observed="after")
    langrdp.write_episodes(flagged, tmp_path / "log.csv")
    again = read_episodes(tmp_path / "log.csv", observed="after")
    assert (
        flagged.ended.all()
        and again.ended.all()
        and langrdp.gym.collect(Paying([1]), 2).ended.all()
    )


def test_add_state_starts_afresh_over_autoreset():
    rdp = langrdp.adact_h(langrdp.gym.collect(Paying([0, 0]), 5))
    env = langrdp.gym.AddState(gymnasium.wrappers.Autoreset(Paying([0, 0])), rdp)
    first, _ = env.reset()
    again, *_, info = [env.step(0) for _ in range(3)][-1]
    assert (again["state"], info["fell_back"]) == (first["state"], False)


def test_a_negative_number_is_written_as_one(tmp_path):
    log = read_episodes([["-6", ("-1+1", "-0.5", -1)]])
    langrdp.write_episodes(log, tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_text().count("'") == 1
    assert list(read_episodes(tmp_path / "log.csv")) == list(log)


@pytest.mark.parametrize("observed", ["before", "after"])
def test_a_column_that_names_its_episode_is_refused_among_others(observed):
    rows = [
        {"episode": e, "action": "a", "see": t, "ticket": e, "reward": 0}
        for e in range(150)
        for t in range(4)
    ]
    with pytest.raises(LangRDPError, match="'ticket' looks like an identifier"):
        read_episodes(rows, observation=["see", "ticket"], observed=observed)


def test_an_xes_log(tmp_path):
    def named(tag, name, inside=""):
        return f'<{tag}><string key="concept:name" value="{name}"/>{inside}</{tag}>'

    cases = {"b": ["order", "pay"], "a": ["order"]}
    traces = (named("trace", k, "".join(named("event", x) for x in v)) for k, v in cases.items())
    (path := tmp_path / "log.xes").write_text(XES.format("".join(traces)))
    for log in read_episodes(path), langrdp.read_sequences(path):
        assert list(log) == [[None, *(("none", x, 0) for x in each)] for each in cases.values()]
        assert log.key_frame()[:, 0].to_list() == ["b", "a"]
    path.write_text("<log><trace>")
    with pytest.raises(LangRDPError, match=r"log\.xes"):
        read_episodes(path)
