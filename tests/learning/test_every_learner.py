"""What holds of a model, whichever learner made it."""

import os
import subprocess
import sys
from collections import Counter, defaultdict
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import langrdp
from tests.core.logs import Sharded, echo_log, log_of, path_of, quiet_plan, saved

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")

LEARNERS = {
    "language": langrdp.adact_h,
    "prefix": partial(langrdp.adact_h, test=langrdp.PrefixTest(threshold=0.3)),
    "sketch": partial(langrdp.adact_h, test=langrdp.SketchTest(threshold=0.3)),
    "learn": langrdp.learn,
}
LOG = echo_log(2500, 4, seed=0, ragged=True)


@cache
def model_of(name):
    return LEARNERS[name](LOG)


@pytest.fixture(params=LEARNERS)
def name(request):
    return request.param


def check_against_log(rdp, log):
    """The model's predictions are the frequencies of the steps that the log takes in each state."""
    outcomes, bin_of = defaultdict(Counter), rdp.alphabet.reward_code
    for trace in log:
        for state, (action, seen, reward) in zip(path_of(rdp, trace), trace[1:], strict=False):
            outcomes[state, action][seen, bin_of(reward)] += 1
    for state, action in product(range(rdp.n_states), rdp.alphabet.actions):
        counts = outcomes[state, action]
        expected = {outcome: n / counts.total() for outcome, n in counts.items()}
        predicted = {(o, bin_of(r)): p for (o, r), p in rdp.predict(state, action).items()}
        assert predicted == pytest.approx(expected)
    assert (rdp.n_episodes, rdp.n_steps) == (len(log), log.n_steps)
    assert rdp.logged_return == pytest.approx(sum(r for t in log for *_, r in t[1:]) / len(log))


def test_predictions_are_the_logs_frequencies(name):
    check_against_log(model_of(name), LOG)


def test_step_is_total(name):
    rdp = model_of(name)
    labels = ["a", "x", "never seen", None, 7, (1, 2)]
    assert all(0 < rdp.start(label) < rdp.n_states for label in labels)
    for move in product(range(rdp.n_states), labels, labels):
        assert 0 < rdp.step(*move) < rdp.n_states


def test_the_dfa_accepts_every_logged_episode(name):
    rdp = model_of(name)
    dfa = rdp.to_dfa()
    assert dfa.states == {*range(rdp.n_states), "sink"}
    assert all(dfa.accepts_input(rdp.alphabet.word(trace)) for trace in set(map(tuple, LOG)))


def test_saving_and_loading_changes_nothing(name, tmp_path):
    rdp = model_of(name)
    text = saved(rdp, tmp_path)
    loaded = langrdp.load(tmp_path / "model.json")
    assert saved(loaded, tmp_path) == text
    assert loaded.evidence == rdp.evidence
    assert all(loaded.memory.separator(q) == rdp.memory.separator(q) for q in range(rdp.n_states))
    assert quiet_plan(loaded).value_interval == quiet_plan(rdp).value_interval


@pytest.mark.parametrize(("shards", "threads", "memory"), [(2, 1, 2**30), (5, 3, 2**30), (2, 2, 0)])
def test_shards_threads_and_spilling_change_nothing(
    name, shards, threads, memory, tmp_path, monkeypatch
):
    expected = saved(model_of(name), tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("langrdp.counting.threads.thread_count", lambda: threads)
        rdp = LEARNERS[name](Sharded(LOG, shards, memory))
    assert saved(rdp, tmp_path) == expected


def test_the_order_of_rows_changes_nothing(name, tmp_path):
    path = tmp_path / "log.csv"
    langrdp.write_episodes(echo_log(500, 4, seed=1, ragged=True), path)
    expected = saved(LEARNERS[name](langrdp.read_episodes(path)), tmp_path)
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *np.random.default_rng(0).permutation(rows)]))
    assert saved(LEARNERS[name](langrdp.read_episodes(path)), tmp_path) == expected


