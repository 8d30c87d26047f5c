import numpy as np
import pytest

import langrdp
from tests.core.logs import echo_log, log_of, path_of

PARITY = '{ [A "tails"/R]* ([A "heads"/R] [A "tails"/R]*){2}* ["even" O/1] }'


def test_a_score_is_the_mean_surprise_of_the_predictions():
    rdp, other = langrdp.learn(echo_log(5_000, 5, seed=0)), echo_log(300, 5, seed=1)
    surprises = [
        -np.log(rdp.predict(state, action)[seen, reward])
        for trace in other
        for state, (action, seen, reward) in zip(path_of(rdp, trace), trace[1:], strict=False)
    ]
    score = langrdp.score(rdp, other)
    assert (score.steps, score.unseen_share) == (1_500, 0)
    assert score.log_loss == pytest.approx(np.mean(surprises), abs=0.003)  # it is smoothed
    assert score.memoryless == pytest.approx(np.log(2), abs=0.003)


def test_a_step_never_seen_costs_much_but_not_everything():
    rdp = langrdp.adact_h(log_of([["x", ("a", "x", 0)]] * 100))
    score = langrdp.score(rdp, log_of([["x", ("a", "x", 0)]] * 3 + [["x", ("a", "new", 0)]]))
    assert score.unseen_share == 0.25
    assert 1 < score.log_loss < np.inf


def test_a_log_of_something_else_is_refused():
    rdp = langrdp.adact_h(echo_log(50, 2, seed=0))
    with pytest.raises(langrdp.LangRDPError, match="shares no step"):
        langrdp.score(rdp, langrdp.envs.make("tmaze").sample(5))


def test_the_family_that_sees_the_memory_ranks_first_and_ties_go_to_the_smaller():
    log = langrdp.envs.make("parity").sample(5_000)
    rankings = langrdp.rank_families(log, ["X(3, 1)", PARITY, "X(1, 1)"])
    assert [r.family for r in rankings] == list(map(langrdp.family, [PARITY, "X(1, 1)", "X(3, 1)"]))
    assert [r.states for r in rankings] == [13, 8, 8]
    assert rankings[1].log_loss - rankings[0].log_loss == pytest.approx(np.log(2) / 6, abs=0.01)


@pytest.mark.parametrize("candidates", ["X(1, 1)", []])
def test_candidates_must_be_a_list(candidates):
    with pytest.raises(langrdp.LangRDPError, match="must be a list"):
        langrdp.rank_families(echo_log(50, 2, seed=0), candidates)
