"""The program behind `make paper`, and its baseline."""

import sys

import numpy as np
import pytest

import langrdp
from benchmarks import measure, paper, peer
from benchmarks.reproduction import experiments
from langrdp import envs


@pytest.mark.parametrize("name", ["corridor", "tmaze"])
def test_the_baseline_is_optimal_where_the_memory_is_short(name):
    world = envs.make(name)
    episodes = world.sample(3000)
    mdp, _ = peer.timed_learning(episodes)
    assert world.evaluate(langrdp.plan(peer.as_model(mdp, episodes))) == pytest.approx(
        world.optimal_return()
    )


def test_the_peak_includes_memory_that_was_freed():
    assert measure.peak_bytes(lambda: np.ones(10**6).sum()) == pytest.approx(8e6, rel=0.02)


def test_distinct_prefixes():
    episodes = envs.make("memoryless", horizon=4).sample(200)
    listed = {tuple(trace[:end]) for trace in episodes for end in range(2, 6)}
    assert experiments.distinct_prefixes(episodes) == len(listed)


def test_the_page_and_its_pictures_are_written(tmp_path, monkeypatch):
    tiny = experiments.Scale(
        table_episodes=50,
        seeds=1,
        sizes=(30, 300),
        slow_limit=30,
        lengths=(2, 4),
        tmaze_episodes=50,
        prefix_episodes=(50,),
    )
    monkeypatch.setattr(experiments, "QUICK", tiny)
    monkeypatch.setattr(sys, "argv", ["paper", "--quick", str(tmp_path)])
    paper.main()
    page = (tmp_path / "paper.md").read_text(encoding="utf-8")
    assert "At length 4, μ₀ is 0.125 under the prefix distance and 0.5 under X(3, 1)" in page
    assert [f"({path.name})" in page for path in tmp_path.glob("*.png")] == [True, True]
