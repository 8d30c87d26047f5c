"""Endings that depend on the time, the action or the reward, and last observations not logged."""

import numpy as np
import pytest

import langrdp
from langrdp.envs import END, World
from tests.core.logs import quiet_plan, saved

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")


def learned(traces, **options):
    return langrdp.learn(langrdp.read_episodes(traces, **options))


@pytest.mark.parametrize("learner", [langrdp.learn, langrdp.adact_h])
def test_an_episode_may_end_before_its_first_step(learner):
    visits = [["ad"]] * 300 + [["ad", ("go", "item", 1)]] * 100
    visits += [["search", ("go", "item", 1), ("go", "pay", 0)]] * 100
    policy = langrdp.plan(learner(langrdp.read_episodes(visits)))
    verdict = langrdp.verify(policy.rdp, 'eventually([A "item"/R])', policy=policy)
    assert (policy.value, verdict.probability) == pytest.approx((0.4, 0.4))
    assert verdict.bounds[0] < 0.4 < verdict.bounds[1]


@pytest.mark.parametrize("lengths", [range(500, 800, 10), [5, 50] * 40, [1, 2, 2, 30] * 50])
def test_lengths_need_not_be_geometric(lengths):
    rdp = learned([[None] + [("a", "o", 1)] * n for n in lengths])
    assert quiet_plan(rdp).value == pytest.approx(np.mean(lengths), rel=0.03)
    assert not rdp.evidence.log_loss.history_matters


def test_an_ending_goes_with_the_reward_that_causes_it():
    odds = {"good": 0.5, "bad": 0.05}
    world = World(
        actions=list(odds),
        start=[(1, 0, "x")],
        step=lambda s, a: [(odds[a], END, "x", 1), (1 - odds[a], 0, "x", 0)],
        horizon=30,
    )
    policy = langrdp.plan(langrdp.learn(world.sample(30, seed=0)))
    assert 0.99 < policy.value <= policy.value_interval[1] <= 1 + 1e-9


def risky(fast_risk, n=2_000):
    def step(state, action):
        risk, pay = (fast_risk, 2) if action == "fast" else (0.05, 1)
        return [(risk, END, "x", pay), (1 - risk, 0, "x", pay)]

    world = World(actions=["fast", "slow"], start=[(1, 0, "x")], step=step, horizon=20)
    return world, langrdp.learn(world.sample(n, seed=0))


def test_an_ending_that_depends_on_the_action_needs_no_memory():
    world, rdp = risky(0.4)
    policy = langrdp.plan(rdp)
    assert (rdp.n_states, rdp.evidence.log_loss.history_matters) == (2, False)
    assert world.evaluate(policy) == pytest.approx(world.optimal_return(), rel=0.01)
    assert policy.value == pytest.approx(world.optimal_return(), rel=0.08)


def test_a_comparison_sees_which_action_ends_episodes():
    found = langrdp.compare(risky(0.4)[1], risky(0.1)[1])
    assert (found.history[-1].action, found.gap) == ("fast", pytest.approx(0.3, abs=0.03))


def walk(horizon, n=400):
    """Rows with the observation before each action. The left end of three cells pays."""
    rng, rows = np.random.default_rng(0), []
    for episode in range(n):
        cell = 1
        for step in range(horizon(rng)):
            move = int(rng.choice([-1, 1]))
            rows.append((episode, step, move, cell, int(cell == 0)))
            cell = min(max(cell + move, 0), 2)
    keys = "episode", "step", "action", "observation", "reward"
    return [dict(zip(keys, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    ("horizon", "best"), [(lambda rng: 12, 11), (lambda rng: rng.integers(10, 15), 11)]
)
def test_a_missing_last_observation_is_censored(horizon, best):
    rdp = learned(walk(horizon), observed="before")
    assert (rdp.shape, rdp.evidence.log_loss.history_matters) == ("cyclic", False)
    assert rdp.predict(rdp.start(1), -1) == {(0, 0.0): pytest.approx(1)}
    assert rdp.evidence.log_loss.model < 0.01
    assert quiet_plan(rdp).value == pytest.approx(best, rel=0.02)


def test_endings_are_saved(tmp_path):
    for rdp in risky(0.4)[1], learned(walk(lambda rng: 5), observed="before"):
        saved(rdp, tmp_path)
        loaded = langrdp.load(tmp_path / "model.json")
        assert quiet_plan(loaded).value_interval == quiet_plan(rdp).value_interval
