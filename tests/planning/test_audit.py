"""On the log of a competent policy, a plan gains what the log supports and claims no more."""

import json
import pickle
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl
import pytest

import langrdp
from benchmarks.slow_effects import Process
from langrdp.core.errors import ArgumentError
from langrdp.model.agent import Agent
from langrdp.planning.horizon import Horizon
from langrdp.planning.planner import greedy_plan
from tests.verification.oracles import QUIET

pytestmark = pytest.mark.filterwarnings(QUIET)
FATIGUE, WEAR, GOODWILL = 6, 19, 20  # seeds


@cache
def learned(seed):
    process = Process.drawn(seed)
    return process, langrdp.learn(process.log(seed))


def within(value, interval, slack=0.0):
    return interval[0] - slack <= value <= interval[1] + slack


def figures(claim):
    return claim.value, claim.value_interval, claim.gain_interval, claim.warning


@pytest.mark.parametrize("seed", [FATIGUE, WEAR, GOODWILL])
def test_the_plan_beats_a_log_that_the_greedy_plan_falls_far_below(seed):
    process, rdp = learned(seed)
    policy, logged = langrdp.plan(rdp), process.logged_return
    earned, error = process.earned(policy.agent(), 100)
    assert earned > logged + (process.optimum - logged) / 3
    assert within(earned, policy.value_interval, 2 * error)
    assert within(earned - logged, policy.gain_interval, 2 * error)

    greedy = greedy_plan(rdp, Horizon(rdp.horizon, 1.0))
    lost, claim = process.earned(Agent(rdp, greedy), 50)[0], langrdp.evaluate(rdp, greedy)
    assert lost < logged < claim.value
    assert within(lost, claim.value_interval) and "unlike the log's" in claim.warning


def test_a_saved_model_gives_the_same_plan_and_holds_no_episodes(tmp_path):
    process, rdp = learned(WEAR)
    rdp.save(tmp_path / "model.json")
    loaded = langrdp.load(tmp_path / "model.json")
    ours, theirs = langrdp.plan(rdp), langrdp.plan(loaded)
    assert figures(ours) == figures(theirs) == figures(langrdp.evaluate(loaded, theirs))
    assert process.earned(ours.agent(), 20) == process.earned(theirs.agent(), 20)
    assert "log" not in json.loads((tmp_path / "model.json").read_text())

    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "model.json").read_text()
    assert figures(pickle.loads(pickle.dumps(ours))) == figures(ours)


def test_a_saved_model_is_wider_on_other_policies_until_it_is_given_its_log(tmp_path):
    process, rdp = learned(FATIGUE)
    rdp.save(tmp_path / "model.json")
    loaded = langrdp.load(tmp_path / "model.json")
    own, bare = (langrdp.evaluate(model, lambda _: 2) for model in (rdp, loaded))
    assert np.ptp(bare.value_interval) >= np.ptp(own.value_interval)
    assert bare.weighted is None and "log would narrow" in bare.warning
    given = langrdp.evaluate(loaded, lambda _: 2, log=process.log(FATIGUE))
    assert figures(given) == figures(own) and given.weighted == own.weighted
    with pytest.raises(ArgumentError, match="own log"):
        langrdp.plan(loaded, log=process.log(FATIGUE + 1))  # as large, and with the same labels

    shorter = langrdp.plan(loaded, horizon=10)
    earned, error = replace(process, horizon=10).earned(shorter.agent(), 100)
    assert within(earned, shorter.value_interval, 2 * error)


def test_a_plan_that_remembers_more_than_its_model_is_verified_and_reported(tmp_path):
    _, rdp = learned(WEAR)
    policy = langrdp.plan(rdp)
    never_fails = 'never([A (went="badly")/R])'
    sampled = rdp.sample(3_000, policy=policy)
    share = np.mean([all(seen[1] == "well" for _, seen, _ in steps) for _, *steps in sampled])
    verdict = langrdp.verify(rdp, never_fails, policy=policy)
    assert verdict.probability == pytest.approx(share, abs=0.03)
    with pytest.raises(ArgumentError, match=r"policy\.agent"):
        for state, t in np.ndindex(rdp.n_states, rdp.horizon):
            policy.action(state, t)

    langrdp.write_report(rdp, tmp_path / "report.html", policy=policy)
    page = (tmp_path / "report.html").read_text()
    assert (
        page.index("better than the log") < page.index("Yes: it likely") < page.index("remembered?")
    )


def test_a_log_in_files_or_on_a_cluster_or_in_another_order_gives_the_same_plan(tmp_path):
    from distributed import Client

    process = replace(Process.drawn(FATIGUE), episodes=200)
    rows = pl.DataFrame(process.rows(0)).with_columns(step=pl.int_range(pl.len()).over("episode"))
    rows.write_csv(path := tmp_path / "log.csv")
    columns = {"observation": ["context", "went"], "propensity": "propensity"}
    read = partial(langrdp.read_episodes, path, horizon=process.horizon, **columns)
    in_files = read(memory=200_000)
    assert not isinstance(in_files, langrdp.Episodes)
    models = list(map(langrdp.learn, [in_files, read(), read().take(np.arange(200)[::-1])]))
    with Client(processes=False, dashboard_address=None) as client:
        models.append(langrdp.learn(read(client=client)))
    results = [langrdp.evaluate(rdp, langrdp.plan(rdp)) for rdp in models]
    assert len({(*figures(result), result.weighted) for result in results}) == 1


