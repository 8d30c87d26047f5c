"""Every kind of policy, in every call that takes one."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest

import langrdp
from langrdp.core.errors import ArgumentError, LimitError
from langrdp.model.policies import following
from tests.planning.small_systems import episodes_of, exact, mean_return, random_world
from tests.verification.test_prism import storm

WORLD = random_world(1)
AVOID = "never([A 2/R])"


class Parity:
    """It takes "b" while it has seen 0 an even number of times."""

    def reset(self, observation):
        self.odd = observation == 0

    def act(self):
        return "a" if self.odd else "b"

    def observe(self, observation):
        self.odd ^= observation == 0

    def state_key(self):
        return self.odd


class Gambler(Parity):
    def __init__(self, dice):
        self.dice = dice

    def act(self):
        return self.dice.choice("ab")


def wavering(observation):
    return {"a": 0.25, "b": 0.75} if observation else "a"


POLICIES = {
    "function": (lambda seen: "ab"[seen % 2], lambda seen: {"ab"[seen[-1] % 2]: 1}),
    "stochastic": (wavering, lambda seen: wavering(1) if seen[-1] else {"a": 1}),
    "agent": (Parity(), lambda seen: {"ba"[seen.count(0) % 2]: 1}),
}
EVEN = episodes_of(WORLD, lambda seen: {"a": 0.5, "b": 0.5})


@pytest.fixture(scope="module")
def model():
    return exact(WORLD)


@pytest.fixture(scope="module")
def learned():
    return langrdp.adact_h(WORLD.sample(20_000))


@pytest.mark.parametrize("kind", POLICIES)
def test_values_and_probabilities_are_those_of_a_plain_recursion(model, kind):
    policy, choices = POLICIES[kind]
    episodes = episodes_of(WORLD, choices)
    assert WORLD.evaluate(policy) == pytest.approx(mean_return(episodes))
    result = langrdp.evaluate(model, policy, discount=0.8)
    assert result.value == pytest.approx(mean_return(episodes, 0.8)) and not result.is_simulated
    verdict = langrdp.verify(model, AVOID, policy=policy)
    safe = [steps for _, steps in episodes if all(step[1] != 2 for step in steps)]
    assert verdict.probability == pytest.approx(sum(p for p, steps in episodes if steps in safe))
    start = verdict.counterexample[1:]
    assert start[-1][1] == 2 and any(steps[: len(start)] == start for _, steps in episodes)
    assert WORLD.evaluate(verdict.max_agent()) == pytest.approx(mean_return(episodes))


@pytest.mark.parametrize("kind", POLICIES)
def test_storm_agrees_on_the_export(model, kind):
    policy = POLICIES[kind][0]
    source = langrdp.to_prism(model, policy=policy, property=AVOID)
    found = storm(source, 'P=? [F "holds"]', 'R=? [F "done"]')
    own = langrdp.verify(model, AVOID, policy=policy).probability, WORLD.evaluate(policy)
    assert found == pytest.approx(own, abs=1e-9)


def test_a_plan_of_one_model_is_valued_in_another(model, learned):
    policy = langrdp.plan(learned)
    truth = WORLD.evaluate(policy)
    assert langrdp.evaluate(model, policy).value == pytest.approx(truth)
    assert WORLD.evaluate(policy.agent()) == pytest.approx(truth)
    own = langrdp.evaluate(learned, policy)
    assert (own.value, own.value_interval) == (policy.value, policy.value_interval)


@pytest.mark.parametrize("kind", POLICIES)
def test_the_interval_and_the_bounds_hold_the_truth(model, learned, kind):
    policy = POLICIES[kind][0]
    result = langrdp.evaluate(learned, policy)
    low, high = result.value_interval
    assert low < WORLD.evaluate(policy) < high < low + 0.5
    assert result.uncovered_share == 0 and result.warning is None
    low, high = langrdp.verify(learned, AVOID, policy=policy).bounds
    assert low <= langrdp.verify(model, AVOID, policy=policy).probability <= high


def test_a_verdicts_agents_are_policies(model):
    verdict = langrdp.verify(model, "eventually([A 2/R] ... [A 1/R])")
    for agent, chance in [
        (verdict.min_agent(), verdict.min_probability),
        (verdict.max_agent(), verdict.max_probability),
    ]:
        again = langrdp.verify(WORLD, "eventually([A 2/R] ... [A 1/R])", policy=agent)
        assert again.probability == pytest.approx(chance)


def test_steps_that_the_log_never_took_are_counted():
    world = random_world(1, ending=0)
    rdp = langrdp.adact_h(world.sample(2000, behaviour=lambda state: "a"))

    class Late(Parity):
        def reset(self, observation):
            self.odd = 3

        def observe(self, observation):
            self.odd -= 1

    with pytest.warns(langrdp.LangRDPWarning) as caught:
        result = langrdp.evaluate(rdp, Late())
    assert "does not know" in str(caught[0].message) and "25% of its steps" in result.warning
    assert result.uncovered_share == pytest.approx(0.25)


@pytest.mark.parametrize("dice", [random, random.Random(0)])
def test_an_agent_that_rolls_its_own_dice_is_simulated(model, dice, monkeypatch):
    monkeypatch.setattr("langrdp.solving.simulation.EPISODES", (20, 500))
    random.seed(0)
    result = langrdp.evaluate(model, Gambler(dice))
    low, high = result.value_interval
    assert result.is_simulated and low < mean_return(EVEN) < high < low + 0.6
    with pytest.warns(langrdp.LangRDPWarning, match="mean of 500 episodes"):
        assert WORLD.evaluate(Gambler(dice)) == pytest.approx(mean_return(EVEN), abs=0.3)
    with pytest.raises(LimitError, match="two answers"):
        langrdp.verify(model, AVOID, policy=Gambler(dice))
    with pytest.raises(LimitError, match="two answers"):
        langrdp.verify(model, AVOID, policy=lambda seen: dice.choice("ab"))


class Delayed:
    """It takes "b" from its third step. Its `state` is not all that it remembers."""

    state = "ready"

    def reset(self, observation):
        self.steps = 0

    def act(self):
        return "ab"[self.steps >= 2]

    def observe(self, observation, reward):
        self.steps += 1


class Forwarding:
    """It always takes "a", whatever the agent inside it would do."""

    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def act(self):
        return "a"


def test_an_agent_that_does_not_declare_its_state_is_simulated(model, monkeypatch):
    monkeypatch.setattr("langrdp.solving.simulation.EPISODES", (20, 500))
    truth = mean_return(episodes_of(WORLD, lambda seen: {"ab"[len(seen) > 2]: 1}))
    result = langrdp.evaluate(model, Delayed())
    low, high = result.value_interval
    assert result.is_simulated and low < truth < high < low + 0.6
    with pytest.warns(langrdp.LangRDPWarning, match=r"mean of 500 episodes.*state_key\(\)"):
        assert WORLD.evaluate(Delayed()) == pytest.approx(truth, abs=0.3)
    for agent in Delayed(), Forwarding(Parity()), Forwarding(langrdp.plan(model).agent()):
        with pytest.raises(LimitError, match=r"a method state_key\(\)"):
            langrdp.verify(model, AVOID, policy=agent)
        with pytest.raises(LimitError, match=r"a method state_key\(\)"):
            langrdp.to_prism(model, policy=agent)


def test_a_bad_declaration_is_named(model):
    agent = Parity()
    agent.state_key = lambda: 0
    with pytest.raises(LimitError, match="two answers in one state"):
        langrdp.verify(model, AVOID, policy=agent)
    agent.state_key = lambda: [agent.odd]
    with pytest.raises(ArgumentError, match="must hash"):
        langrdp.verify(model, AVOID, policy=agent)


def test_a_function_is_called_once_for_each_observation(learned):
    for call in [
        lambda policy: langrdp.evaluate(learned, policy),
        lambda policy: langrdp.verify(learned, AVOID, policy=policy),
        lambda policy: learned.sample(50, policy=policy),
        WORLD.evaluate,
    ]:
        calls = []
        call(lambda seen, calls=calls: calls.append(seen) or wavering(seen))
        assert set(Counter(calls).values()) == {1}


RNG = np.random.default_rng(0)
PICK, SEEDS = RNG.choice, itertools.count()


@pytest.mark.parametrize(
    "function",
    [
        lambda seen: "ab"[RNG.integers(2)],
        lambda seen: PICK(["a", "b"]),
        lambda seen: "ab"[int(2 * np.random.default_rng(next(SEEDS)).random())],
        lambda seen, agent=Gambler(random.Random(0)): agent.act(),  # noqa: B008
    ],
)
def test_a_function_that_draws_its_action_is_simulated(model, function, monkeypatch):
    monkeypatch.setattr("langrdp.solving.simulation.EPISODES", (20, 500))
    result = langrdp.evaluate(model, function)
    assert result.is_simulated and result.value == pytest.approx(mean_return(EVEN), abs=0.3)
    with pytest.warns(langrdp.LangRDPWarning, match="mean of 500 episodes"):
        assert WORLD.evaluate(function) == pytest.approx(mean_return(EVEN), abs=0.3)
    assert {trace[1].action for trace in WORLD.sample(30, behaviour=function)} == {"a", "b"}


def test_a_function_that_only_seems_to_draw_is_listed(model):
    result = langrdp.evaluate(model, lambda seen: random.Random(0).choice("ab"))
    assert not result.is_simulated


def test_a_product_that_is_too_large_is_simulated(model, monkeypatch):
    monkeypatch.setattr(following, "MAX_EDGES", 5)
    result = langrdp.evaluate(model, wavering, discount=0.8)
    low, high = result.value_interval
    truth = mean_return(episodes_of(WORLD, POLICIES["stochastic"][1]), 0.8)
    assert result.is_simulated and low < truth < high < low + 0.2


def test_an_agent_plays_a_worlds_episodes():
    for first, *steps in WORLD.sample(20, behaviour=Parity()):
        seen = [first, *(step.observation for step in steps)]
        expected = ["ba"[seen[: t + 1].count(0) % 2] for t in range(len(steps))]
        assert [step.action for step in steps] == expected


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("a", "is no policy"),
        (lambda seen: {"a": 0.5}, "sum to 1"),
        (lambda seen: {"a": 2, "b": -1}, "sum to 1"),
        (lambda seen: {"a": np.nan}, "sum to 1"),
    ],
)
def test_what_is_no_policy_is_named(model, policy, message):
    with pytest.raises(ArgumentError, match=message):
        langrdp.evaluate(model, policy)
