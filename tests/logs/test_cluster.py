"""Against a real scheduler and worker processes, on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from itertools import count

import numpy as np
import polars as pl
import pytest

from benchmarks.scale import Metered
from benchmarks.tasks import FETCH, Office
from langrdp import Episodes, LangRDPError, learn, read_episodes
from langrdp.counting.cluster import on_cluster
from langrdp.counting.connecting import connect
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.learning.hidden.learner import Hidden
from langrdp.learning.options import Options
from langrdp.learning.part import Part
from langrdp.learning.selection.choice import best_model
from langrdp.learning.selection.contest import beside_baselines
from tests.learning.weather import STOP, weather
from tests.logs.learners import LEARNERS, maze_log, model_file
from tests.logs.samples import contents, expected, in_files, transitions

pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_NUM_THREADS", "2")  # two workers, on any machine
        with connect("local") as client:
            yield client


@pytest.fixture(scope="module")
def maze():
    return maze_log()


@pytest.fixture(scope="module")
def folder(maze, tmp_path_factory):
    return in_files(maze, tmp_path_factory.mktemp("log"), count=11)


def count_asks(shard):
    (asks,) = shard.cached("asks", lambda: (np.zeros(1, int),))
    asks += 1
    return [(os.getpid(), int(asks[0]))]


def kill_a_worker(client):
    psutil.Process(min(client.run(os.getpid).values())).kill()


def test_shards_stay_on_the_workers_and_keep_their_work(client, maze, folder):
    log = read_episodes(folder, client=client)
    assert contents(log) == contents(maze)
    assert list(log) == list(maze)
    with open_shards(log) as shards:
        replies = [shards.ask(count_asks) for _ in range(5)][-1]
    assert set(replies) == {(pid, 5) for pid in client.run(os.getpid).values()}


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_model_is_identical(client, maze, folder, learner):
    model = partial(model_file, LEARNERS[learner])
    assert model(read_episodes(folder, client=client)) == model(maze)


def test_a_model_over_columns_is_identical(client):
    log = Office(FETCH, horizon=40).log(60)
    assert model_file(partial(learn, client=client), log) == model_file(learn, log)


def test_a_hidden_state_is_identical_here_out_of_core_and_there(client, tmp_path):
    def hidden(log):
        with open_shards(log) as shards:
            options = Options(effort=0.1)
            return best_model(
                Part(log, shards, EVERYTHING), partial(beside_baselines, Hidden(options)), options
            )

    model = partial(model_file, hidden)
    folder = in_files(read_episodes(weather(400, 0, STOP)), tmp_path)
    spilled, expected = read_episodes(folder, memory="100kB"), model(read_episodes(folder))
    assert "The choice was beliefs" in expected and not isinstance(spilled, Episodes)
    assert model(spilled) == model(read_episodes(folder, client=client)) == expected


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learner_makes_few_round_trips(maze, learner):
    metered = Metered(maze)
    model_file(LEARNERS[learner], metered)
    assert 0 < len(metered.sizes) < 500


def test_a_log_that_is_already_read(client, maze, folder):
    for log in maze, read_episodes(folder, memory="200kB"):
        assert contents(on_cluster(log, client)) == contents(maze)


def test_a_dask_dataframe(client):
    dataframe = pytest.importorskip("dask.dataframe")
    frame = dataframe.from_pandas(pl.DataFrame(transitions()).to_pandas(), npartitions=10)
    for source in frame, client.persist(frame):
        assert contents(read_episodes(source, client=client)) == expected()


def test_a_corrupt_shard(client, maze, tmp_path):
    shard = in_files(maze, tmp_path) / "part-10.parquet"
    content = shard.read_bytes()
    shard.write_bytes(content[:4] + bytes(400) + content[404:])  # its footer is whole
    with pytest.raises(LangRDPError, match=r"part-10.parquet cannot be read"):
        read_episodes(tmp_path, client=client)


def test_a_local_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_with_no_cluster_dask_is_not_even_loaded(folder):
    check = "assert not {'dask', 'distributed'} & set(sys.modules)"
    code = f"import langrdp, sys; langrdp.read_episodes(sys.argv[1], memory='200kB'); {check}"
    subprocess.run([sys.executable, "-c", code, folder], check=True)


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr("langrdp.counting.connecting.CONNECT_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(LangRDPError, match=f"Cannot reach.*{address}"), connect(address):
            pass


def test_a_cluster_with_no_worker(folder, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr("langrdp.counting.cluster.WORKER_SECONDS", 0)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        connect(cluster.scheduler_address) as idle,
        pytest.raises(LangRDPError, match="no worker"),
    ):
        read_episodes(folder, client=idle)


def test_an_adaptive_cluster_starts_its_first_worker(folder, maze):
    from distributed import Client, LocalCluster

    quiet = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=0, **quiet) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=50)
        with Client(cluster, set_as_default=False) as client:
            assert contents(read_episodes(folder, client=client)) == contents(maze)


@pytest.mark.parametrize(("learner", "from_files"), [("language", False), ("learn", True)])
def test_a_worker_killed_midway(client, maze, folder, learner, from_files):
    client.wait_for_workers(2)
    log = read_episodes(folder, client=client) if from_files else on_cluster(maze, client)
    pids, turns, opened = set(client.run(os.getpid).values()), count(), log.shards

    class Sabotaged:
        def __init__(self, shards):
            self.shards = shards

        def ask(self, query, **options):
            if next(turns) == 4:
                kill_a_worker(client)
            return self.shards.ask(query, **options)

    @contextmanager
    def sabotaged():
        with opened() as shards:
            yield Sabotaged(shards)

    log.shards = sabotaged
    assert model_file(LEARNERS[learner], log) == model_file(LEARNERS[learner], maze)
    assert not all(map(psutil.pid_exists, pids))


def test_the_command_line(client, cli, folder, tmp_path):
    client.wait_for_workers(2)
    command = "learn", folder / "part-*.parquet", "--method", "language", "-o"
    assert cli(*command, tmp_path / "here.json").status == 0
    assert cli(*command, tmp_path / "there.json", "--cluster", client.scheduler.address).status == 0
    assert (tmp_path / "here.json").read_bytes() == (tmp_path / "there.json").read_bytes()
