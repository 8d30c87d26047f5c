"""An interval allows for rivals and maximisation bias, and a warning names a cause and a cure."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import langrdp
from tests.verification.oracles import QUIET, model

pytestmark = pytest.mark.filterwarnings(QUIET)
RIVALS = Path(__file__).parents[1] / "model" / "saved" / "v2-rivals.json"
SAFE = "never([A O/0])"


def bandit(tries=10_000, **chances):
    wins = {arm: round(chance * tries) for arm, chance in chances.items()}
    moves = [(1, a, "x", r, 1, n if r else tries - n) for a, n in wins.items() for r in (0, 1)]
    return model(moves, horizon=1, starts=[("x", 1, tries * len(wins))])


def rivalled(rdp, other):
    return replace(rdp, rivals=(replace(other, name="another"),))


def test_a_rival_lowers_the_interval_and_the_warning_says_on_what():
    alone = langrdp.plan(bandit(a=0.9))
    policy = langrdp.plan(rivalled(alone.rdp, bandit(a=0.2)))
    assert alone.warning is None and alone.value_interval[0] > 0.88
    assert policy.value == alone.value and 0.18 < policy.value_interval[0] < 0.2
    assert policy.rival_values == {"another": pytest.approx(0.2)}
    assert re.search(r'0\.2 in another.*"a" pays 1.*episodes of the policy itself', policy.warning)


def test_anyones_policy_is_valued_in_the_rivals():
    found = langrdp.evaluate(rivalled(bandit(a=0.9), bandit(a=0.2)), lambda _: "a")
    assert found.value_interval[0] < 0.2 and "disagree" in found.warning


def test_the_bounds_and_the_verdict_allow_for_a_rival():
    rdp = bandit(a=1)
    assert langrdp.verify(rdp, SAFE).holds
    verdict = langrdp.verify(rivalled(rdp, bandit(a=0.5)), SAFE)
    assert verdict.holds is None and "cannot rule out another" in verdict.reason
    assert verdict.rival_probabilities == {"another": (0.5, 0.5)}
    assert 0.49 < verdict.bounds[0] < 0.5


def test_the_luckiest_of_many_fair_coins_is_not_vouched_for():
    rng, misses = np.random.default_rng(0), 0
    for _ in range(20):
        shares = rng.binomial(400, 0.5, 200) / 400
        rdp = bandit(400, **{f"a{i:03}": share for i, share in enumerate(shares)})
        misses += langrdp.plan(rdp).value_interval[0] > 0.5
    assert misses <= 1  # 2.5 standard errors alone would miss in about 14


def test_the_episodes_that_a_warning_asks_for_are_about_enough():
    policy = langrdp.plan(bandit(20, a=0.5))
    more = int(re.search(r"too small.*about (\d+) more", policy.warning)[1])
    assert langrdp.plan(bandit(20 + more // 2, a=0.5)).warning
    assert langrdp.plan(bandit(20 + 2 * more, a=0.5)).warning is None


def test_a_plan_that_leaves_the_logs_habits_is_told_where():
    moves = [(1, "usual", "x", 0, 1, 1000), (1, "odd", "x", 1, 1, 3)]
    warning = langrdp.plan(model(moves, horizon=1, starts=[("x", 1, 1003)])).warning
    assert re.search(r'logging policy.*"odd" in state 1.*3 of 1,003 visits.*hardly help', warning)


def test_rivals_of_each_kind_are_saved_and_give_their_own_values():
    rdp = langrdp.load(RIVALS)
    assert len({type(each.outcomes[0]) for each in (rdp, *rdp.rivals)}) == 3
    models = [replace(rdp, rivals=()), *rdp.rivals]
    for own in models:
        for other in (each for each in models if each is not own):
            policy = langrdp.plan(rivalled(own, other), 4)
            expected = langrdp.evaluate(other, policy).value
            assert policy.rival_values == {"another": pytest.approx(expected)}
            verdict = langrdp.verify(policy.rdp, "never([A O/<-1])", policy=policy)
            theirs = langrdp.verify(other, "never([A O/<-1])", policy=policy).probability
            assert verdict.rival_probabilities["another"] == pytest.approx((theirs, theirs))


@pytest.mark.parametrize("seed", range(4))
def test_a_path_that_rests_on_one_lucky_episode_is_not_vouched_for(seed):
    """Such a log has a handful of rewards, and a search can bend an arrow to fit one of them."""
    world = langrdp.envs.make("cookie")
    policy = langrdp.plan(langrdp.learn(world.sample(500, seed)))
    assert policy.warning or policy.value_interval[0] <= world.evaluate(policy) + 1e-9
