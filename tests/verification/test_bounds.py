"""The bounds cover the truth where it is known, and are tight enough to be of use."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import rel_entr

import langrdp
from langrdp.solving.robust import least_mean
from tests.learning.fitting import tabled
from tests.planning.small_systems import learned_as_seen
from tests.verification.oracles import QUIET, model, problems, true_chance_of_reward

pytestmark = pytest.mark.filterwarnings(QUIET)
SAFE = "never([A O/<0])"


@pytest.mark.parametrize(("wins", "losses"), [(1, 1), (3, 90), (90, 3), (40_000, 60_000)])
def test_the_worst_mean_of_a_coin_is_the_chernoff_bound(wins, losses):
    tries = wins + losses
    share, radius = wins / tries, 5 / tries
    edge = brentq(
        lambda p: rel_entr(share, p) + rel_entr(1 - share, 1 - p) - radius, 1e-12, share, xtol=1e-15
    )
    bound = least_mean(np.array([1.0, 0.0]), np.array([wins, losses], float), radius, True)
    assert edge - 0.001 * (share - edge) <= bound <= edge + 1e-12


def test_an_outcome_never_seen_gets_the_rule_of_three():
    bound = least_mean(np.ones(1), np.array([100.0]), -np.log(0.05) / 100, True)
    assert bound == pytest.approx(0.05 ** (1 / 100))


@pytest.mark.parametrize("length", [5, 100])
def test_the_tmaze_policy_is_certified_from_1000_episodes(length):
    rdp = langrdp.adact_h(langrdp.envs.make("tmaze", length=length).sample(1000))
    verdict = langrdp.verify(rdp, SAFE, policy=langrdp.plan(rdp))
    assert verdict.holds is True and verdict.probability == 1
    assert 0.99 < verdict.bounds[0] < 1
    assert langrdp.verify(rdp, SAFE, policy=langrdp.plan(rdp), confidence=0.999).holds is None


def test_every_policy_is_certified_where_every_action_is_logged():
    rdp = langrdp.adact_h(langrdp.envs.make("corridor").sample(1000))
    assert langrdp.verify(rdp, SAFE).holds is True


@pytest.mark.parametrize(
    ("learner", "name"),
    [
        ("learn", "cheese"),
        *(("adact_h", n) for n in ["cheese", "cookie", "random_rdp", "memoryless"]),
    ],
)
def test_bounds_cover_a_worlds_true_probability(learner, name):
    world = langrdp.envs.make(name, horizon=5)
    for seed, n in enumerate([30, 300, 3000]):
        rdp = getattr(langrdp, learner)(world.sample(n, seed))
        policy = langrdp.plan(rdp)
        low, high = langrdp.verify(rdp, "eventually([A O/>0])", policy=policy).bounds
        truth = true_chance_of_reward(world, policy, lambda reward: reward > 0)
        assert low <= round(truth, 12) <= high


def resampled(truth, rng, tries):
    """The true automaton, with the counts of a log that took each action `tries` times."""
    times, action = np.zeros_like(truth.mdp.count), truth.mdp.action
    for state, code in set(zip(truth.mdp.source, action, strict=True)):
        outcomes = (truth.mdp.source == state) & (action == code)
        times[outcomes] = rng.multinomial(tries, truth.mdp.probability[outcomes])
    mdp = truth.mdp
    columns = (
        column[times > 0] for column in (mdp.source, mdp.event, mdp.target, times, mdp.reward)
    )
    arrivals = np.bincount(truth.mdp.target, times * (action >= 0), truth.n_states).astype(int)
    ended = rng.binomial(arrivals, truth.mdp.end_probability)
    return tabled(truth.alphabet, truth.horizon, zip(*columns, strict=True), ended, mdp.layers)


@given(problems(max_horizon=20), st.sampled_from([3, 30, 3000]))
def test_bounds_cover_the_truth_wherever_the_states_are_right(problem, tries):
    truth, text = problem
    exact = langrdp.verify(truth, text)
    found = langrdp.verify(resampled(truth, np.random.default_rng(tries), tries), text)
    assert found.min_bounds[0] - 1e-12 <= exact.min_probability <= found.min_bounds[1] + 1e-12
    assert found.max_bounds[0] - 1e-12 <= exact.max_probability <= found.max_bounds[1] + 1e-12


def risky_corridor(rng, length, actions, tries, risk):
    """Every action of every step has the same small risk, whether or not its log shows it."""
    losses = rng.binomial(tries, risk, (length, actions))
    moves = [
        (t + 1, f"a{a}", "x", reward, t + 2, int(n))
        for (t, a), lost in np.ndenumerate(losses)
        for reward, n in [(-1, lost), (0, tries - lost)]
    ]
    return model(moves, length, starts=[("x", 1, tries * actions)], layers=range(-1, length + 1))


@pytest.mark.parametrize(
    ("length", "actions", "tries", "risk"),
    [
        (1, 1, 100, 0.03),
        (1, 300, 10, 0.5),  # some action looks perfect by luck
        (50, 1, 500, 0.0002),  # often no loss at all is logged
        (50, 12, 500, 0.002),  # each step has an action that looks safe, and the planner finds it
        (50, 1, 1, 0.01),
    ],
)
def test_bounds_cover_the_truth_when_the_planner_picks_lucky_actions(length, actions, tries, risk):
    rng, truth, misses = np.random.default_rng(0), (1 - risk) ** length, 0
    for _ in range(40):
        rdp = risky_corridor(rng, length, actions, tries, risk)
        planned = langrdp.verify(rdp, SAFE, policy=langrdp.plan(rdp))
        free = langrdp.verify(rdp, SAFE)
        intervals = planned.bounds, free.min_bounds, free.max_bounds
        misses += not all(low <= truth <= high for low, high in intervals)
    assert misses <= 2


def test_a_loop_is_at_risk_on_every_round():
    loop = model([(1, "go", "x", 0, 1, 10_000)], horizon=1, starts=[("x", 1, 10**6)])
    for horizon in 1, 100, 1000:
        plausible = 0.05 ** (horizon / 10_000)  # a risk that one such log in 20 would miss
        assert plausible**3 < langrdp.verify(loop, SAFE, horizon=horizon).bounds[0] < plausible


def test_bounds_narrow_as_the_log_grows():
    rng = np.random.default_rng(0)
    models = [risky_corridor(rng, 3, 2, tries, 0.01) for tries in (1000, 100_000)]
    wide, narrow = (np.ptp(langrdp.verify(rdp, SAFE).bounds) for rdp in models)
    assert narrow < 0.01 and 7 < wide / narrow < 14


def frozen_lake_log(seed, slippery, n=30, horizon=100):
    env = gymnasium.make("FrozenLake-v1", is_slippery=slippery)
    rng = np.random.default_rng(seed)
    actions, rewards = rng.integers(4, size=(n, horizon)), np.zeros((n, horizon))
    observations, lengths = np.zeros((n, horizon + 1), int), np.zeros(n, int)
    for i in range(n):
        env.reset(seed=seed * n + i)
        for t in range(horizon):
            observations[i, t + 1], rewards[i, t], ended, *_ = env.step(int(actions[i, t]))
            lengths[i] += 1
            if ended:
                break
    return langrdp.Episodes.from_arrays(actions, observations, rewards, lengths=lengths)


@pytest.mark.parametrize("slippery", [True, False])
def test_30_frozen_lake_episodes_never_certify_that_no_hole_is_reached(slippery):
    clean = 0
    for seed in range(10):
        log = frozen_lake_log(seed, slippery)
        holes = ", ".join(f'"{o}"' for o in (5, 7, 11, 12) if o in log.alphabet.observations)
        searched = learned_as_seen if seed else langrdp.learn  # the lake has no memory to find
        for rdp in searched(log), langrdp.adact_h(log):
            verdict = langrdp.verify(rdp, f"never([A {{{holes}}}/R])", policy=langrdp.plan(rdp))
            assert verdict.holds is not True
            clean += verdict.counterexample is None
    assert clean  # a checker that trusted the model would have certified these
