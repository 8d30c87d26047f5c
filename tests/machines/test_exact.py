"""Exact models, against AALpy's reading of the same files and against recursion on a world."""

import math
import random
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from aalpy.utils import load_automaton_from_file, save_automaton_to_file

import langrdp
from langrdp.core.errors import ModelError
from langrdp.envs import END, World
from langrdp.verification.problem import checked_model

pytestmark = pytest.mark.filterwarnings("error::langrdp.LangRDPWarning")

LOCK = Path(__file__).parents[2] / "examples" / "lock.dot"
FILES = {
    "CYW43455": "mealy",
    "OpenSSL_1.0.2_server_regular": "mealy",
    "mosquitto__two_client_will_retain": "mealy",
    "coffee_moore": "moore",
    "tomita_3": "dfa",
    "first_grid": "mdp",
    "mqtt": "mdp",
    "slot_machine": "mdp",
}


def future(state, word):
    """{output: (probability, next state)} in any of AALpy's automata, without stray spaces."""
    (key,) = [key for key in state.transitions if str(key).strip() == word]
    after = state.transitions[key]
    if isinstance(after, list):
        return {target.output: (p, target) for target, p in after}
    output = state.output_fun[key] if hasattr(state, "output_fun") else after.output
    return {str(output).strip(): (1, after)}


def assert_bisimilar(one, other):
    words = sorted(str(word).strip() for word in one.get_input_alphabet())
    assert words == sorted(map(str, other.get_input_alphabet())) and type(one) is type(other)
    pairs = [(one.initial_state, other.initial_state)]
    for p, q in pairs:
        assert getattr(p, "output", None) == getattr(q, "output", None)
        for word in words:
            ours, theirs = future(p, word), future(q, word)
            assert ours.keys() == theirs.keys()
            for output, (chance, target) in ours.items():
                assert chance == pytest.approx(theirs[output][0], abs=1e-12)
                if (pair := (target, theirs[output][1])) not in pairs:
                    pairs.append(pair)


@pytest.mark.parametrize("name", FILES)
def test_a_benchmark_survives_the_way_to_aalpy_and_back(name, shared, tmp_path):
    path = shared / "data" / "machines" / f"{name}.dot"
    rdp, original = langrdp.load(path), load_automaton_from_file(path, FILES[name])
    assert_bisimilar(original, langrdp.to_aalpy(rdp))
    assert langrdp.write_automaton(rdp, tmp_path / "ours.dot") == FILES[name]
    assert_bisimilar(original, load_automaton_from_file(tmp_path / "ours.dot", FILES[name]))
    save_automaton_to_file(langrdp.to_aalpy(rdp), tmp_path / "theirs")
    for back in "ours.dot", "theirs.dot":
        assert langrdp.compare(rdp, langrdp.load(tmp_path / back), tolerance=0)


@pytest.mark.parametrize("name", ["OpenSSL_1.0.2_server_regular", "coffee_moore", "tomita_3"])
def test_a_model_learned_from_walks_is_the_machine(name, shared):
    path = shared / "data" / "machines" / f"{name}.dot"
    machine, rng, walks = load_automaton_from_file(path, FILES[name]), random.Random(0), []
    for _ in range(3000):
        machine.reset_to_initial()
        words = rng.choices(sorted(machine.get_input_alphabet()), k=3)
        walks.append([None, *((word, str(machine.step(word)), 0) for word in words)])
    result = langrdp.compare(langrdp.learn(langrdp.read_episodes(walks)), langrdp.load(path))
    assert result.equivalent and not result.beyond_noise, result


@pytest.mark.parametrize("kind", ["mdp", "smm"])
def test_a_learned_model_keeps_its_starts_rewards_and_endings_in_dot(kind, tmp_path):
    world = World(
        actions=["go", "stay"],
        start=[(0.3, 0, "left"), (0.7, 1, "right")],
        step=lambda s, a: [(0.2, END, "out", -1.5), (0.8, s, "in", s * (a == "go"))],
        horizon=4,
    )
    rdp = langrdp.adact_h(world.sample(2000))
    langrdp.write_automaton(rdp, tmp_path / "m.dot", kind=kind)
    assert langrdp.compare(rdp, langrdp.load(tmp_path / "m.dot"), tolerance=0)
    theirs = load_automaton_from_file(tmp_path / "m.dot", kind)
    assert len(theirs.states) == len(langrdp.to_aalpy(rdp, kind=kind).states)


def best_chance(world, language):
    """By recursion over histories, with the joint chance of each and of the hidden state."""

    def value(trace, weights):
        ended = weights.pop(END, 0)
        if len(trace) > world.horizon or not weights:
            return (ended + sum(weights.values())) * (trace in language)
        options = []
        for action in world.actions:
            after = {}
            for state, weight in weights.items():
                for p, target, *outcome in world.step(state, action):
                    after.setdefault((action, *outcome), Counter())[target] += weight * p
            options.append(sum(value([*trace, step], own) for step, own in after.items()))
        return ended * (trace in language) + max(options)

    firsts = {}
    for p, state, seen in world.start:
        firsts.setdefault(seen, Counter())[state] += p
    return sum(value([seen], weights) for seen, weights in firsts.items())


