"""Small memories over columns, on tasks whose right answers are known."""

import logging
import re
from functools import cache
from itertools import product
from math import log

import numpy as np
import pytest
from scipy.stats import dirichlet_multinomial, multinomial

import langrdp
from benchmarks.tasks import ANSWERS, FETCH, PAID, Office, Quiz
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.languages.memories import parse_memory
from langrdp.learning.factored.events import Events
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.stages.edits import FREE, canonical
from langrdp.learning.factored.stages.runs import Queries, stage_counts
from langrdp.learning.factored.trees.splits import CONCENTRATIONS, EVERY_VALUE, Examples, best_split
from langrdp.learning.learn import _say_if_long
from langrdp.learning.part import Part
from langrdp.model.registers.registers import memory_of_terms
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.lookahead import Lookahead
from tests.core.logs import Sharded, saved

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")

OFFICE = Office(FETCH, horizon=60)
LOG = OFFICE.log(100)
STAGES = 'stages(0 -> 1: [A (here="coffee")/R], 1 -> 0: [A (here="desk")/R] | [A (here="plant")/R])'


@cache
def fetching():
    return langrdp.learn(LOG)


def sample_of(log):
    with open_shards(log) as shards:
        return ColumnSample.of(Part(log, shards, EVERYTHING), np.inf)


def test_it_finds_the_reward_machine_and_keeps_no_noise():
    memories = parse_memory(f'{{lag("x", 0), lag("y", 0), {STAGES}}}')
    assert parse_memory(str(fetching().memory)) == memories
    assert fetching().n_states == 1 + OFFICE.width * OFFICE.height * 2
    assert OFFICE.share(langrdp.plan(fetching()), 10) > 0.95


def test_the_gain_from_memory_is_not_that_from_columns():
    loss = fetching().evidence.log_loss
    assert loss.history_matters
    assert loss.gain < log(2) * np.mean([step[1][2] == "desk" for e in LOG for step in e[1:]])


def test_its_dfa_accepts_the_log_and_no_pay_without_coffee():
    rdp, dfa = fetching(), fetching().to_dfa()
    assert all(dfa.accepts_input(rdp.alphabet.word(trace)) for trace in LOG[:5])
    unearned = langrdp.language('!precedes([A (here="coffee")/R], [A O/1])')
    assert (dfa & unearned.to_dfa(rdp.alphabet)).isempty()


def test_it_saves_loads_and_verifies(tmp_path):
    fetching().save(tmp_path / "model.json")
    loaded = langrdp.load(tmp_path / "model.json")
    assert saved(loaded, tmp_path) == saved(fetching(), tmp_path)
    assert langrdp.plan(loaded).value == langrdp.plan(fetching()).value
    assert langrdp.verify(loaded, 'precedes([A (here="coffee")/R], [A O/1])').min_probability == 1


def test_the_model_owes_nothing_to_shards_or_to_the_order_of_rows(tmp_path):
    shuffled = OFFICE.frame(100).sample(fraction=1, shuffle=True, seed=0)
    log = Sharded(langrdp.read_episodes(shuffled, observation=OFFICE.columns), 7, memory=20_000)
    assert saved(langrdp.learn(log), tmp_path) == saved(fetching(), tmp_path)


def test_a_given_memory_is_kept_and_what_is_missing_is_added():
    rdp = langrdp.learn(LOG, memory='flag([A (here="mail")/R])')
    assert {*parse_memory(f'{{count([A (here="mail")/R], 1), {STAGES}}}')} <= {*rdp.memory.readings}


@pytest.mark.parametrize(
    ("kind", "registers"),
    [
        ("a latch", 1),
        ("which count leads", 1),
        ("a count with a reset", 1),
        ("two lags together", 2),
    ],
)
def test_it_finds_a_register(kind, registers):
    quiz = Quiz(kind, seed=len(kind))
    rdp = langrdp.learn(quiz.log(30))
    assert len(rdp.memory.readings) == registers
    assert quiz.share(langrdp.plan(rdp), 5) > 0.97


