"""Logs as RL and statistics tools write them."""

import bz2
import gzip
import io
import logging
import lzma
import multiprocessing
import pickle
import tarfile
import zipfile

import numpy as np
import polars as pl
import pytest

import langrdp
from langrdp import LangRDPError, LangRDPWarning, read_episodes
from tests.logs.samples import HEADER, TRACES, contents, default_rows, expected, transitions, write

pytestmark = pytest.mark.filterwarnings("error::langrdp.LangRDPWarning")

DEFAULT = pl.DataFrame(default_rows(), schema=HEADER, orient="row")


@pytest.mark.parametrize("mark", ["NA", ".", "NULL", "\\N", "NaN", "<NA>", ".a"])
def test_marks_for_missing_values(tmp_path, mark):
    path = tmp_path / "log.csv"
    DEFAULT.write_csv(path, null_value=mark)
    assert list(read_episodes(path, missing=mark)) == TRACES
    with pytest.raises(LangRDPError, match=r"marked as missing.*--blank-reward.*--missing"):
        read_episodes(path)
    with pytest.warns(LangRDPWarning, match=r"line 2: 'action' is .*--missing"):
        read_episodes(path, blank_reward=0)
    assert read_episodes(path, blank_reward=7, missing=[])[0][1] == (mark, TRACES[0][0], 7)


@pytest.mark.parametrize(("others", "doubted"), [(["EU", "AS"], False), (["1", "2"], True)])
def test_a_mark_is_doubted_only_where_it_looks_blank(recwarn, others, doubted):
    frame = pl.DataFrame({"episode": 0, "action": "a", "obs": [*others, "NA"] * 2, "reward": 0})
    assert "NA" in read_episodes(frame).alphabet.observations
    assert len(recwarn) == doubted


def test_a_number_may_stand_for_a_missing_reward():
    frame = DEFAULT.with_columns(pl.col("reward").fill_null(-99))
    assert list(read_episodes(frame, missing=[-99])) == TRACES


@pytest.mark.parametrize(
    "keys",
    [
        ["1.23457E+15", "1.23458E+15"],
        ["1,23457E+11", "2E+11"],
        [123456789012345000, 123456789012346000, 223456789012341000],
    ],
)
def test_rounded_keys(tmp_path, keys):
    with pytest.warns(LangRDPWarning, match="looks rounded"):
        read_episodes(write(tmp_path / "log.csv", [[key, 1, "a", "o", 0] for key in keys]))


@pytest.mark.parametrize(
    "keys", [["1e+05", "4e12"], [1_700_000_001 * 10**9 + i * 10**9 for i in range(5)]]
)
def test_long_keys_that_are_whole(tmp_path, keys):
    path = write(tmp_path / "log.csv", [[key, 1, "a", "o", 0] for key in keys])
    assert len(read_episodes(path)) == len(keys)


D4RL = {
    "actions": np.array([1, 0, 1, 1]),
    "observations": np.array([0, 1, 0, 1]),
    "rewards": np.array([0, 1, 0, 1], "f4"),
    "terminals": np.array([0, 1, 0, 1], bool),
}
D4RL_TRACES = [[0, (1, 1, 0), (0, None, 1)], [0, (1, 1, 0), (1, None, 1)]]


def test_d4rl(tmp_path):
    with pytest.warns(LangRDPWarning, match=r"RL tools.*--observed before"):
        read_episodes(D4RL)
    extras = {"infos": {"goal": np.zeros((4, 2))}, "metadata/algorithm": "SAC"}
    assert list(read_episodes(D4RL | extras, observed="before")) == D4RL_TRACES
    with pytest.importorskip("h5py").File(tmp_path / "log.hdf5", "w") as file:
        file.update(D4RL | {"infos/goal": np.zeros((4, 2))})
        assert list(read_episodes(file, observed="before")) == D4RL_TRACES
    with pytest.raises(LangRDPError, match="'observations' has 5 rows"):
        read_episodes(D4RL | {"observations": np.arange(5)})
    measured = {name: np.resize(column, 400) for name, column in D4RL.items()}
    measured["observations"] = np.random.default_rng(0).random((400, 3))
    assert read_episodes(measured, observed="before")[0][0] == tuple(measured["observations"][0])


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist])
def test_arrays_of_one_column(form):
    columns = {name: form(column[:, None]) for name, column in D4RL.items()}
    for source in columns, pl.DataFrame(columns):
        assert list(read_episodes(source, observed="before")) == D4RL_TRACES


def in_parallel(count=3):
    """Environments that share out the episodes, and take a step each in turn."""
    frame = pl.DataFrame(transitions()).with_columns(env=pl.col("episode") % count).drop("episode")
    return frame.with_columns(tick=pl.int_range(pl.len()).over("env")).sort("tick", "env")


@pytest.mark.parametrize("memory", ["1GiB", 3400])
@pytest.mark.parametrize("step", ["step", "tick", None])
def test_parallel_environments(step, memory):
    log = read_episodes(in_parallel(), episode="env", step=step, memory=memory)
    assert sorted(log) == sorted(TRACES)
    episodes = read_episodes(in_parallel()[:-1], episode="env", step=step)
    numbers = [3 * n + env for env, n in episodes.key_frame().rows()]
    assert list(episodes) == [TRACES[n] if n != 11 else TRACES[n][:-1] for n in numbers]
    assert episodes.ended.tolist() == [n != 11 for n in numbers]


def test_parallel_environments_that_are_not_named():
    frame = in_parallel().drop("step", "tick", "next_observation")
    with pytest.warns(LangRDPWarning, match=r"'env' changes within.*--episode"):
        read_episodes(frame, observed="before", step=None)


