"""The language metric: its value by brute force, and its laws."""

import pytest
from hypothesis import given, settings

import langrdp
from tests.core.logs import Sharded, echo_log, log_of, ragged_logs

LOGS = ragged_logs(observations=["x", "y"], rewards=[0, 1], max_episodes=6, max_steps=4)
few = settings(max_examples=15)


def share(language, log):
    return sum(map(language.holds, log)) / len(log)


@few
@given(LOGS, LOGS)
def test_it_is_the_largest_gap_and_names_a_language_that_has_it(a, b):
    languages = langrdp.family("X(2, 1)").languages(log_of([*a, *b]))
    found = langrdp.distance(a, b, "X(2, 1)")
    assert found.value == pytest.approx(max(abs(share(x, a) - share(x, b)) for x in languages))
    assert found.shares == pytest.approx((share(found.language, a), share(found.language, b)))


@few
@given(LOGS, LOGS, LOGS)
def test_it_is_a_pseudometric(a, b, c):
    ab, bc, ac = (langrdp.distance(*pair).value for pair in [(a, b), (b, c), (a, c)])
    assert langrdp.distance(a, a).value == 0
    assert langrdp.distance(b, a).value == ab
    assert 0 <= ac <= min(ab + bc + 1e-12, 1)


@few
@given(LOGS, LOGS)
def test_it_grows_with_i_and_with_j(a, b):
    rows = [[langrdp.distance(a, b, f"X({i}, {j})").value for i in (1, 2, 3)] for j in (1, 2)]
    assert all(row == sorted(row) for row in rows)
    assert all(short <= long for short, long in zip(*rows, strict=True))


def test_only_pairs_show_the_order_of_steps():
    up, down = ("up", "x", 0), ("down", "x", 0)
    a, b = log_of([["x", up, down]]), log_of([["x", down, up]])
    assert langrdp.distance(a, b, "X(3, 1)").value == 0
    assert langrdp.distance(a, b, "X(1, 2)").value == 1


def test_labels_match_by_their_text_across_logs():
    assert langrdp.distance(log_of([[0, (1, 2, 3)]]), log_of([["0", ("1", "2", 3.0)]])).value == 0


def test_shards_change_nothing():
    a, b = echo_log(200, 4, seed=0, ragged=True), echo_log(100, 4, seed=1)
    assert langrdp.distance(Sharded(a, 3), Sharded(b, 2)) == langrdp.distance(a, b)


def test_bad_arguments():
    log = echo_log(5, 2, seed=0)
    with pytest.raises(langrdp.LangRDPError, match="has questions"):
        langrdp.distance(log, log, "Ahead(1)")
    with pytest.raises(langrdp.LangRDPError, match="Expected episodes"):
        langrdp.distance(log, "log.csv")


@pytest.mark.parametrize("n", [53, 60, 64, 70])
def test_every_language_in_a_machine_word_counts(n):
    common = [[("a", f"o{i:02}", 0)] for i in range(n)]
    for odd in 0, n - 1:
        a, b = langrdp.read_episodes(common), langrdp.read_episodes(common + [common[odd]] * n)
        found = langrdp.distance(a, b, "{ ... [A o/R] ... for o in O }")
        assert found.shares == pytest.approx((1 / n, (n + 1) / (2 * n)))
