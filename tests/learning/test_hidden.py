"""The hidden-state learner, against planted models and plain sums over paths."""

import json
from collections import Counter
from itertools import product

import numpy as np
import pytest

import langrdp
from benchmarks.strings import Problem, Source
from langrdp import envs
from langrdp.core.errors import ModelError
from langrdp.counting.stream import EVERYTHING, _stream
from langrdp.counting.threads import local_shards
from langrdp.export.summary import summary_facts, summary_lines
from langrdp.learning.hidden.em import Fit
from langrdp.learning.hidden.hmm import CARRIED, COUNT_UNIT, HMM
from langrdp.learning.hidden.learner import Hidden
from langrdp.learning.options import Options
from langrdp.learning.part import Entry, Part
from tests.learning.weather import RIGHT, STAY, STOP, weather

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")


def true_loss(log):
    """Of the planted model's filter, which reads no reward."""
    moves, total = np.array([[STAY, 1 - STAY], [1 - STAY, STAY]]), 0.0
    for _, *steps in log:
        belief = np.full(2, 0.5)
        for action, seen, reward in steps:
            paths = belief[:, None] * moves * np.roll([RIGHT, 1 - RIGHT], seen == "wet")
            total -= np.log(paths[int(reward < 0)].sum() if action == "out" else paths.sum())
            belief = paths.sum(axis=0) / paths.sum()
    return total / sum(len(trace) - 1 for trace in log)


def hidden_model(log, pieces=1, **options):
    with local_shards([lambda part=part: part for part in log.split(pieces)]) as shards:
        part, learner = Part(log, shards, EVERYTHING), Hidden(Options(**options))
        found = Entry.of(learner, part)
        return found and learner.search(part, found.structure).fit(part)


@pytest.fixture(scope="module")
def log():
    return langrdp.read_episodes(weather(250, 0), horizon=40)


@pytest.fixture(scope="module")
def rdp(log):
    return langrdp.learn(log)


def test_expected_counts_are_a_sum_over_all_paths():
    log = langrdp.read_episodes(weather(6, 0, STOP, steps=4), horizon=4)
    events, bounds, _ = _stream(log, EVERYTHING)
    rng, alphabet = np.random.default_rng(0), log.alphabet
    counts = rng.gamma(2, size=(alphabet.n_events, 3, 3))
    hmm = Fit(alphabet, counts, 5.0, np.full(len(alphabet.steps), -1)).hmm
    expected = np.zeros(counts.shape)
    for episode in np.split(events, bounds[1:-1]):
        paths = [(0, *path, 0) for path in product(range(3), repeat=len(episode) - 1)]
        chances = np.array([hmm.operators[episode, p[:-1], p[1:]].prod() for p in paths])
        for path, share in zip(paths, chances / chances.sum(), strict=True):
            np.add.at(expected, (episode, path[:-1], path[1:]), share)
    assert hmm.expected_counts(events) * COUNT_UNIT == pytest.approx(expected, abs=1e-3)


def test_expected_counts_add_exactly_and_do_not_overflow():
    log = langrdp.read_episodes(weather(500, 0, STOP), horizon=40)
    events, bounds, _ = _stream(log, EVERYTHING)
    counts = np.random.default_rng(0).gamma(2, size=(log.alphabet.n_events, 5, 5))
    hmm = Fit(log.alphabet, counts, 5.0, np.full(len(log.alphabet.steps), -1)).hmm
    parts = sum(map(hmm.expected_counts, np.split(events, bounds[1:-1])))
    assert np.array_equal(hmm.expected_counts(events), parts)
    certain = HMM(log.alphabet, np.ones((log.alphabet.n_events, 1, 1), np.float32))
    assert certain.expected_counts(np.zeros(3 * CARRIED, np.int32))[0] * COUNT_UNIT == 3 * CARRIED


def test_learn_finds_a_planted_hidden_state(rdp):
    assert "The choice was beliefs about a hidden state" in rdp.evidence.reason
    new = weather(200, 1)
    loss = langrdp.score(rdp, langrdp.read_episodes(new)).log_loss
    assert loss == pytest.approx(true_loss(new), abs=0.003)
    assert rdp.n_states < 100


def test_a_prediction_rests_on_no_more_steps_than_took_its_action(rdp, log):
    mdp, tries = rdp.mdp, np.bincount(log.alphabet.step_action[log.steps])
    samples, most = mdp.choice_samples[1:], tries[mdp.choice_action[1:]]
    assert (samples <= most + 1).all() and (samples > most / 3).all()
    assert (rdp.n_episodes, rdp.n_steps) == (250, 10_000)


def test_the_plan_earns_what_its_interval_says(rdp):
    policy, rng, returns = langrdp.plan(rdp), np.random.default_rng(2), []
    agent = policy.agent()
    for _ in range(400):
        state, earned = int(rng.integers(2)), 0
        agent.reset()
        for _ in range(40):
            earned += (1, -2)[state] * (agent.act() == "out")
            state ^= rng.random() >= STAY
            agent.observe(["dry", "wet"][state ^ (rng.random() >= RIGHT)])
        returns.append(earned)
    low, high = policy.value_interval
    assert 5 < low < np.mean(returns) < high