def test_the_hash_seed_changes_nothing(tmp_path):
    script = (
        "import sys; from tests.learning.test_every_learner import LEARNERS, model_of\n"
        "for name in LEARNERS: model_of(name).save(f'{sys.argv[1]}/{name}.json')"
    )
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    subprocess.run(
        [sys.executable, "-c", script, tmp_path],
        env=os.environ | {"PYTHONHASHSEED": seed},
        cwd=Path(__file__).parents[2],
        check=True,
    )
    for name in LEARNERS:
        assert (tmp_path / f"{name}.json").read_text() == saved(model_of(name), tmp_path)


def random_traces(n, horizon, actions="ab", observations="xy"):
    rng = np.random.default_rng(0)

    def step():
        return str(rng.choice(list(actions))), str(rng.choice(list(observations))), rng.integers(2)

    return [[observations[0], *(step() for _ in range(horizon))] for _ in range(n)]


def cut_short(traces):
    return [trace[: 2 + i % (len(trace) - 1)] for i, trace in enumerate(traces)]


DEGENERATE = {
    "one step": lambda: log_of(random_traces(1, 1)),
    "one episode": lambda: log_of(random_traces(1, 12)),
    "horizon 1": lambda: log_of(random_traces(50, 1)),
    "few episodes of one step": lambda: log_of(random_traces(5, 1)),
    "some with no steps": lambda: log_of([["z"], *random_traces(30, 2), ["x"]]),
    "only one with steps": lambda: log_of([["x"]] * 40 + random_traces(1, 2)),
    "one action": lambda: log_of(random_traces(40, 3, actions="a")),
    "one observation": lambda: log_of(random_traces(40, 3, observations="x")),
    "one kind of step": lambda: log_of([["x", *[("a", "x", 0)] * 3]] * 40),
    "no first observation": lambda: log_of([[None, *t[1:]] for t in random_traces(40, 2)]),
    "all truncated": lambda: log_of(cut_short(random_traces(40, 3)), ended=[False] * 40),
    "far short of its horizon": lambda: log_of(cut_short(random_traces(10, 3)), horizon=50),
}


@pytest.mark.parametrize("kind", DEGENERATE)
def test_a_degenerate_log_is_learned_saved_and_planned_on(name, kind, tmp_path):
    log = DEGENERATE[kind]()
    saved(LEARNERS[name](log), tmp_path)
    rdp = langrdp.load(tmp_path / "model.json")
    check_against_log(rdp, log)
    assert log.ended.any() or not any(map(rdp.end_probability, range(rdp.n_states)))
    policy = langrdp.plan(rdp)
    low, high = policy.value_interval
    assert low - 1e-9 <= policy.value <= high + 1e-9
    assert 0 <= policy.value <= log.horizon
    assert {policy.action(q, 0) for q in range(rdp.n_states)} <= set(log.alphabet.actions)


def test_binned_rewards_keep_their_exact_means(name):
    rng = np.random.default_rng(0)
    actions = rng.integers(2, size=(400, 1))
    rewards = rng.lognormal(actions, 1.0)
    log = langrdp.Episodes.from_arrays(actions, np.zeros((400, 2), int), rewards)
    rdp = LEARNERS[name](log)
    assert len(rdp.alphabet.rewards) <= 8 + 3  # the tail has its own bins
    check_against_log(rdp, log)
    assert langrdp.plan(rdp).value == pytest.approx(rewards[actions == 1].mean())


def test_progress_is_reported(name):
    calls = []
    LEARNERS[name](echo_log(100, 3, seed=0), progress=lambda *call: calls.append(call))
    assert calls
    assert all(isinstance(stage, str) and 0 <= done <= total for stage, done, total in calls)


def test_an_interrupt_leaves_no_spilled_file(name, tmp_path, monkeypatch):
    def interrupt(*_):
        assert list(tmp_path.glob("langrdp-*"))
        raise KeyboardInterrupt

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        LEARNERS[name](Sharded(LOG, 2, memory=0), progress=interrupt)
    assert not list(tmp_path.iterdir())


def test_only_episodes_are_learned_from(name):
    with pytest.raises(langrdp.LangRDPError, match="read_episodes"):
        LEARNERS[name]("log.csv")
