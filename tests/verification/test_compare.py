import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import langrdp
from langrdp.core.errors import ArgumentError
from langrdp.strategies import rdps
from tests.verification.oracles import model, starts


def ring(length, horizon=10, pays=(1, 100), starts=(("start", 1, 100),)):
    """A cycle of states. Leaving every third pays, and leaving the last pays as `pays` says."""
    moves = [(q, "go", "x", int(q % 3 == 0), q + 1, 100) for q in range(1, length)]
    last = [(length, "go", "x", pays[0], 1, pays[1]), (length, "go", "y", 0, 1, 100 - pays[1])]
    return model(moves + last, horizon, starts=starts)


def distance(one, other):
    return sum(abs(one.get(key, 0) - other.get(key, 0)) for key in one | other) / 2


def first_difference(a, b, tolerance):
    """The length of the shortest telling history, by trying every history."""
    if distance(starts(a), starts(b)) > tolerance:
        return 0
    queue = [(1, a.start(o), b.start(o)) for o in starts(a) if o in starts(b)]
    for length, p, q in queue:
        ends = [m.end_probability(s) * (length > 1) for m, s in ((a, p), (b, q))]
        if abs(ends[0] - ends[1]) > tolerance:
            return length
        for action in "ab" if max(ends) < 1 else "":  # both must allow the history to go on
            one = a.predict(p, action) if action in a.alphabet.actions else {}
            other = b.predict(q, action) if action in b.alphabet.actions else {}
            if bool(one) != bool(other) or distance(one, other) > tolerance:
                return length
            if length < min(a.horizon, b.horizon):
                shared = one.keys() & other.keys()
                queue += [
                    (length + 1, a.step(p, action, o), b.step(q, action, o)) for o, _ in shared
                ]
    return None


@given(rdps())
def test_a_model_is_equivalent_to_itself(rdp):
    result = langrdp.compare(rdp, rdp, tolerance=0)
    assert result and result.gap == 0 and result.history is None


SMALL = rdps(actions=["a"], observations=["x"], rewards=[0, 1], max_horizon=6)


@given(SMALL, SMALL, st.sampled_from([0.0123, 0.4567, 0.8912]))
def test_the_history_is_as_short_as_any(a, b, tolerance):
    history = langrdp.compare(a, b, tolerance=tolerance).history
    assert (None if history is None else len(history)) == first_difference(a, b, tolerance)


def test_models_of_different_sizes_can_be_equivalent():
    assert langrdp.compare(ring(3), ring(6), tolerance=0, horizon=10**9).equivalent


def test_a_late_difference_is_found_only_within_the_horizon():
    result = langrdp.compare(ring(3), ring(6, pays=(5, 100)))
    assert (result.equivalent, result.gap, result.action) == (False, 1, "go")
    assert [step.reward for step in result.history[1:]] == [0, 0, 1, 0, 0]
    assert 'what follows "go"' in str(result)
    assert langrdp.compare(ring(3), ring(6, pays=(5, 100)), horizon=5)


def test_the_tolerance_is_on_total_variation():
    assert langrdp.compare(ring(3), ring(3, pays=(1, 90)), tolerance=0.1).gap == pytest.approx(0.1)
    assert not langrdp.compare(ring(3), ring(3, pays=(1, 90)), tolerance=0.09)


def test_first_observations_count():
    result = langrdp.compare(ring(3), ring(3, starts=[("elsewhere", 1, 100)]))
    assert result.history == [] and "first observation" in result.reason


def test_two_large_logs_of_one_world_give_equivalent_models():
    world = langrdp.envs.make("tmaze")
    assert langrdp.compare(*(langrdp.adact_h(world.sample(20_000, seed)) for seed in (0, 1)))


def test_rewards_in_different_bins_are_compared_by_sign():
    def learned(seed, sign):
        rewards = sign * np.random.default_rng(seed).uniform(1, 2, (200, 1))
        log = langrdp.Episodes.from_arrays(np.zeros((200, 1)), np.zeros((200, 2)), rewards)
        return langrdp.adact_h(log)

    with pytest.warns(langrdp.LangRDPWarning, match="signs"):
        assert langrdp.compare(learned(0, 1), learned(1, 1))
        assert not langrdp.compare(learned(0, 1), learned(1, -1))


def test_bad_arguments_are_named():
    with pytest.raises(ArgumentError, match="tolerance=5"):
        langrdp.compare(ring(3), ring(3), tolerance=5)
    with pytest.raises(ArgumentError, match="second="):
        langrdp.compare(ring(3), None)


def dice(rng, chances, tries):
    """A ring of states, in each of which a die was thrown so many times."""
    moves = [
        (q, "throw", f"face{face}", 0, q % len(chances) + 1, int(times))
        for q, own in enumerate(chances, 1)
        for face, times in enumerate(rng.multinomial(tries, own))
        if times
    ]
    return model(moves, len(chances), starts=[("start", 1, tries)])


def test_noise_is_seldom_taken_for_a_difference_however_many_predictions_there_are():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1, 1, 1], 30)
    results = [langrdp.compare(dice(rng, chances, 200), dice(rng, chances, 80)) for _ in range(60)]
    assert not any(result.equivalent for result in results)
    assert sum(result.beyond_noise for result in results) <= 3


def test_a_real_difference_is_found_behind_noise():
    rng, fair = np.random.default_rng(0), [[0.5, 0.5]] * 9
    first, second = dice(rng, [*fair, [0.5, 0.5]], 200), dice(rng, [*fair, [0.8, 0.2]], 200)
    result = langrdp.compare(first, second, tolerance=0.01)
    assert len(result.history) < 10 == len(result.clear_history) and result.beyond_noise
    assert result.clear_action == "throw" and "first difference beyond" in str(result)


def test_the_p_value_is_that_of_an_exact_test():
    result = langrdp.compare(ring(3), ring(3, pays=(1, 90)))
    all_in_one_log = math.comb(100, 10) / math.comb(200, 10)
    assert result.p_value == pytest.approx(2 * all_in_one_log * result.n_compared)

    coin = model([(1, "go", "x", 0, 1, 12)], 1, starts=[("start", 1, 12)])
    fair = langrdp.envs.World(
        actions=["go"],
        start=[(1, 0, "start")],
        step=lambda s, a: [(0.5, 0, "x", 0), (0.5, 0, "y", 0)],
        horizon=1,
    )
    result = langrdp.compare(fair, coin)
    assert result.p_value == pytest.approx(2 * 0.5**12 * result.n_compared)


def test_an_action_that_a_log_never_tried_is_no_evidence():
    both = model([(1, "a", "x", 0, 1, 900), (1, "b", "x", 0, 1, 900)], 3)
    result = langrdp.compare(both, model([(1, "a", "x", 0, 1, 900)], 3))
    assert not result.equivalent and not result.beyond_noise
