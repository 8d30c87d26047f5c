"""The evidence beyond the choice of a model: its Markov rival, its subjects and its stability."""

from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import langrdp
from langrdp import envs
from langrdp.counting.stream import stream_of
from langrdp.learning.evidence.shuffling import shuffle
from tests.core.logs import saved

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")

RNG = np.random.default_rng


def evidence(symbols, **options):
    log = langrdp.read_sequences(np.asarray(symbols, int).tolist())
    return langrdp.learn(log, **{"effort": 0.1} | options).evidence.log_loss


def echoes(lag, n, length=20, right=0.85):
    """Each symbol tends to be the one `lag` steps before it."""
    symbols = 1 * (RNG(0).random((n, length)) > right)
    symbols[:, :lag] = RNG(1).integers(2, size=(n, lag))
    for t in range(lag, length):
        symbols[:, t] ^= symbols[:, t - lag]
    return symbols


def subjects(n, sessions, steps=10):
    """Each has its own chance of a 1."""
    seen = RNG(0).random((n, sessions, steps)) < RNG(1).beta(1, 1, (n, 1, 1))
    rows = [(*place, "go", int(seen[place]), 0) for place in np.ndindex(seen.shape)]
    columns = ["subject", "session", "step", "action", "observation", "reward"]
    return pl.DataFrame(rows, columns, orient="row")


@pytest.fixture(scope="module")
def echo():
    return langrdp.learn(langrdp.read_sequences(echoes(2, 1000).tolist()), effort=0.1)


def test_the_markov_rival_has_the_planted_order_and_entropy(echo):
    loss, entropy = echo.evidence.log_loss, -(0.85 * np.log(0.85) + 0.15 * np.log(0.15))
    assert loss.markov.order == 2
    assert loss.markov.loss == pytest.approx((2 * np.log(2) + 18 * entropy) / 20, abs=0.03)
    assert loss.markov.loss == pytest.approx(loss.model, abs=0.003)
    assert loss.history_matters and "as well as the best Markov model" in " ".join(loss.remarks)


def test_a_missing_last_observation_costs_the_rival_nothing():
    log = [[None, *(("go", x, 0) for x in row), ("go", None, 0)] for row in echoes(1, 200, 5)]
    loss = langrdp.learn(langrdp.read_episodes(log), effort=0.1).evidence.log_loss
    assert loss.markov.loss == pytest.approx(loss.last_observation, abs=0.01)


def test_a_well_founded_model_is_stable(echo):
    stability = echo.evidence.log_loss.stability
    assert 0 < stability.shift < 0.02
    assert all(abs(states - echo.n_states) <= 2 for states in stability.states)


def test_the_evidence_is_saved_whole(tmp_path):
    rdp = langrdp.learn(envs.make("tmaze").sample(200, seed=0))
    saved(rdp, tmp_path)
    assert rdp.evidence.log_loss.markov and rdp.evidence.log_loss.stability
    assert langrdp.load(tmp_path / "model.json").evidence == rdp.evidence
    assert rdp.evidence.log_loss.history_matters


def test_a_shuffle_keeps_what_follows_each_observation():
    log = langrdp.read_sequences([RNG(n).integers(3, size=n).tolist() for n in range(40)])
    before = stream_of(log)
    after = shuffle(log.alphabet, before, RNG(0))
    episodes = [np.split(each.events, each.bounds[1:-1]) for each in (before, after)]
    for old, new in zip(*episodes, strict=True):
        assert Counter(pairwise(old)) == Counter(pairwise(new))
    assert np.mean(before.events != after.events) > 0.3


def test_subjects_that_merely_differ_have_no_memory():
    biased = RNG(0).random((150, 20)) < RNG(1).beta(1, 1, (150, 1))
    sticky = np.cumsum(RNG(0).random((150, 20)) < RNG(1).choice([0.1, 0.9], (150, 1)), axis=1) % 2
    for loss in map(evidence, (biased, sticky)):
        assert loss.gain > 3 * loss.standard_error and not loss.history_matters
        assert loss.finding.startswith("Subjects differ")


def test_a_cue_is_memory_though_what_follows_has_no_order():
    cue = RNG(0).integers(2, size=(100, 1))
    assert evidence(np.c_[cue + 2, RNG(1).random((100, 30)) < 0.2 + 0.6 * cue]).history_matters


def test_a_clock_is_time():
    loss = evidence(np.tile([0, 0, 0, 1], (50, 5)))
    assert loss.gains["time"].is_clear and not loss.history_matters


def test_shuffled_answers_of_real_students_have_no_memory(shared):
    table = pl.read_csv(shared / "data/choices/tutoring.csv").filter(pl.col("student") <= 400)
    lot = pl.Series(RNG(0).random(len(table)))
    shuffled = table.with_columns(lot=lot).with_columns(
        pl.col("correct").sort_by("lot").over("student")
    )
    columns = {"episode": ["student", "skill"], "step": "attempt", "observation": "correct"}
    options = {"action": None, "reward": None, "group": "student", "observed": "after"}
    real, fake = (
        langrdp.learn(langrdp.read_episodes(each, **columns, **options), effort=0.1).evidence
        for each in (table, shuffled)
    )
    assert real.log_loss.history_matters and fake.log_loss.subjects_differ
    assert "other groups" in real.reason


def test_error_bars_go_by_group():
    table, keys = subjects(12, 40), ["subject", "session"]
    by_episode, by_group = (
        langrdp.learn(langrdp.read_episodes(table, episode=keys, group=group), effort=0.1)
        for group in (None, "subject")
    )
    errors = [rdp.evidence.log_loss.standard_error for rdp in (by_episode, by_group)]
    assert errors[1] > 2 * errors[0]


def test_too_few_groups_are_said_to_be():
    log = langrdp.read_episodes(subjects(2, 10), episode=["subject", "session"], group="subject")
    with pytest.warns(langrdp.LangRDPWarning, match="groups cannot be held out"):
        assert "other episodes" in langrdp.learn(log, effort=0.1).evidence.reason