ENDS_ON_A_WIN = World(
    actions=["a", "b"],
    start=[(0.5, 0.2, "x"), (0.5, 0.7, "x")],
    step=lambda s, a: [(p := s if a == "a" else 0.4, END, "x", 1), (1 - p, s, "x", 0)],
    horizon=4,
)


@pytest.mark.parametrize(
    ("world", "formula"),
    [
        (langrdp.envs.make("tiger", horizon=4), "F [A O/>0] & G ![A O/< -1]"),
        (langrdp.envs.make("cheese", horizon=3), "F [A O/>0]"),
        (ENDS_ON_A_WIN, "F [A O/>0]"),
    ],
)
def test_a_world_is_verified_exactly(world, formula):
    verdict = langrdp.verify(world, langrdp.ltl(formula))
    truth = best_chance(world, langrdp.ltl(formula))
    assert 0 < truth < 1 and verdict.max_bounds == pytest.approx((truth, truth), abs=1e-9)


def test_rewards_that_tell_a_worlds_state_are_remembered():
    bandit = World(
        actions=["a"],
        start=[(0.5, 0.2, "x"), (0.5, 0.7, "x")],
        step=lambda s, a: [(s, s, "x", 1), (1 - s, s, "x", 0)],
        horizon=3,
    )
    unpaid = langrdp.verify(bandit, "never([A O/1])").min_probability
    assert unpaid == pytest.approx((0.8**3 + 0.3**3) / 2)
    assert langrdp.verify(bandit, 'eventually([A "x"/R])').holds
    forgetful = replace(bandit, step=lambda s, a: [(0.45, 0, "x", 1), (0.55, 0, "x", 0)])
    assert langrdp.compare(bandit, forgetful, tolerance=0)


@pytest.fixture
def coin(tmp_path):
    (path := tmp_path / "coin.dot").write_text("""digraph { __start0 -> s;
        s -> s [label="flip/heads __reward=1:0.001"]; s -> s [label="flip/tails:0.999"];
        s -> s [label="rest/tails:1.0"] }""")
    return langrdp.load(path)


def test_an_exact_model_leaves_no_doubt(coin):
    policy = langrdp.plan(coin, 10)
    assert policy.value_interval == (policy.value, policy.value) == pytest.approx((0.01, 0.01))
    verdict = langrdp.verify(coin, 'never([A "heads"/R])', policy=policy)
    assert verdict.bounds == pytest.approx((0.999**10,) * 2, abs=1e-12) and verdict.counts is None
    assert langrdp.verify(coin, 'never(["rest" O/R])', policy=policy).holds
    log = langrdp.read_episodes([[None, ("flip", "heads", 1), ("flip", "tails", 0)]])
    assert langrdp.score(coin, log).log_loss == pytest.approx(-math.log(0.000999) / 2, abs=1e-3)


def test_nothing_speaks_of_a_log(coin, tmp_path):
    langrdp.write_report(coin, tmp_path / "report.html")
    langrdp.draw(lock := langrdp.load(LOCK), tmp_path / "lock.dot", max_states=2)
    texts = [
        langrdp.verify(coin, "never([A O/1])"),
        langrdp.explain(coin),
        langrdp.compare(coin, lock),
        coin,
    ]
    words = " ".join([*map(str, texts), *(path.read_text() for path in tmp_path.iterdir())])
    assert re.findall(r"\blog\b|logged|\d times", words) == []


def test_a_machine_is_a_world(cli, tmp_path):
    assert cli("sample", LOCK, "-n", 50, "--horizon", 6, "-o", tmp_path / "log.csv").status == 0
    machine = load_automaton_from_file(LOCK, "mealy")
    for _, *steps in langrdp.read_episodes(tmp_path / "log.csv"):
        machine.reset_to_initial()
        assert len(steps) == 6 and all(machine.step(word) == output for word, output, _ in steps)


def test_an_exact_model_is_saved_whole(coin, tmp_path):
    coin.save(path := tmp_path / "coin.json")
    again = langrdp.load(path)
    assert again.is_exact and again.predict(1, "flip") == {("heads", 1): 0.001, ("tails", 0): 0.999}
    path.write_text(path.read_text().replace("0.999", "0.5"))
    with pytest.raises(ModelError, match="sum to 1"):
        langrdp.load(path)


@pytest.mark.parametrize(
    "world", [langrdp.envs.make("tiger"), ENDS_ON_A_WIN], ids=["tiger", "ends"]
)
def test_a_plan_on_a_worlds_model_is_optimal(world):
    policy = langrdp.plan(checked_model("world", world, None))
    assert policy.value == pytest.approx(world.optimal_return()) == world.evaluate(policy)
