import gc
import tempfile

import numpy as np
import polars as pl
import pytest

from langrdp import Episodes, LangRDPError, LangRDPWarning, read_episodes
from tests.logs.learners import LEARNERS, maze_log, model_file
from tests.logs.samples import (
    HEADER,
    TRACES,
    contents,
    default_rows,
    expected,
    in_files,
    transitions,
    write,
)

SMALL = "200kB"


@pytest.fixture(scope="module")
def maze():
    return maze_log()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "ndjson"])
def test_a_folder_is_read_in_shards_only_if_it_is_large(tmp_path, maze, suffix):
    in_files(maze, tmp_path, suffix=suffix)
    small, large = read_episodes(tmp_path), read_episodes(f"{tmp_path}/p*.{suffix}", memory=SMALL)
    assert isinstance(small, Episodes)
    assert not isinstance(large, Episodes)
    assert contents(small) == contents(large) == contents(maze)


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_model_is_identical(tmp_path, maze, learner):
    log = read_episodes(in_files(maze, tmp_path), memory=SMALL)
    assert model_file(LEARNERS[learner], log) == model_file(LEARNERS[learner], maze)


def test_labels_and_bins_come_from_the_whole_log(tmp_path):
    rng, rising = np.random.default_rng(0), np.arange(900).reshape(300, 3)
    episodes = Episodes.from_arrays(
        (rising // 300).astype(str),
        rng.choice(["x", "y"], (300, 4)),
        np.where(rising < 400, rising % 2, rng.normal(size=(300, 3))),
    )
    log = read_episodes(in_files(episodes, tmp_path), memory=20_000)
    assert contents(log) == contents(episodes)


def test_files_may_differ_in_format_and_in_their_columns_order(tmp_path):
    frame = pl.DataFrame(default_rows(), schema=HEADER, orient="row")
    frame[:20].write_parquet(tmp_path / "a.parquet")
    frame[20:, ::-1].rename(str.upper).write_csv(tmp_path / "b.csv", separator=";")
    write(tmp_path / "c.csv", [])
    assert contents(read_episodes(tmp_path)) == expected()
    frame[20:].drop("reward").write_csv(tmp_path / "b.csv")
    with pytest.raises(LangRDPError, match=r"a.parquet has the column 'reward', and .*b.csv"):
        read_episodes(tmp_path)


def test_too_many_spread_episodes_are_refused_by_name(tmp_path):
    rows = default_rows()
    files = [write(tmp_path / f"{name}.csv", rows[i::2]) for i, name in enumerate(["even", "odd"])]
    assert contents(read_episodes(files)) == expected()
    with pytest.raises(LangRDPError, match=r"episode \d+ are spread.*even.csv.*odd.csv.*--memory"):
        read_episodes(files, memory=2000)


@pytest.mark.parametrize("memory", ["1GiB", 8700])
@pytest.mark.parametrize("step", [..., None])
def test_files_that_each_number_their_own_episodes(tmp_path, step, memory):
    files = [write(tmp_path / f"run{i}.csv", default_rows()) for i in range(2)]
    with pytest.raises(LangRDPError, match=r"run1.csv.*run0.csv.*'file'"):
        read_episodes(files, step=step, memory=memory)
    log = read_episodes(files, episode=["file", "episode"], step=step, memory=memory)
    assert sorted(trace for _, _, trace in contents(log)[-1]) == sorted(TRACES * 2)


def test_an_unflagged_episode_goes_on_in_the_next_file(tmp_path):
    frame = pl.DataFrame(transitions()).drop("episode")
    frame[:10].write_csv(tmp_path / "part-9.csv")
    frame[10:].write_csv(tmp_path / "part-10.csv")
    with pytest.warns(LangRDPWarning, match=r"part-9.csv has no end flag.*part-10.csv"):
        assert contents(read_episodes(tmp_path, memory=2000)) == expected()


def test_progress_counts_the_shards(tmp_path, maze):
    calls = []
    read_episodes(in_files(maze, tmp_path), memory=SMALL, progress=lambda *call: calls.append(call))
    reading = [(done, total) for stage, done, total in calls if stage == "Reading"]
    assert len(reading) >= 5
    assert reading == [(done + 1, len(reading)) for done in range(len(reading))]


def test_temporary_files_go_with_the_log(tmp_path, tmp_path_factory, maze, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path_factory.mktemp("scratch")))
    log = read_episodes(in_files(maze, tmp_path, count=1), memory="400kB")
    assert list(scratch.iterdir())
    del log
    gc.collect()
    assert not list(scratch.iterdir())


def test_a_dask_dataframe_with_no_client():
    dataframe = pytest.importorskip("dask.dataframe")
    frame = pl.DataFrame(transitions()).to_pandas()
    assert contents(read_episodes(dataframe.from_pandas(frame, npartitions=4))) == expected()


def test_step_numbers_count_toward_the_memory_that_a_log_takes():
    rows = pl.DataFrame({"row": range(20_000)}).select(
        episode=pl.col("row") // 100, step=pl.col("row") % 100, action=0, observation=0, reward=0
    )
    narrow = read_episodes(rows, memory="1MB")
    assert narrow.as_logged.steps.equals(rows.select("step"))
    wide = rows.with_columns(pl.col("step") + 100_000)
    assert not isinstance(read_episodes(wide, memory="1MB", gaps="join"), Episodes)
