"""Discounts, and no horizon, against Storm on the world's own table."""

import math

import pytest

import langrdp
from langrdp.core.errors import ArgumentError
from langrdp.envs import END, World, read_pomdp
from langrdp.envs.rules import batched_rule
from langrdp.solving.flows import SUMMED_FROM, flows
from tests.planning.small_systems import (
    episodes_of,
    exact,
    learned_as_seen,
    mean_return,
    random_world,
)
from tests.verification.test_prism import storm

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")


def in_prism(world, n_states, discount=1.0, choices=None):
    """A discount is a chance of stopping. State `n_states` is the end."""
    lines, rewards = [], []
    for state in range(n_states):
        for action in choices[state] if choices else world.actions:
            rows = [
                (f"{p:.17f}", n_states if to is END else to, r)
                for p, to, _, r in world.step(state, action)
            ]
            total = "(" + "+".join(p for p, _, _ in rows) + ")"
            moves = [f"{discount}*{p}/{total}:(s'={to})" for p, to, _ in rows]
            moves += [f"(1-{discount}):(s'={n_states})"] * (discount < 1)
            lines.append(f"[{action}] s={state} -> {'+'.join(moves)};")
            paid = "+".join(f"{p}*({r})" for p, _, r in rows)
            rewards.append(f"[{action}] s={state}: ({paid})/{total};")
    labels = [f'label "s{state}" = s={state};' for state in range(n_states + 1)]
    head = ["mdp", "module m", f"s:[0..{n_states}] init 0;"]
    return "\n".join(
        [
            *head,
            *lines,
            f"[] s={n_states} -> true;",
            "endmodule",
            "rewards",
            *rewards,
            "endrewards",
            *labels,
        ]
    )


@pytest.mark.parametrize(
    ("seed", "discount", "ending"), [(0, 0.9, 0), (1, 0.999, 0), (2, 0.99, 0.05)]
)
def test_discounted_values_agree_with_storm(seed, discount, ending):
    world = random_world(seed, 6, horizon=50, ending=ending)
    policy = langrdp.plan(model := exact(world), math.inf, discount)
    (best,) = storm(in_prism(world, 6, discount), 'Rmax=? [F "s6"]')
    assert policy.value == pytest.approx(best, abs=1e-9)
    assert world.evaluate(policy, math.inf, discount) == pytest.approx(best, abs=1e-9)
    assert all(policy.action(q, 0) == policy.action(q, 999) for q in range(1, model.n_states))

    def rule(state):
        return "b" if state in (1, 2) else "a"

    (value,) = storm(in_prism(world, 6, discount, list(map(rule, range(6)))), 'Rmax=? [F "s6"]')
    assert langrdp.evaluate(model, rule, math.inf, discount).value == pytest.approx(value, abs=1e-9)
    assert world.evaluate(rule, math.inf, discount) == pytest.approx(value, abs=1e-9)


def sticky(seed):
    """It can stay put for ever, has two traps, and leaves some states only rarely."""
    base = random_world(seed, 6, ending=0)

    def step(state, action):
        if state in (4, 5) or (action == "a" and state % 2 == seed % 2):
            return [(1, state, state, 0)]
        moves = 1e-5 if state == 2 else 1
        rows = [(p * moves, to, seen, 0) for p, to, seen, _ in base.step(state, action) if p]
        return rows + [(1 - moves, state, state, 0)] * (moves < 1)

    return World(actions=base.actions, start=base.start, step=step, horizon=3)


@pytest.mark.parametrize("seed", range(12))
def test_unbounded_probabilities_agree_with_storm(seed):
    world = sticky(seed) if seed % 3 else random_world(seed, 6, ending=0.01)
    least, most = storm(in_prism(world, 6), 'Pmin=? [F "s5"]', 'Pmax=? [F "s5"]')
    reach = langrdp.verify(world, "eventually([A 5/R])", horizon=math.inf)
    avoid = langrdp.verify(world, "never([A 5/R])", horizon=math.inf)
    assert (reach.min_probability, reach.max_probability) == pytest.approx((least, most), abs=1e-9)
    assert avoid.bounds == pytest.approx((1 - most, 1 - least), abs=1e-9)
    assert reach.holds is (least == 1) and avoid.holds is (most == 0)
    assert not most or avoid.counterexample[-1].observation == 5
    for agent, chance in [(reach.max_agent(), most), (avoid.max_agent(), least)]:
        followed = langrdp.verify(world, "eventually([A 5/R])", policy=agent, horizon=math.inf)
        assert followed.probability == pytest.approx(chance, abs=1e-9)


