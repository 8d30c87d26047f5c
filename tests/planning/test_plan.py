from functools import cache

import numpy as np
import pytest

import langrdp
from langrdp import envs
from tests.core.logs import echo_log, log_of, quiet_plan, without_doubts


def bandit(**payoffs):
    log = log_of([[None, (arm, "x", r)] for arm, rewards in payoffs.items() for r in rewards])
    return quiet_plan(langrdp.adact_h(log))


def opening(policy):
    return policy.action(policy.rdp.start(), 0)


def plain_value(rdp, horizon, actions_at):
    """Value iteration by the public interface alone, over the actions allowed."""

    @cache
    def value(state, t):
        if t == horizon:
            return 0.0
        return max(worth(state, t, a) for a in actions_at(state, t) if rdp.predict(state, a))

    def worth(state, t, action):
        return sum(
            p * (reward + (1 - rdp.end_probability(q)) * value(q, t + 1))
            for (seen, reward), p in rdp.predict(state, action).items()
            for q in [rdp.step(state, action, seen)]
        )

    return value


@pytest.mark.parametrize(
    ("learner", "ragged"),
    [(langrdp.adact_h, False), (langrdp.adact_h, True), (langrdp.learn, False)],
)
def test_on_a_large_log_it_is_plain_value_iteration(learner, ragged):
    log = echo_log(20_000, 4, seed=0, ragged=ragged)
    rdp = learner(log)
    policy, starts = langrdp.plan(rdp), [rdp.start(trace[0]) for trace in log]
    begun = 1 - np.mean(log.ended & (np.diff(log.offsets) == 0))
    own = plain_value(rdp, 4, lambda q, t: [policy.action(q, t)])
    best = plain_value(rdp, 4, lambda *_: "ab")
    assert policy.value == pytest.approx(
        begun * np.mean([own(q, 0) for q in starts]), rel=0.02 * ragged + 1e-9
    )
    assert policy.value == pytest.approx(begun * np.mean([best(q, 0) for q in starts]), rel=0.02)


def test_cycles_with_timed_endings_are_worth_what_layers_are():
    log = echo_log(20_000, 4, seed=0, ragged=True)
    cycles, layers = langrdp.learn(log), langrdp.adact_h(log)
    assert cycles.shape == "cyclic"
    assert langrdp.plan(cycles).value == pytest.approx(langrdp.plan(layers).value, rel=0.005)


def test_one_lucky_try_does_not_beat_a_thousand_good_ones():
    assert opening(bandit(lucky=[1], proven=[1] * 800 + [0] * 200)) == "proven"
    assert opening(bandit(lucky=[1] * 50, proven=[1] * 800 + [0] * 200)) == "lucky"


def test_a_known_loss_is_preferred_to_an_action_never_logged_there():
    log = log_of([["bad", ("stay", "x", -5)]] * 200 + [["good", ("go", "x", 5)]] * 200)
    policy = quiet_plan(langrdp.adact_h(log))
    assert policy.action(policy.rdp.start("bad"), 0) == "stay"
    assert policy.value == 0


def test_the_interval_covers_a_coins_bias_and_narrows():
    rng = np.random.default_rng(0)
    intervals = [bandit(a=rng.random(100) < 0.3).value_interval for _ in range(40)]
    assert sum(low <= 0.3 <= high for low, high in intervals) >= 38
    assert np.ptp(bandit(a=rng.random(10_000) < 0.3).value_interval) < np.ptp(intervals[0]) / 7


def test_a_thin_path_is_warned_of():
    rdp = bandit(a=[1, 1], b=[0, 0]).rdp
    with pytest.warns(langrdp.LangRDPWarning, match="too small to trust.*100% of its steps"):
        policy = langrdp.plan(rdp)
    assert policy.thin_share == 1
    assert "too small" in policy.warning
    assert bandit(a=[1] * 200, b=[0] * 200).warning is None


def test_cycles_are_planned_past_the_logs_horizon():
    rdp = langrdp.learn(envs.make("delayed_cue").sample(3_000))
    longer = envs.make("delayed_cue", horizon=3 * rdp.horizon)
    policy = langrdp.plan(rdp, longer.horizon)
    assert longer.evaluate(policy) == pytest.approx(longer.optimal_return(), rel=0.01)
    assert policy.value == pytest.approx(longer.optimal_return(), rel=0.05)


