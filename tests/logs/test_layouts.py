"""Each source and each layout of the same log gives the same episodes."""

import json
import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from langrdp import LangRDPWarning, read_episodes
from langrdp.episodes.keys import mix
from tests.logs.samples import (
    HEADER,
    TRACES,
    contents,
    default_rows,
    expected,
    make_traces,
    transitions,
    write,
)

pytestmark = pytest.mark.filterwarnings("error::langrdp.LangRDPWarning")

DEFAULT = pl.DataFrame(default_rows(), schema=HEADER, orient="row")
OFFLINE = pl.DataFrame(transitions())
LAST = pl.col("step") == pl.col("step").max().over("episode")
NOON = datetime(2024, 1, 12, 23, 59, 58)
TIME = pl.lit(NOON) + pl.duration(seconds=pl.col("step") * pl.col("step"))

LAYOUTS = {
    "default": DEFAULT,
    "no step": DEFAULT.drop("step"),
    "interleaved, no step": DEFAULT.sort("step", maintain_order=True).drop("step"),
    "timestamps": DEFAULT.with_columns(timestamp=TIME).drop("step").reverse(),
    "seconds": DEFAULT.with_columns(step=pl.col("step") ** 2 + 1_700_000_000).reverse(),
    "fractions": DEFAULT.with_columns(pl.col("step") / 4).reverse(),
    "end flag": DEFAULT.with_columns(done=LAST).drop("episode"),
    "next observation": OFFLINE,
    "next observation, shuffled": OFFLINE.sample(fraction=1, shuffle=True, seed=0),
    "next observation, end flag": OFFLINE.drop("episode", "step"),
    "D4RL's names": OFFLINE.select(
        observations="observation",
        actions="action",
        rewards="reward",
        next_observations="next_observation",
        terminals=pl.col("done").cast(float),
        timeouts=0,
    ),
    "closing observation": DEFAULT.with_columns(
        pl.col("action", "reward").shift(-1).over("episode")
    ),
}


def saved(suffix, writer):
    def save(frame, folder):
        writer(frame, folder / f"log{suffix}")
        return folder / f"log{suffix}"

    return save


SOURCES = {
    "csv": saved(".csv", pl.DataFrame.write_csv),
    "parquet": saved(".parquet", pl.DataFrame.write_parquet),
    "feather": saved(".feather", pl.DataFrame.write_ipc),
    "jsonl": saved(".jsonl", pl.DataFrame.write_ndjson),
    "polars": lambda frame, _: frame,
    "lazy": lambda frame, _: frame.lazy(),
    "pandas": lambda frame, _: frame.to_pandas(),
    "dicts": lambda frame, _: frame.to_dicts(),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(tmp_path, layout, source):
    assert contents(read_episodes(SOURCES[source](LAYOUTS[layout], tmp_path))) == expected()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_in_shards(tmp_path, layout):
    traces = read_episodes(SOURCES["csv"](LAYOUTS[layout], tmp_path), memory=4400)
    assert contents(traces) == expected()


def test_lists_of_steps():
    assert list(read_episodes(TRACES)) == TRACES
    assert list(read_episodes([[("a", 1, 0)], []])) == [[None, ("a", 1, 0)], [None]]
    cards = [[(14, 10, 0), (1, (19, 10, 0), 0.0)]]
    assert list(read_episodes(cards)) == cards


def test_pandas_index_categories_and_tuples():
    frame = DEFAULT.to_pandas().astype({"action": "category"}).set_index(["episode", "step"])
    assert list(read_episodes(frame)) == TRACES
    traces = make_traces(actions=[0, 1], observations=[(0, 1), "start", 7])
    assert list(read_episodes(pd.DataFrame(default_rows(traces), columns=HEADER))) == traces


def test_json_lists_are_tuples_and_keys_may_be_absent(tmp_path):
    rows = [{"episode": "a", "observation": [0, 1]}]
    rows += [{"episode": "a", "action": 1, "observation": [1, 1], "reward": 2}]
    (tmp_path / "log.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    assert list(read_episodes(tmp_path / "log.jsonl")) == [[(0, 1), (1, (1, 1), 2)]]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari(tmp_path, monkeypatch):
    minari, gymnasium = pytest.importorskip("minari"), pytest.importorskip("gymnasium")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gymnasium.make("FrozenLake-v1", max_episode_steps=6)
    traces, ended, buffers, rng = [], [], [], random.Random(0)
    for seed in range(12):
        trace, terminated, truncated = [env.reset(seed=seed)[0]], False, False
        while not (terminated or truncated):
            seen, reward, terminated, truncated, _ = env.step(action := rng.randrange(4))
            trace.append((action, seen, reward))
        traces.append(trace)
        ended.append(terminated)
        actions, seen, rewards = map(list, zip(*trace[1:], strict=True))
        going_on = [False] * (len(actions) - 1)
        buffers.append(  # Minari's own collector would need JAX
            minari.data_collector.EpisodeBuffer(
                observations=[trace[0], *seen],
                actions=actions,
                rewards=rewards,
                terminations=[*going_on, terminated],
                truncations=[*going_on, truncated],
            )
        )
    minari.create_dataset_from_buffers("lake/random-v0", buffers, env=env)
    assert len(set(ended)) == 2
    episodes = read_episodes(minari.load_dataset("lake/random-v0"))
    assert contents(episodes) == expected(traces, ended=ended)


def test_several_columns_for_keys_and_observations(tmp_path):
    header = ["Player", "Game No.", "x", "y", "move", "pay", "next x", "next y"]
    rows = [["ann", 1, 0, 0, "up", 1, 0, 1], ["bob", 1, 5, 5, "up", 0, 5, 6]]
    rows += [["ann", 1, 0, 1, "up", 2, 0, 2], ["ann", 2, 0, 0, "left", 3, 0, 0]]
    episodes = read_episodes(
        write(tmp_path / "log.csv", rows, header),
        episode=["player", "game_no"],
        observation=["x", "y"],
        action="move",
        reward="pay",
    )
    assert list(episodes) == [
        [("0", "0"), ("up", ("0", "1"), 1), ("up", ("0", "2"), 2)],
        [("5", "5"), ("up", ("5", "6"), 0)],
        [("0", "0"), ("left", ("0", "0"), 3)],
    ]


def test_observation_before_with_no_next_one():
    frame = OFFLINE.drop("next_observation")
    with pytest.warns(LangRDPWarning, match="--observed before"):
        read_episodes(frame)
    unseen_end = [[*trace[:-1], (trace[-1][0], None, trace[-1][2])] for trace in TRACES]
    assert list(read_episodes(frame, observed="before")) == unseen_end


def test_no_reward_or_no_action():
    with pytest.warns(LangRDPWarning, match="no reward column"):
        unpaid = read_episodes(DEFAULT.drop("reward"))
    assert list(unpaid) == [[t[0], *((a, o, 0) for a, o, _ in t[1:])] for t in TRACES]
    passive = read_episodes(DEFAULT, action=None)
    assert list(passive) == [[t[0], *(("none", o, r) for _, o, r in t[1:])] for t in TRACES]
    bare = read_episodes(DEFAULT, action=None, reward=None)
    events = [[*filter(None, t[:1]), *(o for _, o, _ in t[1:])] for t in TRACES]
    assert list(bare) == [[None, *(("none", o, 0) for o in each)] for each in events]


def test_flags_say_which_episodes_were_cut_off():
    frame = OFFLINE.with_columns(
        done=pl.col("done") & (pl.col("episode") % 2 == 0),
        truncated=pl.col("done") & (pl.col("episode") % 3 == 0),
    )
    with pytest.warns(LangRDPWarning, match="no flag set"):
        log = read_episodes(frame.rename({"done": "terminated"}))
        assert np.flatnonzero(~log.ended).tolist() == [3, 9]
        # `done` says only that an episode is over, so beside it the other flag decides.
        assert np.flatnonzero(~read_episodes(frame).ended).tolist() == [0, 3, 6, 9]
    assert read_episodes(OFFLINE.drop("episode")[:-1]).ended.tolist() == [True] * 11 + [False]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f+02:00", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M"),
        *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M", "%Y-%m-%d"),
        *("%d-%m-%Y", "%m-%d-%Y %H:%M"),
    ],
)
def test_times_as_text(form):
    times = [(NOON + timedelta(days=11 * step)).strftime(form) for step in DEFAULT["step"]]
    assert list(read_episodes(DEFAULT.with_columns(step=pl.Series(times)).reverse())) == TRACES


