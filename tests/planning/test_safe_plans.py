"""Plans that are subject to a property, against a linear program on the true world."""

import json

import pytest

import langrdp
from benchmarks.constrained import constrained_optimum
from langrdp import envs
from langrdp.core.errors import ArgumentError
from tests.planning.small_systems import exact, learned_as_seen

SAFE = 'never([A "hazard"/R])'
WORLD = envs.make("hazards", places=4, horizon=5)


@pytest.fixture(scope="module")
def ample():
    return learned_as_seen(WORLD.sample(400_000))


@pytest.mark.parametrize(("seed", "at_least", "discount"), [(0, 0.9, 1), (1, 0.8, 0.7), (2, 1, 1)])
def test_on_an_exact_model_it_is_the_constrained_optimum(seed, at_least, discount):
    world = envs.make("hazards", seed=seed)
    policy = langrdp.plan(exact(world), None, discount, SAFE, at_least)
    best = constrained_optimum(world, "hazard", at_least, discount)
    assert (policy.value, world.evaluate(policy, discount=discount)) == pytest.approx((best, best))
    assert langrdp.verify(world, SAFE, policy=policy).probability == pytest.approx(at_least)
    assert policy.safety.cost == pytest.approx(world.optimal_return(discount) - best)


def test_with_ample_data_it_comes_near_the_optimum_by_verifys_own_bound(ample):
    policy = langrdp.plan(ample, subject_to=SAFE, at_least=0.9)
    verdict = langrdp.verify(ample, SAFE, policy=policy)
    assert policy.safety.is_met and 0.9 <= policy.safety.lower_bound == verdict.bounds[0] < 0.901
    assert langrdp.verify(WORLD, SAFE, policy=policy).probability >= 0.9
    assert WORLD.evaluate(policy) > 0.95 * constrained_optimum(WORLD, "hazard", 0.9)
    assert f"costs {policy.safety.cost:.4g}" in str(policy.safety)
    with pytest.raises(ArgumentError, match=r"policy\.agent\(\)"):
        policy.action(1, 0)


def test_its_agent_draws_the_blend():
    policy = langrdp.plan(exact(WORLD), subject_to=SAFE, at_least=0.9)

    class Wrapped:
        def __init__(self):
            agent = policy.agent(seed=1)
            self.reset, self.act, self.observe = agent.reset, agent.act, agent.observe

    log = WORLD.sample(600, behaviour=Wrapped())
    harmed = sum(any(step.observation == "hazard" for step in trace[1:]) for trace in log)
    assert harmed / 600 == pytest.approx(0.1, abs=0.035)


@pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")
def test_what_is_vouched_for_is_true():
    met = 0
    for seed in range(10):
        world = envs.make("hazards", places=3, horizon=5, seed=seed)
        rdp = learned_as_seen(world.sample(600, seed))
        policy = langrdp.plan(rdp, subject_to=SAFE, at_least=0.85)
        assert langrdp.verify(world, SAFE, policy=policy).probability >= policy.safety.lower_bound
        met += policy.safety.is_met
    assert met >= 7


def test_if_none_can_be_vouched_for_it_gives_the_safest():
    rdp = learned_as_seen(WORLD.sample(200))
    with pytest.warns(langrdp.LangRDPWarning, match="No policy can be vouched for"):
        policy = langrdp.plan(rdp, subject_to=SAFE, at_least=0.999)
    best = langrdp.verify(rdp, SAFE).max_bounds[0]
    assert not policy.safety.is_met and 0.97 * best < policy.safety.lower_bound < 0.999


def test_a_property_that_the_best_plan_keeps_costs_nothing(ample):
    policy = langrdp.plan(ample, subject_to=SAFE, at_least=0.3)
    assert policy.safety.cost == 0 and policy.action(1, 0) == langrdp.plan(ample).action(1, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"at_least": 95}, "at_least=95"), ({"horizon": float("inf"), "discount": 0.9}, "a horizon")],
)
def test_bad_arguments_are_named(ample, options, message):
    with pytest.raises(ArgumentError, match=message):
        langrdp.plan(ample, subject_to=SAFE, **options)


def test_the_commands(ample, cli, tmp_path):
    ample.save(model := tmp_path / "model.json")
    result = cli("plan", model, "--subject-to", 'G !([A "hazard"/R])', "--ltl", "--json")
    assert result.status == 0 and json.loads(result.out)["safety"]["lower_bound"] >= 0.95
    assert cli("plan", model, "--subject-to", SAFE, "--at-least", 1).status == 1
    facts = json.loads(cli("plan", model, "--horizon", "inf", "--discount", 0.5, "--json").out)
    assert (facts["horizon"], facts["discount"]) == (None, 0.5)

    (table := tmp_path / "table.json").write_text('{"hazard": "creep", "*": "run"}')
    facts = json.loads(cli("evaluate", model, "--policy", table, "--json").out)
    truth = langrdp.evaluate(exact(WORLD), lambda seen: "creep" if seen == "hazard" else "run")
    assert facts["value_interval"][0] < truth.value < facts["value_interval"][1]
    facts = json.loads(
        cli("verify", model, SAFE, "--under", "random", "--horizon", "inf", "--json").out
    )
    assert facts["probability"] == pytest.approx(0, abs=1e-9) and facts["horizon"] is None

    table.write_text('{"hazard": "creep"}')
    for arguments, message in [
        (["--policy", table], "no action for the observation 'place0'"),
        ([], "or --policy OTHER"),
        (["--policy", "random", "--discount", "file"], "needs a .POMDP file"),
    ]:
        result = cli("evaluate", model, *arguments)
        assert result.status == 2 and message in result.err


def test_an_agent_made_for_each_episode_draws_its_own_lot():
    world = envs.World(
        actions=["creep", "run"],
        start=[(1, 0, "road")],
        step=lambda _, action: [(1, 0, "hazard", 1) if action == "run" else (1, 0, "road", 0)],
        horizon=1,
    )
    policy = langrdp.plan(exact(world), subject_to=SAFE, at_least=0.5)

    def first_action(*seed):
        agent = policy.agent(*seed)
        agent.reset("road")
        return agent.act()

    assert {first_action() for _ in range(60)} == {"creep", "run"}
    assert len({first_action(7) for _ in range(60)}) == 1