def test_layers_say_that_they_end_and_still_act():
    rdp = langrdp.adact_h(envs.make("corridor").sample(2_000))
    with pytest.warns(langrdp.LangRDPWarning, match="only the first 5 of the 8 steps"):
        policy = langrdp.plan(rdp, 8)
    assert policy.value == langrdp.plan(rdp).value
    assert {policy.action(q, 99) for q in range(rdp.n_states)} <= set(rdp.alphabet.actions)


def test_a_horizon_past_what_the_log_covers_is_warned_of():
    with without_doubts():
        rdp = langrdp.learn(envs.make("tmaze").sample(1_000))
    with pytest.warns(langrdp.LangRDPWarning, match="does not cover|only the first"):
        langrdp.plan(rdp, 9)


def test_an_agent_goes_on_after_a_label_that_the_log_never_held():
    agent = langrdp.plan(langrdp.adact_h(envs.make("tmaze").sample(1_000))).agent()
    with pytest.raises(langrdp.LangRDPError, match="reset"):
        agent.act()
    agent.reset("cue_south")
    for seen in ["wall0", "smoke", "wall1", "junction"]:
        assert agent.act() == "east"
        agent.observe(seen)
    assert (agent.act(), agent.fell_back) == ("south", True)
    agent.reset("cue_north")
    assert not agent.fell_back


@pytest.mark.parametrize("horizon", [0, -1, 2.5, "3"])
def test_a_bad_horizon_is_named(horizon):
    with pytest.raises(langrdp.LangRDPError, match="horizon="):
        langrdp.plan(bandit(a=[1]).rdp, horizon)


def test_only_a_model_is_planned_on():
    with pytest.raises(langrdp.LangRDPError, match="must be a model"):
        langrdp.plan("model.json")


def all_actions(policy):
    return [policy.action(q, t) for q in range(policy.rdp.n_states) for t in range(policy.horizon)]


@pytest.mark.parametrize(
    ("learner", "name", "episodes"),
    [(langrdp.adact_h, "cookie", 1_000), (langrdp.learn, "cheese", 100)],
)
def test_the_unit_and_origin_of_rewards_change_no_action(learner, name, episodes):
    log = list(envs.make(name).sample(episodes))

    def plan(scale, shift):
        traces = [[o, *((a, seen, scale * r + shift) for a, seen, r in steps)] for o, *steps in log]
        with without_doubts():
            return all_actions(langrdp.plan(learner(log_of(traces))))

    assert plan(1, 0) == plan(1e-7, 0) == plan(3, -1e6)


def line(length, step_pay, goal_pay, horizon):
    """Waiting is safe, and the far end pays and ends the episode."""

    def step(cell, action):
        cell = max(cell + {"back": -1, "stay": 0, "walk": 1}[action], 0)
        return [(1, envs.END, cell, goal_pay) if cell == length else (1, cell, cell, step_pay)]

    actions = ["back", "stay", "walk"]
    return envs.World(actions=actions, start=[(1, 0, 0)], step=step, horizon=horizon)


def test_of_equal_plans_the_one_paid_sooner_is_taken():
    policy = quiet_plan(langrdp.learn(line(4, 0, 1, 100).sample(500)))
    assert [policy.action(policy.rdp.start(0), t) for t in range(90)] == ["walk"] * 90


def test_one_logged_way_out_is_taken():
    world = line(12, -1, -1, 50)
    logs = (world.sample(20, seed) for seed in range(50))
    log = next(log for log in logs if sum(len(trace) <= 50 for trace in log) == 1)
    with without_doubts():
        assert world.evaluate(langrdp.plan(langrdp.learn(log))) == -12


def test_an_interval_holds_no_impossible_value():
    traces = [["s"] + [("a", "o", int(e == t == 0)) for t in range(3)] for e in range(400)]
    assert quiet_plan(langrdp.learn(log_of(traces))).value_interval[0] == 0
    assert bandit(a=[1] * 99 + [0]).value_interval[1] == 1