def test_a_property_that_never_settles_is_refused():
    with pytest.raises(ArgumentError, match="in turn"):
        langrdp.verify(random_world(0, ending=0), '... ["a" O/R]', horizon=math.inf)


def test_a_discount_within_a_horizon():
    world = random_world(3)
    even = episodes_of(world, lambda seen: {"a": 0.5, "b": 0.5})
    assert world.evaluate(discount=0.5) == pytest.approx(mean_return(even, 0.5))
    policy = langrdp.plan(exact(world), discount=0.5)
    assert policy.value == pytest.approx(world.optimal_return(0.5))


def test_a_learned_model_bounds_what_has_no_horizon():
    world = random_world(4, horizon=30, ending=0.05)
    rdp = learned_as_seen(world.sample(1000))
    policy = langrdp.plan(rdp, math.inf, 0.95)
    low, high = policy.value_interval
    assert low < world.evaluate(policy, math.inf, 0.95) < high < 1.4 * low
    far = langrdp.plan(rdp, 600, 0.95)
    assert (far.value, *far.value_interval) == pytest.approx((policy.value, low, high), rel=1e-6)
    truth, learned = (
        langrdp.verify(m, "eventually([A 2/R])", horizon=math.inf) for m in (world, rdp)
    )
    low, high = learned.max_bounds
    assert low < truth.max_probability < high < low + 0.2
    assert "with no horizon" in str(learned) and "with no horizon" in repr(policy)


def test_a_discount_near_1_gives_what_a_long_horizon_does(monkeypatch):
    world = random_world(4, horizon=30, ending=0)
    rdp = learned_as_seen(world.sample(100))
    far = langrdp.plan(rdp, 25_000, 0.999)
    monkeypatch.setattr("langrdp.solving.backup.SETTLING_WORK", 100_000)  # under 1,000 sweeps
    policy = langrdp.plan(rdp, math.inf, 0.999)
    assert all(policy.action(q, 0) == far.action(q, 0) for q in range(1, rdp.n_states))
    assert policy.value == pytest.approx(far.value, rel=1e-6)
    assert policy.value_interval[1] == pytest.approx(far.value_interval[1], rel=1e-6)


@pytest.mark.parametrize("ending", [0, 0.001])
def test_the_flows_of_an_endless_episode_sum_to_its_return(ending):
    world = random_world(2, ending=ending)
    rule, mdp = (lambda state: ["a", "b"]), world.tables.mdp
    found = list(flows(mdp, batched_rule(world.tables, rule), math.inf, 0.999))[1:]
    total = sum(0.999**flow.time * flow.mass @ mdp.reward[flow.transition] for flow in found)
    assert total == pytest.approx(world.evaluate(rule, math.inf, 0.999), rel=1e-9)
    assert len(found) == SUMMED_FROM + 1


def test_a_files_own_discount_applies_on_request(tmp_path):
    path = tmp_path / "one.POMDP"
    path.write_text(
        "discount: 0.75\nvalues: reward\nstates: 1\nactions: 1\nobservations: 1\n"
        "T: * identity\nO: * uniform\nR: * : * : * : * 1\n"
    )
    world = read_pomdp(path, horizon=2)
    assert (world.evaluate(), world.evaluate(discount=world.discount)) == (2, 1.75)
    assert world.evaluate(horizon=math.inf, discount=world.discount) == pytest.approx(4)


@pytest.mark.parametrize(
    ("horizon", "discount", "message"),
    [
        (math.inf, 1, "needs a discount"),
        (5, 0, "discount=0"),
        (5, 1.5, "at most 1"),
        (2.5, 0.9, "2.5"),
    ],
)
def test_a_return_that_has_no_meaning_is_refused(horizon, discount, message):
    with pytest.raises(ArgumentError, match=message):
        langrdp.plan(exact(random_world(0)), horizon, discount)
