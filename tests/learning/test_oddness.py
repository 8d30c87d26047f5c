"""P-values of episodes."""

import numpy as np
import pytest

import langrdp


def sessions(n, seed, reads=6):
    rng = np.random.default_rng(seed)
    middles = (
        rng.choice(["read", "write", "seek"], 2 + rng.integers(reads), p=[0.8, 0.17, 0.03])
        for _ in range(n)
    )
    return [["open", *middle.tolist(), "close"] for middle in middles]


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    path = tmp_path_factory.mktemp("oddness") / "model.json"
    langrdp.learn(langrdp.read_sequences(sessions(3000, 0, 40)), effort=0.1).save(path)
    return langrdp.load(path)


@pytest.mark.parametrize("reads", [3, 40])
def test_normal_episodes_of_any_length_raise_few_alarms(usual, reads):
    p = langrdp.score(usual, langrdp.read_sequences(sessions(2000, 1, reads))).p_values
    assert np.mean(p <= 0.01) <= 0.02


def test_one_impossible_step_counts_and_so_does_an_early_ending(usual):
    odd = [["open", *["read"] * 20, "open", *["read"] * 9, "close"], ["open", "read", "read"]]
    log = langrdp.read_sequences(odd)
    p = langrdp.score(usual, log).p_values
    assert (p <= 0.01).all()
    steps = langrdp.annotate(usual, log).filter(episode=0)
    assert steps["p_value"].min() == p[0] and steps["p_value"].arg_min() == 21
    (monitor := usual.monitor()).reset()
    for symbol in odd[0]:
        monitor.step(None, symbol)
    monitor.end()
    assert (monitor.oddest_step, monitor.p_value) == (22, p[0])
