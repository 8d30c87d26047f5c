"""The built-in worlds, against published optima and the independent judge."""

import pickle
import runpy
from collections import Counter

import pytest

import langrdp
from langrdp import envs
from tests.envs.small_worlds import trace_distribution

OPTIMA = {
    "corridor": 5,
    "tmaze": 4,
    "cookie": 1,
    "cheese": 1.091,
    "minihall": 2.0689,
    "tiger": 7.0966,
}
GENERATED = ["memoryless", "random_rdp", "random_maze", "delayed_cue", "key_door"]


@pytest.mark.parametrize(("name", "optimum"), OPTIMA.items())
def test_optimal_returns(name, optimum):
    assert envs.make(name).optimal_return() == pytest.approx(optimum, abs=5e-5)


@pytest.mark.parametrize("length", [1, 2, 20, 100])
def test_a_tmaze_of_any_length_pays_four(length):
    world = envs.make("tmaze", length=length)
    assert (world.horizon, world.optimal_return(), world.evaluate()) == (length, 4, 1.5)


@pytest.mark.parametrize("name", OPTIMA)
def test_dynamics_and_labels_are_the_judges(name, shared):
    theirs = runpy.run_path(shared / "judge" / "worlds.py")[name]()
    ours = envs.make(name)
    assert (list(ours.actions), ours.horizon) == (theirs.actions, theirs.horizon)
    for rules in [(ours.rule, theirs.behaviour), [lambda _: ours.actions] * 2]:
        expected = trace_distribution(theirs.start, theirs.step, rules[1], 5)
        assert trace_distribution(ours.start, ours.step, rules[0], 5) == pytest.approx(expected)


@pytest.mark.parametrize("name", envs.NAMES)
def test_samples_follow_the_dynamics(name):
    world, n = envs.make(name, horizon=2), 20_000
    exact = trace_distribution(world.start, world.step, world.rule, 2)
    counts = Counter(tuple(trace) for trace in world.sample(n, seed=1))
    assert counts.keys() <= exact.keys()
    for trace, p in exact.items():
        assert counts[trace] == pytest.approx(n * p, abs=5 * (n * p) ** 0.5 + 3)


@pytest.mark.parametrize("name", GENERATED)
def test_a_seed_picks_one_world_of_a_kind(name):
    def log(seed):
        return list(envs.make(name, seed=seed).sample(200))

    assert log(1) == log(1)
    assert log(1) != log(2)


@pytest.mark.parametrize("name", GENERATED)
@pytest.mark.parametrize("seed", range(3))
def test_generated_worlds_reward_skill(name, seed):
    world = envs.make(name, seed=seed)
    assert world.optimal_return() > world.evaluate()


def test_every_state_of_a_random_rdp_can_be_reached():
    for seed in range(10):
        assert len(envs.make("random_rdp", seed=seed, horizon=20).tables.states) == 20


def test_a_memoryless_world_is_solved_by_one_action():
    world = envs.make("memoryless", seed=3)
    best = max(world.evaluate(lambda _, action=action: [action]) for action in world.actions)
    assert best == pytest.approx(world.optimal_return())


def test_a_maze_may_be_one_string():
    # From the two cells, one step east reaches the goal half the time.
    assert envs.maze("..G\n###", horizon=1).optimal_return() == 0.5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: envs.make("chese"), "Did you mean 'cheese'"),
        (lambda: envs.make("cheese", length=3), "no option 'length'. It takes horizon"),
        (lambda: envs.make("tmaze", length=0), "length=0"),
        (lambda: envs.make("tmaze", length=10**9), "at most 1,000,000"),
        (lambda: envs.make("tiger", horizon=2.5), "horizon=2.5"),
        (lambda: envs.make("random_rdp", states=10**9), "200,000 states"),
        (lambda: envs.make("key_door", rooms=2), "rooms=2"),
        (lambda: envs.maze(["..", ".x"]), "Row 2, column 2"),
        (lambda: envs.maze(["..."]), "needs some floor"),
    ],
)
def test_bad_requests(make, message):
    with pytest.raises(langrdp.LangRDPError, match=message):
        make()


@pytest.mark.parametrize("name", envs.NAMES)
def test_a_world_pickles(name):
    world = envs.make(name)
    assert list(pickle.loads(pickle.dumps(world)).sample(5)) == list(world.sample(5))
