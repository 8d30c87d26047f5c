"""Folds, error bars, and the choice among learners."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

import langrdp
from langrdp.counting.stream import EVERYTHING, stream
from langrdp.counting.threads import open_shards
from langrdp.learning.options import Options
from langrdp.learning.part import Entry, NothingFoundError, Part
from langrdp.learning.selection.baselines import LAST_OBSERVATION, MEMORYLESS
from langrdp.learning.selection.choice import best_model
from langrdp.learning.selection.holdout import holdouts
from langrdp.learning.selection.losses import CLEARLY, Gain, Losses
from langrdp.model.replay import LOSS_UNIT
from tests.core.logs import echo_log

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")


def noise(n, length, kinds=2, seed=0):
    rng = np.random.default_rng(seed)
    actions, seen = rng.integers(2, size=(n, length)), rng.integers(kinds, size=(n, length + 1))
    return langrdp.Episodes.from_arrays(actions, seen, 0 * actions)


def firsts_in(shards, fold):
    def firsts(shard):
        events, bounds, _ = stream(shard, fold)
        return events[bounds[:-1]].tolist()

    return shards.ask(firsts)


def named(n):
    """Episodes that their first observations tell apart."""
    nothing = np.zeros((n, 2))
    return langrdp.Episodes.from_arrays(nothing, np.c_[np.arange(n), nothing], nothing)


@pytest.mark.parametrize("n", [3, 10, 21, 100])
def test_each_episode_is_held_out_once_and_shares_are_even(n):
    log, held_out = named(n), []
    with open_shards(log) as shards:
        everyone = firsts_in(shards, EVERYTHING)
        for holdout in holdouts(Part(log, shards, EVERYTHING)):
            fold = firsts_in(shards, holdout.held_out)
            assert abs(len(fold) - n / 5) < 1
            assert sorted(fold + firsts_in(shards, holdout.training.fold)) == sorted(everyone)
            held_out += fold
    assert sorted(held_out) == sorted(everyone)


def test_a_group_is_held_out_whole():
    rows = [
        {"episode": e, "who": e % 7, "action": a, "observation": f"p{e % 7}", "reward": 0}
        for e in range(70)
        for a in (None, "a", "a")
    ]
    log = langrdp.read_episodes(rows, group="who")
    with open_shards(log) as shards:
        for holdout in holdouts(Part(log, shards, EVERYTHING)):
            held_out, training = (
                set(firsts_in(shards, fold)) for fold in (holdout.held_out, holdout.training.fold)
            )
            assert (len(held_out | training), held_out & training) == (7, set())


def test_the_error_bar_is_students_by_cluster():
    saved = np.random.default_rng(0).integers(10_000, size=6)
    sums = np.zeros((6, 2, 3), int)
    sums[:, 1, 0] = saved
    gain = Losses(np.arange(6), np.full(6, 10), sums).gain(0, 1)
    test = stats.ttest_1samp(saved * LOSS_UNIT / 10, 0)
    interval = test.confidence_interval(2 * stats.norm.cdf(2) - 1)
    assert (gain.mean - gain.margin(2), gain.mean + gain.margin(2)) == pytest.approx(interval)


@pytest.mark.parametrize("n", [3, 5, 10])
def test_a_few_long_episodes_show_their_memory(n):
    rdp = langrdp.learn(echo_log(n, 300, seed=n))
    assert rdp.n_states <= 4
    assert rdp.evidence.log_loss.history_matters


@pytest.mark.parametrize("seed", range(5))
def test_a_small_log_uses_every_fold_and_no_simpler_model_beats_the_choice(seed):
    loss = langrdp.learn(noise(21, 10, 3, seed)).evidence.log_loss
    assert (loss.steps, loss.history_matters) == (210, False)
    assert loss.model <= min(loss.memoryless, loss.last_observation)


@dataclass
class Fixed:
    name: str
    structure: object

    def search(self, part, start=None):
        if not self.structure:
            raise NothingFoundError("it was told so")
        return self.structure


@pytest.mark.parametrize(("sticky", "winner"), [(0.5, "first"), (0.1, "second")])
def test_a_later_learner_must_be_clearly_better(sticky, winner):
    seen = np.cumsum(np.random.default_rng(0).random((100, 11)) < sticky, axis=1) % 2
    log = langrdp.Episodes.from_arrays(np.zeros((100, 10)), seen, np.zeros((100, 10)))
    learners = [Fixed("none", None), Fixed("first", MEMORYLESS), Fixed("second", LAST_OBSERVATION)]

    def entrants(part):
        found = (Entry.of(each, part) for each in (MEMORYLESS, LAST_OBSERVATION, *learners))
        return list(filter(None, found))

    with open_shards(log) as shards:
        rdp = best_model(Part(log, shards, EVERYTHING), entrants, Options())
    assert rdp.evidence.reason.startswith(f"The choice was {winner}.")


def test_a_log_with_thousands_of_observations_gets_a_model_and_its_evidence():
    loss = langrdp.learn(noise(1_000, 30, kinds=6_000)).evidence.log_loss
    assert loss.model == pytest.approx(np.log(6_000), rel=0.05)


def test_a_simpler_model_is_not_chosen_if_it_forgets_which_actions_are_on_offer():
    rng = np.random.default_rng(0)
    seen = rng.integers(2, size=(200, 6))
    log = langrdp.Episodes.from_arrays(seen[:, :-1], seen, seen[:, :-1])
    rdp = langrdp.learn(log)
    assert [bool(rdp.predict(rdp.start(o), a)) for o in (0, 1) for a in (0, 1)] == [1, 0, 0, 1]


def test_a_learner_that_is_far_behind_is_searched_once_and_no_fold_starts_from_another():
    seen = np.cumsum(np.random.default_rng(0).random((300, 11)) < 0.1, axis=1) % 2
    log = langrdp.Episodes.from_arrays(np.zeros((300, 10)), seen, np.zeros((300, 10)))
    searches = []

    class Watched(Fixed):
        def search(self, part, start=None):
            searches.append((self.name, part.fold == EVERYTHING, start is not None))
            return self.structure

    learners = MEMORYLESS, LAST_OBSERVATION, Watched("good", LAST_OBSERVATION)
    learners += (Watched("poor", MEMORYLESS),)
    with open_shards(log) as shards:
        whole = Part(log, shards, EVERYTHING)
        rdp = best_model(whole, lambda part: [Entry.of(it, part) for it in learners], Options())
    assert searches.count(("poor", False, False)) == 1
    assert searches.count(("good", False, False)) == 5
    assert searches[6:] == [("good", True, True)]
    assert "no less for poor" in rdp.evidence.reason


def test_the_chance_of_winning_is_that_of_simulated_contests():
    """Each has a gain of its own, and is looked at after 200 of its 1,000 clusters."""
    rng, steps = np.random.default_rng(0), np.ones(1_000)
    contests = rng.normal(rng.uniform(-0.4, 0.5, (3_000, 1)), size=(3_000, 1_000))
    chances = np.array([Gain.of(c[:200], steps[:200]).chance_of_winning(0.2, 0) for c in contests])
    wins = np.array([Gain.of(each, steps).exceeds(CLEARLY) for each in contests])
    for low, high in pairwise([0, 0.1, 0.5, 0.9, 1]):
        among = (low <= chances) & (chances <= high)
        assert wins[among].mean() == pytest.approx(chances[among].mean(), abs=0.07)
