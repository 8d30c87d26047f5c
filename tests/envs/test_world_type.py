"""Worlds that users define: sampling, exact returns, endings and mistakes."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import langrdp
from langrdp import envs
from langrdp.envs import END, World
from tests.envs.small_worlds import GAMBLE


class LastObservation:
    """An agent that chooses by the index of its last observation."""

    def __init__(self, observations, choose):
        self.observations, self.choose = observations, choose

    def reset(self, observation):
        self.index = self.observations.index(observation)

    observe = reset

    def act(self):
        return self.choose(self.index)

    def state_key(self):
        return self.index


def mean_return(episodes):
    return np.mean([sum(step.reward for step in trace[1:]) for trace in episodes])


def test_the_optimum_of_a_world_that_ends():
    assert GAMBLE.optimal_return() == pytest.approx(max(0.75**k * (k + 1) for k in range(10)))


def test_a_world_that_always_ends_early_needs_no_more_time():
    world = replace(GAMBLE, step=lambda _, action: [(1, END, "x", len(action))], horizon=10**6)
    assert (world.optimal_return(), world.evaluate(), world.sample(3).n_steps) == (4, 3.5, 3)


def test_episodes_end_by_themselves_or_at_the_horizon():
    episodes = GAMBLE.sample(2000, behaviour=lambda _: ["bet"])
    lengths = np.diff(episodes.offsets)
    assert episodes.horizon == lengths.max() == 10
    assert lengths.mean() == pytest.approx((1 - 0.75**10) / 0.25, rel=0.05)
    assert (episodes.ended == (lengths < 10)).all()
    assert all(trace[0] is None for trace in episodes)


def test_a_behaviour_may_weigh_its_actions():
    def rule(state):
        return {"bet": 0.9, "stop": 0.1} if state == 1 else ["stop"]

    exact = 0.1 * 1 + 0.9 * 0.75 * 2
    assert GAMBLE.evaluate(rule) == pytest.approx(exact)
    assert mean_return(GAMBLE.sample(5000, behaviour=rule)) == pytest.approx(exact, rel=0.04)


def test_a_policy_can_be_evaluated_and_can_behave():
    tiger, sounds = envs.make("tiger", horizon=2), ["reset", "hear_left", "hear_right"]
    policy = LastObservation(sounds, lambda state: ["listen", "right", "left"][state])
    exact = -1 + 0.85 * 10 - 0.15 * 100
    assert tiger.evaluate(policy) == pytest.approx(exact)
    assert mean_return(tiger.sample(10_000, behaviour=policy)) == pytest.approx(exact, abs=1.5)


def test_a_policy_may_leave_the_behaviours_path():
    sights = ["cue_north", "cue_south", "end"]
    assert envs.make("tmaze").evaluate(LastObservation(sights, lambda *_: "north")) == -1


@pytest.mark.parametrize("seed", range(3))
def test_the_optimum_is_the_best_of_all_policies(seed):
    world = envs.make("random_rdp", states=4, actions=2, observations=2, horizon=2, seed=seed)
    returns = [
        world.evaluate(LastObservation(["start", "o0", "o1"], lambda q, table=table: table[q]))
        for table in product(world.actions, repeat=3)
    ]
    assert world.optimal_return() == pytest.approx(max(returns))


def test_actions_match_by_text():
    world = World(actions=[0, 1], start=[(1, 0, 0)], step=lambda _, a: [(1, 0, 0, a)], horizon=3)
    assert world.evaluate(LastObservation([0], lambda *_: "1")) == 3
    assert world.sample(1, behaviour=lambda _: [1])[0] == [0, (1, 0, 1), (1, 0, 1), (1, 0, 1)]


def test_a_model_is_no_policy():
    with pytest.raises(langrdp.LangRDPError, match=r"is no policy"):
        GAMBLE.evaluate(langrdp.adact_h(GAMBLE.sample(10)))


def test_a_seed_fixes_the_log():
    assert list(GAMBLE.sample(50, seed=4)) == list(GAMBLE.sample(50, seed=4))
    assert list(GAMBLE.sample(50, seed=4)) != list(GAMBLE.sample(50, seed=5))


def test_an_optimum_out_of_reach_is_refused_with_a_horizon_that_works(monkeypatch):
    monkeypatch.setattr(envs.beliefs, "MAX_WORK", 100_000)

    def blur(state, action):  # every history leaves a belief of its own
        return [
            (0.1, 1 - state, "b", 0),
            (0.6 - state / 2, state, "a", 1),
            (0.3 + state / 2, state, "b", 0),
        ]

    world = World(actions=["x"], start=[(1, 0, None)], step=blur, horizon=50)
    with pytest.raises(langrdp.LangRDPError, match="out of reach at horizon 50") as refusal:
        world.optimal_return()
    shorter = replace(world, horizon=int(str(refusal.value).rstrip(".").split()[-1]))
    assert shorter.optimal_return() == pytest.approx(shorter.evaluate())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": "ab"}, "list of distinct labels"),
        ({"actions": [1, "1"]}, "list of distinct labels"),
        ({"step": {}}, "must be a function"),
        ({"horizon": 0}, "horizon=0"),
        ({"start": [(0.5, 1, None)]}, "start sum to 0.5"),
        ({"start": [(1, END, None)]}, "start holds END"),
        ({"step": lambda *_: None}, r"step\(1, 'bet'\) gives None"),
        ({"step": lambda *_: (1, 0, "x", 0)}, r"list of \(probability, state, observation, reward"),
        ({"step": lambda *_: []}, "sum to 0"),
        ({"step": lambda *_: [(2, 0, "x", 0), (-1, 0, "x", 0)]}, "probability -1"),
        ({"step": lambda *_: [(1, [], "x", 0)]}, "must hash"),
        ({"step": lambda *_: [(1, 0, "x", float("nan"))]}, "reward nan"),
        ({"step": lambda *_: [(1, 0, "x", "high")]}, "reward 'high'"),
        ({"behaviour": lambda _: "bets"}, "list of actions"),
        ({"behaviour": lambda _: ["bets"]}, "Did you mean 'bet'"),
        ({"behaviour": lambda _: {"bet": 0.5}}, r"behaviour\(1\) sum to 0.5"),
        ({"behaviour": ["bet"]}, "must be a function of a state"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(langrdp.LangRDPError, match=message):
        replace(GAMBLE, **change).sample(1)


@pytest.mark.parametrize(
    ("n", "seed", "message"), [(0, 0, "n=0"), (1, -1, "seed=-1"), (10**12, 0, "past the limit")]
)
def test_bad_sample_sizes(n, seed, message):
    with pytest.raises(langrdp.LangRDPError, match=message):
        GAMBLE.sample(n, seed=seed)


def test_a_world_with_too_many_states_is_refused(monkeypatch):
    monkeypatch.setattr(envs.tabulation, "MAX_STATES", 1000)
    world = replace(GAMBLE, step=lambda s, _: [(0.5, 2 * s + bit, bit, 0) for bit in (0, 1)])
    with pytest.raises(langrdp.LangRDPError, match="1,000 states"):
        replace(world, horizon=60).sample(1)
