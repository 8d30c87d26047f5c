"""A verdict is checked against the log, which no flaw of the model can overrule."""

import json

import pytest

import langrdp
from tests.core.logs import Sharded, log_of
from tests.planning.small_systems import learned_as_seen
from tests.verification.oracles import QUIET

pytestmark = pytest.mark.filterwarnings(QUIET)
LOGIN, SKIP = ("login", "wait", 0), ("skip", "wait", 0)
PAID, REFUSED = ("pay", "paid", 0), ("pay", "refused", 0)
GUARDED = 'precedes(["login" O/R], [A "paid"/R])'
HONEST, TURNED_AWAY, BYPASS = ["in", LOGIN, PAID], ["in", SKIP, REFUSED], ["in", SKIP, PAID]


def checked(traces, text=GUARDED, **options):
    """In a model that forgets who logged in, and so has a bypass."""
    log = log_of(traces)
    return langrdp.verify(learned_as_seen(log), text, **{"log": log} | options)


def test_without_the_log_a_counterexample_is_called_an_inference():
    verdict = checked([HONEST, TURNED_AWAY] * 50, log=None)
    assert (verdict.holds, verdict.origin, verdict.episode) == (False, "inferred", None)
    assert verdict.counterexample == BYPASS
    assert "own inference" in verdict.reason and "this step alone: 50 times" in str(verdict)


def test_a_counterexample_that_the_log_speaks_against_is_no_failure():
    verdict = checked([HONEST, TURNED_AWAY] * 50)
    assert (verdict.holds, verdict.origin, verdict.min_bounds[1]) == (None, "refuted", 1)
    assert "against step 2" in verdict.reason and '"pay" there 50 times' in verdict.reason


def test_an_inference_that_the_log_never_tried_is_no_failure():
    verdict = checked([HONEST, ["in", SKIP, SKIP]] * 50)
    assert (verdict.holds, verdict.origin) == (None, "inferred")
    assert "Try these actions" in verdict.reason


def test_one_logged_violation_is_a_failure_and_names_its_episode():
    traces = [HONEST, TURNED_AWAY] * 50
    traces[37] = BYPASS
    verdict = checked(traces)
    assert (verdict.holds, verdict.origin, verdict.episode) == (False, "seen", 37)
    assert verdict.counterexample == BYPASS
    assert checked(traces, log=Sharded(log_of(traces), 3)).episode == 37


def test_a_violation_in_another_log_overrules_a_model_that_has_none():
    verdict = checked([HONEST] * 500, log=log_of([HONEST, BYPASS]))
    assert (verdict.holds, verdict.episode, verdict.bounds) == (False, 1, (0, 1))


def test_a_violation_counts_only_within_the_horizon_and_under_the_policy():
    traces = [HONEST, BYPASS] * 200
    assert checked(traces, horizon=1).counterexample is None
    assert checked(traces, policy={"in": "login", "wait": "pay"}.get).holds
    assert checked(traces, policy={"in": "skip", "wait": "pay"}.get).origin == "seen"


def test_an_episode_that_was_cut_off_may_still_come_to_match():
    traces, pays = [HONEST] * 500 + [["in", LOGIN]], 'eventually([A "paid"/R])'
    for ended in True, False:
        log = log_of(traces, ended=[True] * 500 + [ended])
        assert (checked([HONEST] * 500, pays, log=log).origin == "seen") == ended


def test_a_policy_fails_on_steps_that_the_log_has_at_the_same_stage():
    traces = [["in", ("login", "wait", 0), ("pay", "lost", 0)], ["in", SKIP, REFUSED]] * 50
    policy = {"in": "skip", "wait": "pay"}.get
    verdict = checked(traces, 'never([A "lost"/R])', policy=policy)
    assert (verdict.holds, verdict.origin) == (False, "inferred")


def test_the_command_takes_the_log_and_its_options(cli, tmp_path):
    log, model = tmp_path / "log.csv", tmp_path / "model.json"
    log.write_text("visit,action,observation\nann,login,wait\nann,pay,paid\nbob,pay,paid\n")
    langrdp.adact_h(langrdp.read_episodes(log, episode="visit")).save(model)
    result = cli("verify", model, GUARDED, "--log", log, "--episode", "visit", "--json")
    found = json.loads(result.out)
    assert (result.status, found["origin"], found["episode"]) == (1, "seen", "bob")
    assert "Give --log" in cli("verify", model, GUARDED, "--episode", "visit").err
