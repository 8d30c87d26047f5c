import operator
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from langrdp import Episodes, LangRDPError
from langrdp.episodes.keys import mix, unmix
from langrdp.episodes.reward_bins import RewardHistogram

ACTIONS = [["b", "a"], ["a", "a"]]
OBSERVATIONS = [[None, 4, (1, 2)], ["x", "4", True]]
REWARDS = [[0, 1], [-0.0, 2.5]]


def with_rewards(rewards):
    shape = len(rewards), 1
    return Episodes.from_arrays(np.zeros(shape), np.zeros((len(rewards), 2)), rewards[:, None])


def test_labels_match_by_text_and_come_back_as_given():
    episodes = Episodes.from_arrays(ACTIONS, OBSERVATIONS, REWARDS)
    assert list(episodes) == [
        [None, ("b", 4, 0), ("a", (1, 2), 1)],
        ["x", ("a", 4, 0), ("a", True, 2.5)],
    ]
    assert episodes.alphabet.rewards == (0, 1, 2.5)


def test_vectors_become_tuples():
    episodes = Episodes.from_arrays([[0]], np.array([[[1, 2], [3, 4]]]), np.float32([[0.1]]))
    assert list(episodes) == [[(1, 2), (0, (3, 4), 0.1)]]


def test_codes_drop_unused_labels_and_ignore_padding():
    episodes = Episodes.from_codes(
        np.array([[2, 0], [0, -1]]),
        np.array([[1, 0, 0], [1, 1, 99]]),
        np.array([[1, 2], [3, np.nan]]),
        action_labels=["z", "unused", "y"],
        observation_labels=["q", "p"],
        lengths=[2, 1],
    )
    assert list(episodes) == [["p", ("y", "q", 1), ("z", "q", 2)], ["p", ("z", "p", 3)]]
    assert episodes.alphabet.actions == ("y", "z")


@pytest.mark.parametrize(
    ("options", "horizon", "ended"),
    [
        ({}, 2, [False, False]),
        ({"ended": [True, True]}, 2, [True, True]),
        ({"horizon": 3}, 3, [True, True]),
        ({"lengths": [2, 1]}, 2, [True, True]),
        ({"lengths": [2, 1], "horizon": 2}, 2, [False, True]),
        ({"lengths": [2, 1], "ended": [True, False]}, 2, [True, False]),
    ],
)
def test_horizons_and_endings(options, horizon, ended):
    episodes = Episodes.from_arrays(ACTIONS, OBSERVATIONS, REWARDS, **options)
    assert (episodes.horizon, episodes.ended.tolist()) == (horizon, ended)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": ACTIONS}, r"observations has shape \(2, 2\).*\(2, 3\)"),
        ({"actions": [["a", "b"], ["a"]]}, "actions has shape"),
        ({"actions": [["a", None], ["a", "b"]]}, "blank"),
        ({"rewards": [[0, 1], [2]]}, "pass lengths="),
        ({"rewards": [[0, "x"], [2, 3]]}, "rewards cannot be read"),
        ({"rewards": [[0, 1], [np.inf, 3]]}, r"rewards\[1, 0\] is inf"),
        ({"rewards": []}, "rewards has shape"),
        ({"lengths": [1, 3]}, "from 0 to 2"),
        ({"lengths": [0, 0]}, "no steps"),
        ({"ended": [True]}, "ended has shape"),
        ({"horizon": 1}, "episode of 2 steps.*horizon is 1"),
    ],
)
def test_bad_arrays_are_refused(change, message):
    arrays = {"actions": ACTIONS, "observations": OBSERVATIONS, "rewards": REWARDS}
    with pytest.raises(LangRDPError, match=message):
        Episodes.from_arrays(**arrays | change)


def test_continuous_observations_are_kept_and_continuous_actions_refused():
    numbers = np.random.default_rng(0).random((20, 4))
    assert (
        Episodes.from_arrays(np.zeros((20, 3)), numbers, np.zeros((20, 3)))[0][0] == numbers[0, 0]
    )
    with pytest.raises(LangRDPError, match=r"continuous.*digitize"):
        Episodes.from_arrays(numbers[:, 1:], np.zeros((20, 4)), np.zeros((20, 3)))


def test_rewards_are_binned_only_when_many():
    assert with_rewards(np.arange(32.0)).alphabet.reward_bins is None
    assert with_rewards(np.arange(33.0)).alphabet.reward_bins[0] == (0, 0)


def test_bins_keep_signs_apart_and_rewards_exact():
    rewards = np.append(np.random.default_rng(0).normal(1, 2, 2000), [0, 0, 1e-300])
    episodes = with_rewards(rewards)
    alphabet = episodes.alphabet
    assert 7 <= len(alphabet.reward_bins) <= 9
    assert (0, 0) in alphabet.reward_bins
    assert episodes.exact_rewards.tolist() == rewards.tolist()
    codes = alphabet.step_reward[episodes.steps]
    for code, (least, greatest) in enumerate(alphabet.reward_bins):
        inside = rewards[codes == code]
        assert (least, greatest) == (inside.min(), inside.max())
        assert least <= alphabet.rewards[code] <= greatest
        assert np.sign(least) == np.sign(greatest)
        assert len(inside) < 400


@pytest.mark.parametrize("sign", [1, -1])
def test_rare_payoffs_do_not_share_a_bin_with_noise(sign):
    rng = np.random.default_rng(0)
    rewards = np.concatenate([rng.uniform(1, 2, 2000), rng.uniform(90, 110, 20), [1e6]])
    bins = np.abs(with_rewards(sign * rewards).alphabet.reward_bins)
    assert all(max(ends) <= 2 * min(ends) for ends in bins)


@given(st.lists(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=40), min_size=1, max_size=5))
def test_bins_do_not_depend_on_sharding(shards):
    def histogram(rewards):
        return RewardHistogram.of(np.array(rewards), np.ones(len(rewards), int))

    whole = histogram([reward for shard in shards for reward in shard])
    assert reduce(operator.add, map(histogram, reversed(shards))).bins() == whole.bins()


@given(st.integers(0, 2**64 - 1))
def test_unmix_undoes_mix(key):
    assert unmix(mix(np.array([key], np.uint64)))[0] == key


def test_mix_is_splitmix64():
    assert mix(np.zeros(1, np.uint64))[0] == 0xE220A8397B1DCDAF
