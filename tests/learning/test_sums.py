"""Sums of small effects, fading traces, cuts of numbers, and what a gain is made of."""

from functools import cache

import gymnasium
import numpy as np
import pytest
from scipy.special import expit

import langrdp
from benchmarks.planted import PLANTED, found_in, simulated, win_stay
from langrdp.gym import collect
from langrdp.model.mixture import Mixture

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_chooser_comes_back(name):
    log_of, is_right = PLANTED[name]
    assert is_right(found_in(log_of(0)))


@cache
def thermostat():
    """Cooling pays above 0.3, and waiting below it."""
    rng = np.random.default_rng(0)
    heat, cools = rng.normal(size=(400, 9)), rng.integers(2, size=(400, 8))
    return langrdp.learn(
        langrdp.Episodes.from_arrays(cools, heat, 1.0 * (cools == (heat[:, :-1] > 0.3)))
    )


def test_numbers_are_cut_where_they_matter_and_a_saved_model_takes_them_raw(tmp_path):
    thermostat().save(tmp_path / "model.json")
    agent = langrdp.plan(langrdp.load(tmp_path / "model.json")).agent()
    for heat in (-7.123, 0.1234, 0.5678, 9.87):
        agent.reset(heat)
        assert agent.act() == (heat > 0.3)


def test_a_calendar_is_time_and_not_history():
    rng = np.random.default_rng(0)
    rains = rng.random((400, 20)) < np.where(np.arange(20) % 10 < 5, 0.1, 0.9)
    loss = langrdp.learn(langrdp.read_sequences(rains.astype(int).tolist())).evidence.log_loss
    assert [name for name, share in loss.gains.items() if share.is_clear][-1] == "time"
    assert not loss.history_matters


def test_a_memory_that_holds_only_the_present_inputs_is_no_history():
    log = collect(gymnasium.make("Blackjack-v1"), 5000, seed=1)
    assert not langrdp.learn(log).evidence.log_loss.history_matters


def test_one_chooser_who_meets_other_stimuli_does_not_differ_from_itself():
    def log(seed, stimuli, slope):
        rng = np.random.default_rng(seed)
        seen = rng.choice([-2, -1, 1, 2], (40, 61), p=stimuli)
        chose = rng.random((40, 60)) < expit(slope * seen[:, :-1])
        return langrdp.Episodes.from_arrays(chose.astype(int), seen, np.zeros((40, 60)))

    left, right = [0.4, 0.3, 0.2, 0.1], [0.1, 0.2, 0.3, 0.4]
    assert langrdp.differ(log(0, left, 1), log(1, right, 1), of="actions").p_value > 0.05
    assert langrdp.differ(log(0, left, 1), log(1, right, 0.3), of="actions").p_value < 0.01


def test_a_mixture_is_drawn_as_its_kinds_and_a_sum_as_its_weights(tmp_path):
    chooser = langrdp.learn(simulated(0, win_stay), of="actions")
    langrdp.draw(Mixture((chooser, chooser), (0.75, 0.25)), tmp_path / "kinds.svg")
    picture = (tmp_path / "kinds.svg").read_text()
    assert "Kind 1: 75%" in picture and "Kind 2: 25%" in picture
    assert picture.count("last step only") == 2
