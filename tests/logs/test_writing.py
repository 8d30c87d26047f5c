import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from langrdp import Episodes, LangRDPError, read_episodes, write_episodes
from langrdp.core.labels import text
from tests.logs.samples import TRACES, contents, default_rows, write


def one_step_each(labels):
    cells = np.array(labels, object)[:, None]
    return Episodes.from_arrays(cells, np.hstack([cells, cells]), np.zeros(cells.shape))


def test_a_workbook_is_not_written(tmp_path):
    with pytest.raises(LangRDPError, match=r"End its name in \.csv"):
        write_episodes(one_step_each(["a"]), tmp_path / "log.xlsx")
    assert not list(tmp_path.iterdir())


def test_the_default_layout(tmp_path):
    write_episodes(read_episodes([["cue", ("east", "wall", 0)], [("west", 3, 1)]]), tmp_path / "a")
    assert (tmp_path / "a").read_text() == (
        "episode,step,action,observation,reward\n0,0,,cue,\n0,1,east,wall,0\n1,0,,,\n1,1,west,3,1\n"
    )


@pytest.mark.parametrize(
    "suffix", ["csv", "TSV", "pq", "arrow", "ndjson", "csv.gz", "jsonl.gz", "txt"]
)
def test_ragged_and_truncated_episodes_with_real_rewards(tmp_path, suffix):
    rng = np.random.default_rng(0)
    episodes = Episodes.from_arrays(
        rng.choice(["a", "=b"], (60, 4)),
        rng.choice(["x", "y"], (60, 5)),
        rng.normal(size=(60, 4)),
        lengths=rng.integers(0, 5, 60),
        ended=rng.random(60) < 0.7,
        horizon=4,
    )
    write_episodes(episodes, tmp_path / f"log.{suffix}")
    assert contents(read_episodes(tmp_path / f"log.{suffix}")) == contents(episodes)


def test_text_keys_keep_their_folds(tmp_path):
    rows = [[f"user {key}", *rest] for key, *rest in default_rows()]
    episodes = read_episodes(write(tmp_path / "log.csv", rows))
    write_episodes(episodes, tmp_path / "copy.csv")
    assert contents(read_episodes(tmp_path / "copy.csv")) == contents(episodes)


def test_no_cell_is_a_formula(tmp_path):
    labels = ["=1+1", "+x", "-x", "@SUM(A1)", "\t=2", "'=3"]
    write_episodes(one_step_each(labels), tmp_path / "log.csv")
    with (tmp_path / "log.csv").open() as file:
        assert not any(
            cell.strip().startswith(tuple("=+-@")) for r in csv.reader(file) for cell in r
        )
    assert [trace[0] for trace in read_episodes(tmp_path / "log.csv")] == labels


@given(st.lists(st.text("='-\",; \n\r\t1.0a#é", min_size=1) | st.just("#N/A"), min_size=1))
def test_any_label_reads_back(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    episodes = one_step_each(list(map(text, labels)))  # 1.0 is 1
    write_episodes(episodes, path)
    assert list(read_episodes(path, case="keep")) == list(episodes)


def test_a_failed_write_is_reported(tmp_path):
    with pytest.raises(LangRDPError, match="Cannot write"):
        write_episodes(read_episodes(TRACES), tmp_path / "absent" / "log.csv")


@pytest.mark.filterwarnings("error")
def test_episodes_with_and_without_a_first_observation_read_back_in_silence(tmp_path):
    (tmp_path / "given.csv").write_text(
        "episode,step,action,observation,reward\n0,0,,o,\n0,1,a,p,1\n1,0,,,\n1,1,a,p,1\n"
    )
    write_episodes(read_episodes(tmp_path / "given.csv"), tmp_path / "log.csv")
    assert [trace[0] for trace in read_episodes(tmp_path / "log.csv")] == ["o", None]
