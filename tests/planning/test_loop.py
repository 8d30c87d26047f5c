"""Learn, act, log and learn again."""

import json
from collections import Counter

import pytest

import langrdp
from benchmarks.tasks import FETCH, Office
from langrdp import envs
from langrdp.core.errors import ArgumentError
from langrdp.learning.automata.resuming import Kept, automaton_of
from tests.learning.fitting import cycles, factored, fitted
from tests.planning.small_systems import exact, learned_as_seen

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")

MAZE = envs.make("tmaze")


def bandit(**chances):
    def step(_, arm):
        return [(chances[arm], 0, "won", 1), (1 - chances[arm], 0, "lost", 0)]

    return envs.World(actions=list(chances), start=[(1, 0, "start")], step=step, horizon=1)


def resumed_model(log, start, kind):
    """What one learner makes of a log, with too little effort to find much for itself."""
    if kind == "factored":
        return fitted(factored(0.01, start=start), log)
    automaton = automaton_of(start)
    return fitted(Kept(automaton) if kind == "kept" else cycles(0.01, automaton), log)


def test_the_explorer_goes_further_than_random_play():
    world = Office(FETCH, noise=0).world()
    explorer = langrdp.explore(learned_as_seen(world.sample(20)))

    def cells(log):
        return sum(len({step.observation for step in trace[1:]}) for trace in log)

    assert cells(world.sample(4, behaviour=explorer)) > 1.5 * cells(world.sample(4))


def test_the_explorer_finds_its_way_among_observations_that_the_model_lacks():
    def step(place, action):
        return [(1, to := place + 1 if action == "on" else 0, to, 0)]

    chain = envs.World(actions=["back", "on"], start=[(1, 0, 0)], step=step, horizon=12)
    rdp = learned_as_seen(chain.sample(2, behaviour=lambda place: "on" if place < 2 else "back"))
    logs = chain.sample(30), chain.sample(30, behaviour=langrdp.explore(rdp))
    by_chance, by_exploring = (max(log.alphabet.observations) for log in logs)
    assert by_chance < by_exploring


def test_the_explorer_seeks_the_uncertainty_in_the_plans_value():
    world = bandit(best=0.6, poor=0.3, never=0)
    log = world.sample(300, behaviour=langrdp.explore(learned_as_seen(world.sample(150))))
    pulls = Counter(step.action for _, step in log)
    assert pulls["best"] > 200 and pulls["never"] > 0


def test_the_explorer_tries_what_the_log_never_did():
    rdp = learned_as_seen(MAZE.sample(100))
    log = MAZE.sample(5, behaviour=langrdp.explore(rdp))
    assert rdp.predict(rdp.start("cue_north"), "north") == {}
    assert sum(trace[1].action != "east" for trace in log) >= 3


def test_an_agent_can_be_masked_and_overruled():
    world = bandit(best=0.9, second=0.6, poor=0.1)
    agent = langrdp.plan(learned_as_seen(world.sample(300))).agent()
    agent.reset("start")
    assert (agent.act(), agent.act(["poor", "second"])) == ("best", "second")

    lock = langrdp.load("examples/lock.dot")
    agent = langrdp.plan(lock, 3).agent()
    agent.reset()
    other = next(action for action in ("card", "push") if action != agent.act())
    ((seen, _),) = lock.predict(agent.state, other)
    agent.observe(seen, action=other)
    assert (agent.state, agent.fell_back) == (lock.step(lock.start(), other, seen), False)


def test_an_automaton_that_was_right_is_kept():
    world = envs.make("key_door")
    log = world.sample(400)
    fresh, kept = (resumed_model(log, start, "cycles") for start in (None, exact(world)))
    assert world.evaluate(langrdp.plan(fresh)) < 0.9 * world.optimal_return()
    assert world.evaluate(langrdp.plan(kept)) == pytest.approx(world.optimal_return())


def test_layers_are_counted_afresh():
    old = langrdp.adact_h(MAZE.sample(1000), langrdp.LanguageTest(threshold=0.3))
    new = resumed_model(MAZE.sample(100, seed=1), old, "kept")
    assert (new.shape, new.n_states, new.n_episodes) == ("layered", old.n_states, 100)
    assert MAZE.evaluate(langrdp.plan(new)) == 4


def test_a_memory_over_columns_is_kept_only_while_the_log_bears_it_out():
    office = Office(FETCH, 4, 3, noise=0, horizon=40)
    stages = 'stages(0 -> 1: [A (here="coffee")/R], 1 -> 0: [A (here={"desk", "plant"})/R])'
    old = langrdp.learn(office.log(10), memory=stages, effort=0.01)
    assert set(old.memory.readings) <= set(
        resumed_model(office.log(8, 1), old, "factored").memory.readings
    )
    assert "stages" not in str(resumed_model(office.log(8, 1), None, "factored").memory)
    unpaid = Office({(0, "desk"): -1}, 4, 3, noise=0, horizon=40).log(12)
    assert "stages" not in str(resumed_model(unpaid, old, "factored").memory)


def test_bad_arguments_are_named():
    log, other = MAZE.sample(10), learned_as_seen(bandit(left=0.5).sample(10))
    for call, message in [
        (lambda: langrdp.learn(log, start="model.json"), "must be a model"),
        (lambda: langrdp.learn(log, start=other), "none of this log's actions"),
        (lambda: langrdp.learn(log, start=other, of="actions"), "Leave out start="),
        (lambda: langrdp.explore(exact(MAZE)), "nothing to explore"),
        (lambda: langrdp.explore(other, 0), "horizon=0"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()


def test_the_commands(cli, tmp_path):
    learned_as_seen(MAZE.sample(50)).save(model := tmp_path / "model.json")
    log, table = tmp_path / "log.csv", tmp_path / "table.json"
    assert cli("sample", "tmaze", "--explore", model, "-n", 20, "-o", log).status == 0
    assert any(trace[1].action != "east" for trace in langrdp.read_episodes(log))
    table.write_text('{"*": "east"}')
    for source in "tmaze", model:
        assert cli("sample", source, "--policy", table, "-n", 5, "-o", log).status == 0
        assert langrdp.read_episodes(log).alphabet.actions == ("east",)
    assert json.loads(cli("learn", log, "--start", model, "--json").out)["episodes"] == 5
    assert (
        "not both" in cli("sample", "tmaze", "--explore", model, "--policy", table, "-o", log).err
    )