def test_shards_and_order_change_nothing(log, tmp_path):
    shuffled = log.take(np.random.default_rng(0).permutation(len(log)))
    hidden_model(log).save(tmp_path / "a.json")
    hidden_model(shuffled, pieces=3).save(tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()


def test_effort_scales_the_work(log, monkeypatch):
    work, counted = Counter(), HMM.expected_counts

    def metered(hmm, events):
        work[effort] += len(events)
        return counted(hmm, events)

    monkeypatch.setattr(HMM, "expected_counts", metered)
    for effort in (0.1, 1):
        assert hidden_model(log, effort=effort).memory.hidden_states == 2
    assert work[1] > 4 * work[0.1]


def test_many_states_fit_a_large_source_and_are_merged():
    source = Source.of(Problem("nondeterministic", 30, 6, 0.4, 2))
    rdp = hidden_model(langrdp.read_sequences(source.sample(6000, 0)), max_states=1500)
    new = source.sample(300, 1)
    found = langrdp.score(rdp, log := langrdp.read_sequences(new)).by_episode.sum()
    assert sum(map(source.log_probability, new)) - found < 0.04 * log.n_steps
    assert 24 <= rdp.memory.hidden_states < 64


def test_max_states_bounds_the_grid(log):
    assert 3 <= hidden_model(log, max_states=5).n_states <= 5


def test_endings_follow_the_belief():
    rdp = hidden_model(langrdp.read_episodes(weather(1500, 0, STOP), horizon=40))
    dry = wet = rdp.start()
    for _ in range(5):
        dry, wet = rdp.step(dry, "in", "dry"), rdp.step(wet, "in", "wet")
    assert rdp.end_probability(dry) < 0.06 and rdp.end_probability(wet) > 0.11


def test_no_hidden_state_is_spent_on_a_clock():
    traces = [trace[: 9 + 4 * (i % 3)] for i, trace in enumerate(weather(600, 0, steps=16))]
    log = langrdp.read_episodes(traces, horizon=40)
    rdp = hidden_model(log)
    assert rdp.memory.hidden_states == 2
    assert np.mean([len(trace) - 1 for trace in rdp.sample(300)]) == pytest.approx(12, abs=0.6)


def test_a_censored_observation_is_no_outcome():
    rdp = hidden_model(langrdp.read_episodes(weather(600, 0, steps=10, censored=True), horizon=10))
    chances = rdp.predict(rdp.start(), "in")
    assert chances == pytest.approx({("dry", 0): 0.5, ("wet", 0): 0.5}, abs=0.06)
    assert rdp.n_steps == 6000


def test_it_offers_nothing_where_nothing_is_hidden():
    rng = np.random.default_rng(0)
    walks = np.cumsum(rng.integers(2, size=(200, 21)), axis=1) % 4
    nothing = np.zeros((200, 20), int)
    assert hidden_model(langrdp.Episodes.from_arrays(nothing, walks, nothing)) is None
    wide = rng.integers(100, size=(200, 21))
    assert hidden_model(langrdp.Episodes.from_arrays(nothing, wide, nothing)) is None


def test_the_crisp_model_wins_where_it_predicts_as_well(monkeypatch):
    monkeypatch.setattr("langrdp.learning.portfolio.is_crisp", lambda _: False)  # let beliefs enter
    rdp = langrdp.learn(envs.make("cheese").sample(600, seed=0))
    assert "for beliefs about a hidden state" in rdp.evidence.reason
    assert not rdp.memory.hidden_states


def test_it_saves_loads_and_verifies(rdp, log, tmp_path):
    rdp.save(path := tmp_path / "model.json")
    again = langrdp.load(path)
    assert langrdp.score(again, log) == langrdp.score(rdp, log)
    assert summary_lines(langrdp.plan(again)) == summary_lines(langrdp.plan(rdp))
    assert again.to_dfa().accepts_input(rdp.alphabet.word(log[0]))
    verdict = langrdp.verify(again, '[A "wet"/R] .*', horizon=3)
    extremes = verdict.min_probability, verdict.max_probability
    assert extremes == pytest.approx((0.5, 0.5), abs=0.06)


@pytest.mark.parametrize(
    ("column", "value"),
    [("source", 10**9), ("event", 99), ("target", 0), ("chance", 7), ("samples", 0)],
)
def test_a_damaged_file_is_refused(rdp, tmp_path, column, value):
    rdp.save(path := tmp_path / "model.json")
    saved = json.loads(path.read_text())
    table, automaton = saved["first"][0], saved["memory"]["parts"][0]
    (automaton | table | table["transitions"])[column][3] = value
    path.write_text(json.dumps(saved))
    with pytest.raises(ModelError, match="damaged"):
        langrdp.load(path)


def test_the_hidden_states_are_shown_and_not_the_grid(rdp, tmp_path):
    policy = langrdp.plan(rdp)
    states = summary_facts(policy)["hidden_states"]
    paying = [
        sum(o["probability"] for o in state["outcomes"] if o["reward"] == 1) for state in states
    ]
    assert sorted(paying) == pytest.approx([0, 1], abs=0.03)
    langrdp.draw(rdp, tmp_path / "hidden.dot", policy=policy)
    langrdp.draw(rdp, tmp_path / "grid.dot", policy=policy, max_states=6)
    langrdp.write_report(rdp, tmp_path / "report.html")
    assert (tmp_path / "hidden.dot").read_text().count("hidden-") == 2
    assert (tmp_path / "grid.dot").read_text().count('"state-') == 6
    assert "Hidden state B" in (tmp_path / "report.html").read_text("utf-8")