def test_where(tmp_path):
    path = write(
        tmp_path / "log.csv", [[*row, row[0] % 3] for row in default_rows()], [*HEADER, "g"]
    )
    assert list(read_episodes(path, where={"G": 1})) == TRACES[1::3]
    assert list(read_episodes(path, where={"g": [0, 1], "episode": ["3", 4, 5]})) == TRACES[3:5]


def test_bins():
    frame = pl.DataFrame({"episode": 0, "action": "a", "obs": [-3.0, 0, 9.9, 10], "reward": 0})
    seen = [step.observation for step in read_episodes(frame, bins={"obs": [0, 10]})[0][1:]]
    assert seen == ["<0", "0..10", "0..10", ">=10"]


def test_gaps():
    missing = (pl.col("episode") == 3) & (pl.col("step") == 3)
    frame = DEFAULT.filter(~missing)
    assert read_episodes(frame, gaps="join")[3] == TRACES[3][:3] + TRACES[3][4:]
    with pytest.warns(LangRDPWarning, match="leaves out 2 rows, and keeps 39 steps"):
        cut = read_episodes(frame, gaps="cut")
    assert list(cut) == [*TRACES[:3], TRACES[3][:3], *TRACES[4:]]
    assert np.flatnonzero(~cut.ended).tolist() == [3]


def test_text_keys_hash_by_a_fixed_rule():
    def scramble(number):
        return int(mix(np.array([number % 2**64], np.uint64))[0])

    names = ["a", "ab", "ba", "é" * 40]
    frame = pl.DataFrame({"episode": names, "action": "a", "observation": "o", "reward": 0})
    assert read_episodes(frame).keys.tolist() == [
        scramble(sum(scramble(256 * i + byte) for i, byte in enumerate(name.encode())))
        for name in names
    ]


def test_thousands_of_honest_labels_load():
    traces = make_traces(3000, observations=[f"room {i}" for i in range(3000)])
    assert len(read_episodes(traces).alphabet.observations) > 2900


def test_the_real_logs(shared):
    path = shared / "data" / "prisoners_dilemma.csv"
    columns = {"step": "period", "action": "choice", "observation": "other.choice"}
    episodes = read_episodes(path, episode=["id", "game"], reward="payoff", **columns)
    games = pd.read_csv(path).sort_values("period").groupby(["id", "game"])
    steps = [list(map(tuple, g.to_numpy()[:, 4:])) for _, g in games]
    assert sorted(trace[1:] for trace in episodes) == sorted(steps)