def test_padding_after_an_end_is_doubted():
    frame = pl.DataFrame({"game": 0, "action": "a", "reward": 0, "done": [0, 1, 1, 1]})
    with pytest.warns(LangRDPWarning, match=r"row 2: .*padding"):
        read_episodes(frame, episode="game", observation=None)


@pytest.fixture(scope="module")
def vector_rows():
    gymnasium = pytest.importorskip("gymnasium")
    envs = gymnasium.make_vec("FrozenLake-v1", 2, "sync", is_slippery=False)
    envs.action_space.seed(0)
    seen, rows = envs.reset(seed=0)[0], []
    for _ in range(200):
        after, *outcome, _ = envs.step(acted := envs.action_space.sample())
        rows += zip([0, 1], *(a.tolist() for a in (seen, acted, after, *outcome)), strict=True)
        seen = after
    header = ["env", "obs", "action", "next_obs", "reward", "terminated", "truncated"]
    return pl.DataFrame(rows, schema=header, orient="row")


@pytest.mark.parametrize("episode", ["env", None])
@pytest.mark.parametrize(
    "layout",
    [{}, {"next_observation": None, "observed": "before"}, {"observation": None}],
    ids=str,
)
def test_the_filler_rows_of_a_vector_environment(vector_rows, layout, episode, caplog):
    frame = vector_rows if episode else vector_rows.filter(env=0)
    options = {"episode": episode, "step": None, **layout}
    if episode or "observation" not in layout:  # or the log has too few real first rows to tell
        with pytest.warns(LangRDPWarning, match=r"filler.*--autoreset"):
            read_episodes(frame, **options)
    assert read_episodes(frame, autoreset=False, **options).n_steps == len(frame)
    with caplog.at_level(logging.INFO, "langrdp"):
        episodes = read_episodes(frame, autoreset=True, **options)
    real = frame.filter(~pl.col("obs").is_in([5, 7, 11, 12, 15]))  # no step starts in a hole
    in_turn = episodes.take(np.argsort(episodes.key_frame()[:, 0], stable=True))
    acted = real.sort("env", maintain_order=True)["action"].to_list()
    assert [step.action for trace in in_turn for step in trace[1:]] == acted
    assert {trace[0] for trace in episodes} - {None} == {0}
    assert f"leaves out {len(frame) - len(real)} filler rows" in caplog.text
    assert len(read_episodes(real, **options)) >= len(episodes) - 2


@pytest.mark.parametrize("flagged", [0.02, 1])
@pytest.mark.parametrize("paid", [0, 0.01, 0.5])
def test_real_steps_are_not_taken_for_fillers(paid, flagged):
    for rng in map(np.random.default_rng, range(10)):
        step = np.arange(2000) % 4
        columns = {"episode": np.arange(2000) // 4, "step": step, "reward": rng.random(2000) < paid}
        columns |= {"action": rng.integers(0, 2, 2000), "obs": rng.integers(0, 30, 2000)}
        columns["truncated"] = (step == 3) & (rng.random(2000) < flagged)
        assert read_episodes(columns, observed="before").n_steps == 2000


def test_a_filter_says_how_many_rows_it_leaves_out(caplog):
    with caplog.at_level(logging.INFO, "langrdp"):
        read_episodes(DEFAULT, where={"episode": 0}, memory=1000)
    assert f"leaves out {len(DEFAULT) - 3} of {len(DEFAULT)} rows" in caplog.text


@pytest.mark.parametrize("by", [["action"], ["episode"], ["observation", "step"]])
def test_hive_partitions(tmp_path, by):
    DEFAULT.write_parquet(tmp_path / "step=9" / "log", partition_by=by, mkdir=True)
    for source in tmp_path / "step=9" / "log", f"{tmp_path}/step=9/log/**/*.parquet":
        assert contents(read_episodes(source)) == expected()
    DEFAULT.to_pandas().fillna({"action": ""}).to_parquet(tmp_path / "pandas", partition_cols=by)
    assert contents(read_episodes(tmp_path / "pandas")) == expected()


def packed(kind, member):
    content = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(member, "a,b")
    else:
        with tarfile.open(fileobj=content, mode="w") as archive:
            archive.addfile(tarfile.TarInfo(member))
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("log.csv", packed("zip", "[Content_Types].xml"), "a workbook"),
        ("log.zip", packed("zip", "log.csv"), "a zip archive"),
        ("log.npz", packed("zip", "actions.npy"), "a file of numpy arrays"),
        ("log.tar.gz", gzip.compress(packed("tar", "log.csv")), "a tar archive"),
        ("log.csv.bz2", bz2.compress(b"a,b"), "a bzip2 archive"),
        ("log.csv.xz", lzma.compress(b"a,b"), "an xz archive"),
        ("log.csv", gzip.compress(b"a,b"), "gzipped"),
        ("log.pkl", pickle.dumps({}), "a Python pickle"),
        ("log.png", b"\x89PNG\r\n\x1a\n", "a picture"),
        ("log.svg", b'<?xml version="1.0"?>\n<svg/>', "a picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LangRDPError, match=f"{name} is {kind}"):
        read_episodes(tmp_path / name)


def test_a_model_is_no_log(tmp_path):
    langrdp.adact_h(read_episodes([[None, ("a", "o", 0)]] * 50)).save(tmp_path / "model.json")
    with pytest.raises(LangRDPError, match="is a model"):
        read_episodes(tmp_path / "model.json")


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="cannot fork")
def test_a_forked_process_says_why_it_cannot_read(monkeypatch):
    monkeypatch.setattr("langrdp.logs.forks.ANSWER_SECONDS", 0.2)
    read_episodes(TRACES)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        reading = pool.apply_async(read_episodes, [TRACES])
        with pytest.raises(LangRDPError, match=r"forked.*spawn"):
            reading.get(30)