def test_it_finds_the_lag_of_a_balanced_n_back_task_among_columns_of_noise():
    rng, n, steps = np.random.default_rng(0), 60, 40
    seen, actions = rng.integers(3, size=(n, steps + 1, 4)), rng.integers(2, size=(n, steps))
    letters, repeats = seen[..., 0], rng.random((n, steps + 1)) < 0.5
    letters[:, :3], repeats[:, :3] = rng.integers(6, size=(n, 3)), False
    for t in range(3, steps + 1):
        letters[:, t] = (letters[:, t - 3] + rng.integers(1, 6, n) * ~repeats[:, t]) % 6
    log = langrdp.Episodes.from_arrays(actions, seen, (actions == repeats[:, :-1]).astype(float))
    rdp = langrdp.learn(log)
    assert 'lag("0", 3)' in str(rdp.memory)
    assert langrdp.plan(rdp).value > 0.97 * steps


def test_feedback_that_restates_the_reward_is_searched_as_the_reward_is():
    """In this card sorting task, the column to sort by changes after three right answers."""

    def step(state, action):
        rule, run, card = state
        right = action == card[rule]
        after = (1 - rule, 0) if right and run == 2 else (rule, (run + 1) * right)
        said = "right" if right else "wrong"
        return [(1 / 9, (*after, card), (*card, said), int(right)) for card in cards]

    cards = list(np.ndindex(3, 3))
    start = [(1 / 9, (0, 0, card), (*card, "-")) for card in cards]
    world = langrdp.envs.World(actions=range(3), start=start, step=step, horizon=40)
    assert world.evaluate(langrdp.plan(langrdp.learn(world.sample(200)))) == pytest.approx(40)


def test_it_finds_the_cells_that_matter_where_no_column_names_them():
    frame = Office(FETCH, 12, 9, seed=2).frame(200)
    rdp = langrdp.learn(langrdp.read_episodes(frame, observation=["x", "y"]))
    things = frame.filter(frame["here"].is_in(["coffee", "desk", "plant"]))
    named = {(int(x), int(y)) for x, y in re.findall(r"x=(\d+), y=(\d+)", str(rdp.memory))}
    assert named == set(things.select("x", "y").rows())


def test_looking_ahead_stops_where_the_log_offers_no_action():
    log = langrdp.read_episodes(
        [["a", ("go", "b", 0), ("go", "exit", 1)], ["a", ("stay", "a", 0), ("go", "b", 0)]] * 50
    )
    rdp = langrdp.learn(log, memory='lag("observation", 0)')
    ahead = Lookahead(rdp, Horizon(5, 1))
    assert ahead.depth > 3 and ahead.action_values(np.array([rdp.start("a")]), 0).argmax() == 0


def test_a_plan_follows_a_cue_that_no_logged_episode_began_with():
    rng = np.random.default_rng(0)
    actions, cards = rng.integers(5, size=(12, 80)), rng.integers(5, size=(12, 81))
    cards[:, 0] = np.arange(12) % 3
    log = langrdp.Episodes.from_arrays(actions, cards, (actions == cards[:, :1]).astype(float))
    agent = langrdp.plan(langrdp.learn(log)).agent()
    for cue in range(5):
        agent.reset(cue)
        for card in (1, 4, 0):
            assert agent.act() == agent.act(allowed=range(5)) == cue
            agent.observe(card)


def test_max_states_holds_and_says_what_it_costs():
    log = (quiz := Quiz("a value by its key", n_columns=2)).log(30)
    with pytest.warns(langrdp.LangRDPWarning, match="raise max_states"):
        assert langrdp.learn(log, max_states=8, effort=0.1).n_states <= 8
    assert quiz.share(langrdp.plan(langrdp.learn(log, max_states=None, effort=0.1)), 5) == 1


def test_it_invents_no_memory_in_a_markov_world():
    rdp = langrdp.learn(Office({(0, "desk"): PAID}, noise=4, horizon=40).log(60))
    assert not rdp.memory.remembers
    assert not rdp.evidence.log_loss.history_matters


def test_a_plan_keeps_to_what_every_logged_success_did():
    """The walker always takes the key first, so the log cannot show that the door needs it."""
    rng, traces = np.random.default_rng(0), []
    for _ in range(150):
        place, has_key, trace = 2, False, [(2, 0)]
        for _ in range(12):
            usual = 1 if has_key else -1
            move = usual if rng.random() < 0.8 or (place, has_key) == (3, False) else -usual
            place = min(max(place + move, 0), 4)
            has_key |= place == 0
            trace.append((move, (place, int(rng.integers(2))), int(place == 4)))
            if place == 4:
                break
        traces.append(trace)
    agent, places = langrdp.plan(langrdp.learn(langrdp.read_episodes(traces))).agent(), [2]
    agent.reset((2, 0))
    while places[-1] != 4 and len(places) < 12:
        places.append(min(max(places[-1] + agent.act(), 0), 4))
        agent.observe((places[-1], 0))
    assert places == [2, 1, 0, 1, 2, 3, 4]


