"""What a model cannot see is warned of, by its cause, and a clean log draws no warning."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

import langrdp
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.learning.evidence.diagnostics import wrong_return
from langrdp.learning.part import Part
from langrdp.model.endings import EndingRule, Hazard, Node


def heard(log):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        langrdp.learn(log)
    return " ".join(str(warning.message) for warning in caught)


def bandit(chances, *, seen=False):
    """`chances` gives each episode's chance of pay for each of two arms."""
    rng = np.random.default_rng(0)
    arms = rng.integers(2, size=(len(chances), 8))
    paid = rng.random(arms.shape) < np.take_along_axis(np.array(chances), arms, axis=1)
    return langrdp.Episodes.from_arrays(arms, np.pad(paid * seen, ((0, 0), (1, 0))), paid)


def test_rewards_that_predict_are_remembered_or_else_named():
    chances = np.random.default_rng(1).permuted([[0.9, 0.1]] * 400, axis=1)
    assert not heard(bandit(chances)) and langrdp.learn(bandit(chances)).reads_rewards
    assert not heard(bandit(chances, seen=True))
    with pytest.warns(langrdp.LangRDPWarning, match="Past rewards help"):
        langrdp.learn(bandit(chances), test=langrdp.LanguageTest())


@pytest.mark.parametrize("chance", [np.linspace(0.3, 0.7, 1_000), np.repeat([0.6, 0.3], 500)])
def test_drift_is_named(chance):
    said = heard(bandit(np.transpose([chance, 0.5 + 0 * chance])))
    assert "drift" in said
    assert "Past rewards" not in said


@pytest.mark.parametrize("name", ["tmaze", "cheese", "tiger", "parity"])
def test_a_clean_log_draws_no_warning(name):
    assert not heard(langrdp.envs.make(name).sample(500))


def test_a_logging_policy_that_improves_is_no_drift():
    rng = np.random.default_rng(0)
    arms = (rng.random((1_000, 8)) < np.linspace(0.1, 0.9, 1_000)[:, None]).astype(int)
    paid = rng.random(arms.shape) < 0.2 + 0.6 * arms
    assert not heard(langrdp.Episodes.from_arrays(arms, np.zeros((1_000, 9)), paid))


def test_a_model_that_does_not_give_back_the_logs_return_is_named():
    log = langrdp.read_episodes([["s"] + [("a", "s", 1)] * n for n in range(50, 80)])
    rdp = langrdp.learn(log)
    geometric = replace(rdp, ending=Hazard(EndingRule(Node(0, 30), Node(29, log.n_steps - 1))))
    with open_shards(log) as shards:
        whole = Part(log, shards, EVERYTHING)
        assert not list(wrong_return(rdp, whole, 1))
        assert "where the log earned 64.5" in " ".join(wrong_return(geometric, whole, 1))
