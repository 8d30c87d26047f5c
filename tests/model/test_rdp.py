from itertools import product

import numpy as np
import pytest

import langrdp
from tests.core.logs import echo_log, log_of, path_of


def exact(traces, **options):
    """A model that tells apart any histories whose futures differ at all."""
    return langrdp.adact_h(log_of(traces, **options), langrdp.PrefixTest(threshold=0.01))


def test_the_dfa_accepts_just_the_traces_that_the_model_supports():
    rdp = langrdp.adact_h(echo_log(3_000, 3, seed=0, fidelity=1))
    dfa, steps = rdp.to_dfa(), list(product("ab", "xy", (0.0, 1.0)))
    accepted = 0
    for first, length in product("xy", range(5)):
        for trace in ([first, *rest] for rest in product(steps, repeat=length)):
            moves = zip(path_of(rdp, trace), trace[1:], strict=False)
            supported = length == 3 and all((o, r) in rdp.predict(q, a) for q, (a, o, r) in moves)
            assert dfa.accepts_input(rdp.alphabet.word(trace)) == supported
            accepted += supported
    assert accepted == 2 * 2**3 * 2  # only the first two observations are free


def test_the_dfa_keeps_the_models_states():
    log = langrdp.envs.make("tmaze").sample(1_000)
    rdp = langrdp.adact_h(log)
    visited = rdp.to_dfa().read_input_stepwise(rdp.alphabet.word(log[0]))
    assert list(visited) == [0, *path_of(rdp, log[0])]


def test_labels_match_by_their_text():
    rdp = exact([[1, (4, 5, 1)], [2, (4, 6, 0)]])
    assert rdp.start("1") == rdp.start(np.int64(1)) == rdp.start(1.0) != rdp.start(2)
    assert rdp.predict(rdp.start(1), "4") == {(5, 1.0): 1.0}


def test_an_unseen_move_goes_where_that_move_goes_from_other_states():
    rdp = exact(
        [["p", ("a", "x", 0), ("a", "x", 1)]] * 3 + [["q", ("b", "y", 0), ("a", "x", 2)]] * 2
    )
    after_x, after_y = rdp.step(rdp.start("p"), "a", "x"), rdp.step(rdp.start("q"), "b", "y")
    assert after_x != after_y
    assert rdp.step(rdp.start("p"), "b", "y") == rdp.step(rdp.start("p"), "new", "y") == after_y
    assert rdp.step(rdp.start("q"), "new", "new") == after_y
    assert rdp.start("new") == rdp.start("p")


def ending_rates(deadly_share):
    """After "hole", an episode ends with this share; after "ice", one in five does."""
    rng = np.random.default_rng(0)
    seen = rng.integers(2, size=(2_000, 31))
    stops = rng.random((2_000, 30)) < np.where(seen[:, 1:], deadly_share, 0.2)
    stops[:, -1] = True
    rewards = seen[:, :-1].astype(float)
    log = langrdp.Episodes.from_arrays(
        np.zeros_like(rewards),
        np.array(["ice", "hole"])[seen],
        rewards,
        lengths=stops.argmax(1) + 1,
    )
    rdp = langrdp.learn(log)
    return [rdp.end_probability(rdp.step(rdp.start("ice"), 0, o)) for o in ("ice", "hole")]


def test_states_share_one_ending_rate():
    ice, hole = ending_rates(0.21)
    assert ice == hole == pytest.approx(0.205, abs=0.015)


def test_strong_evidence_gives_a_state_its_own_ending_rate():
    assert ending_rates(1.0) == pytest.approx([0.2, 1.0], abs=0.03)


@pytest.mark.parametrize("state", [-1, 99, 1.5, "1", None])
def test_a_bad_state_is_named(state):
    with pytest.raises(langrdp.LangRDPError, match="state="):
        exact([["x", ("a", "x", 0)]]).predict(state, "a")