def test_a_constant_added_to_every_reward_moves_only_the_value():
    process = replace(Process.drawn(WEAR), episodes=100)
    models = [langrdp.learn(replace(process, reward=process.reward + c).log(0)) for c in (0, 1_000)]
    for ask in langrdp.plan, lambda rdp: langrdp.evaluate(rdp, lambda _: 1):
        plain, raised = map(ask, models)
        shifted = np.add(plain.value_interval, 1_000 * process.horizon)
        assert raised.value_interval == pytest.approx(shifted, abs=1e-3)
        assert raised.gain_interval == pytest.approx(plain.gain_interval, abs=1e-3)
        assert bool(raised.warning) == bool(plain.warning)


def test_errors_go_by_group():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(12), 200)
    paid = rng.random(len(subject)) < rng.choice([0.2, 0.8], 12)[subject]
    rows = {"episode": np.arange(len(paid)), "action": rng.integers(2, size=len(paid))}
    rows |= {"reward": 1 * paid, "subject": subject}
    alone, grouped = (
        langrdp.plan(
            langrdp.learn(langrdp.read_episodes(rows, observation=None, step=None, group=it))
        )
        for it in (None, "subject")
    )
    assert np.ptp(grouped.value_interval) > 3 * np.ptp(alone.value_interval)
    assert np.ptp(grouped.gain_interval) < np.ptp(grouped.value_interval) / 2


def test_the_gain_past_the_logs_horizon_allows_for_how_often_it_took_each_action():
    held = 0
    for seed in range(10):
        is_good = np.random.default_rng(seed).random((300, 1)) < 0.8
        rdp = langrdp.learn(langrdp.Episodes.from_arrays(1 * is_good, np.zeros((300, 2)), is_good))
        held += within(0.4, langrdp.plan(rdp, horizon=2).gain_interval)
    assert held >= 9


def test_weighting_says_nothing_of_a_policy_that_the_log_never_follows():
    rdp = langrdp.learn(langrdp.read_episodes([["s", *[("go", "s", 1), ("go", "s", -1)] * 2]] * 50))
    weighted = langrdp.evaluate(rdp, lambda _: "fly").weighted
    assert weighted.interval == (-4, 4) and weighted.effective_episodes == 0


def confounded(propensity):
    """A doctor sees who is ill and treats those more. Treatment adds 0.1 to anyone's chances."""
    rng = np.random.default_rng(0)
    is_ill = rng.random(20_000) < 0.5
    chance = np.where(is_ill, 0.8, 0.2)
    is_treated = rng.random(len(chance)) < chance
    rows = {
        "episode": np.arange(len(chance)),
        "action": np.where(is_treated, "treat", "wait"),
        "reward": 1 * (rng.random(len(chance)) < 0.8 - 0.6 * is_ill + 0.1 * is_treated),
        "p": np.where(is_treated, chance, 1 - chance),
    }
    return langrdp.learn(
        langrdp.read_episodes(rows, observation=None, step=None, propensity=propensity)
    )


def test_logged_propensities_undo_a_cause_that_the_log_does_not_show():
    blind, told = (
        langrdp.evaluate(confounded(column), lambda _: "treat") for column in (None, "p")
    )
    assert blind.weighted.interval[1] < 0.5
    assert within(0.6, told.weighted.interval) and np.ptp(told.weighted.interval) < 0.1
    assert within(0.6, told.value_interval)
    # Weights of 1/0.8 for four tenths of the episodes, and of 1/0.2 for one tenth.
    assert told.weighted.effective_episodes == pytest.approx(20_000 / 3.125, rel=0.05)
    agent = langrdp.plan(confounded("p")).agent(seed=0)
    assert "treat" in {agent.reset() or agent.act() for _ in range(20)}


def test_the_weighted_estimate_of_the_logging_policy_is_the_logs_own_mean():
    world = langrdp.envs.make("tiger")
    rdp = langrdp.learn(world.sample(1_000))
    even = dict.fromkeys(rdp.alphabet.actions, 1 / 3)
    result = langrdp.evaluate(rdp, lambda _: even)
    assert result.weighted.effective_episodes == pytest.approx(1_000, rel=0.02)
    assert within(world.evaluate(), result.weighted.interval) and within(0, result.gain_interval)


@pytest.mark.parametrize(("world_seed", "seed"), [(7_003, 0), (7_004, 2), (1, 1)])
def test_an_arrow_that_the_log_never_tests_widens_the_interval(world_seed, seed):
    world = langrdp.envs.make("key_door", seed=world_seed)
    policy = langrdp.plan(langrdp.learn(world.sample(300, seed)))
    assert within(world.evaluate(policy), policy.value_interval, 1e-9)


def test_arms_that_swap_after_a_win_are_planned_on_the_reward(tmp_path):
    rng = np.random.default_rng(0)
    arms, paid, better = rng.integers(2, size=(500, 10)), np.zeros((500, 10)), np.zeros(500, int)
    for t in range(10):
        paid[:, t] = rng.random(500) < np.where(arms[:, t] == better, 0.9, 0.2)
        better ^= paid[:, t].astype(int)
    log = langrdp.Episodes.from_arrays(arms, np.zeros((500, 11), int), paid)
    langrdp.learn(log).save(tmp_path / "model.json")
    rdp = langrdp.load(tmp_path / "model.json")
    policy = langrdp.plan(rdp)
    assert rdp.n_states == 3 and within(9, policy.value_interval)
    assert langrdp.learn(log, memory=str(rdp.memory)).reads_rewards

    agent = policy.agent()
    agent.reset(0)
    for reward, arm in (1, 0), (0, 1), (1, 1), (1, 0):
        assert agent.act() == arm
        agent.observe(0, reward)
    with pytest.raises(ArgumentError, match=r"observe\(observation, reward\)"):
        agent.observe(0)