def test_a_large_log_says_so_at_the_start(caplog):
    with caplog.at_level(logging.INFO, "langrdp"):
        _say_if_long(LOG, effort=1)
        assert not caplog.text
        _say_if_long(LOG, effort=100)
        assert "may take minutes" in caplog.text


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('lag("0", 3)', "a lag"),
        ('first("0")', "a first value"),
        ('last("0", [A (1=0)/R])', "a latch"),
        ("since(count([A (0=0)/R], 2), [A (1=0)/R])", "a count with a reset"),
        ('per("1", lag("0", 1))', "a value by its key"),
    ],
)
def test_a_register_agrees_with_a_plain_loop(text, kind):
    log, (term,) = Quiz(kind).log(3), parse_memory(text)
    memory = memory_of_terms(sample_of(log).form, [term])
    for first, *steps in log:
        rows, (state, _) = [first], memory.follow(0, None, first)
        for action, seen, _ in steps:
            rows.append(seen)
            state, _ = memory.follow(state, action, seen)
            held = memory.read(memory.slots_of([state]), memory.form.blank(1)).held[term][0]
            if (value := memory.readings[term].labels[held]) is not None or len(rows) > 30:
                assert value == ANSWERS[kind](rows, 0, 1, 1)


def test_a_split_gains_its_bayes_factor():
    rng = np.random.default_rng(0)
    values = rng.integers(3, size=300)
    outcomes = np.where(rng.random(300) < 0.6, values, rng.integers(3, size=300)).astype(np.int32)
    examples = Examples(
        values[None].astype(np.int32), np.array([3]), np.array([False]), outcomes, 3
    )
    split = best_split(examples, np.arange(300), 1, 1)
    shares = np.bincount(outcomes) / 300
    children = [np.bincount(outcomes[values == value]) for value in range(3)]
    factors = [
        sum(
            dirichlet_multinomial.logpmf(n, alpha * shares, n.sum())
            - multinomial.logpmf(n, n.sum(), shares)
            for n in children
        )
        for alpha in CONCENTRATIONS
    ]
    assert split.kind == EVERY_VALUE
    assert split.gain == pytest.approx(max(factors) - log(len(CONCENTRATIONS)))


def test_skipping_between_events_agrees_with_a_plain_run():
    sample = sample_of(Office(FETCH, horizon=150).log(4))
    events = Events.of(sample, [(column,) for column in sample.form.observations])
    positions = sample.steps_with(sample.form.reward)[::3]
    queries = Queries.of(sample, positions, positions % 2)
    arcs = (0, 3, 1), (1, FREE, 2), (1, 9, 0), (2, 12, 0)
    choices, counts, _ = stage_counts(events, queries, arcs, np.arange(len(events)))
    expected = np.zeros_like(counts)
    for choice, (at, row) in product(choices, enumerate(sample.rows)):
        if at in sample.stream.bounds:
            stage = 0
        expected[choice, stage, at % 2] += at in positions
        tests = ((s, events.tests[choice if e == FREE else e], t) for s, e, t in arcs)
        taken = (t for s, ((column, code),), t in tests if s == stage and row[column] == code)
        stage = next(taken, stage)
    assert np.array_equal(counts, expected)


def test_automata_that_differ_only_in_names_or_dead_arcs_are_one():
    plain = (0, 5, 1), (1, 7, 2), (2, 5, 0)
    assert canonical(((3, 5, 0), (0, 5, 8), (0, 5, 3), (8, 7, 3), (4, 1, 0), (8, 2, 8))) == plain


def test_the_first_action_is_searched_for_and_remembered():
    actions = np.random.default_rng(0).integers(3, size=(300, 12))
    rewards = (actions == actions[:, :1]) * (np.arange(12) > 0)
    log = langrdp.Episodes.from_arrays(actions, np.zeros((300, 13), int), rewards)
    (term,) = parse_memory("first(action)")
    assert term in set(langrdp.family("Memories").memories(log, []))
    rdp = langrdp.learn(log, memory="first(action)")
    for first, *steps in log[:20]:
        state = rdp.start(first)
        for action, seen, reward in steps:
            assert rdp.predict(state, action)[seen, reward] > 0.99
            state = rdp.step(state, action, seen)
