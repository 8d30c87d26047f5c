"""A verdict is checked against the log, which no flaw of the model can overrule."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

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
    return langrdp.verify(replace(learned_as_seen(log), log=None), text, **{"log": log} | options)


def test_without_the_log_a_counterexample_is_inconclusive():
    verdict = checked([HONEST, TURNED_AWAY] * 50, log=None)
    assert (verdict.holds, verdict.origin, verdict.episode) == (None, "inferred", None)
    assert verdict.counterexample == BYPASS
    assert "own inference" in verdict.reason and "this step alone: 50 times" in str(verdict)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ('never([A "paid"/R])', False),
        (GUARDED, False),  # more pay than log in
        ('eventually([A "refused"/R])', False),
        ('never(["login" O/R] [A "refused"/R])', None),
    ],
)
def test_a_saved_models_counts_may_prove_a_failure(text, holds):
    assert checked([HONEST, BYPASS, BYPASS, TURNED_AWAY] * 20, text, log=None).holds is holds


def test_a_model_asks_its_own_log():
    rdp = langrdp.learn(log_of([HONEST, TURNED_AWAY, BYPASS] * 50))
    assert langrdp.verify(rdp, GUARDED).episode == 2
    assert langrdp.verify(langrdp.learn(Sharded(rdp.log, 2)), GUARDED).origin == "seen"


@pytest.mark.parametrize("actions", ["a", "ab"])
def test_bounds_and_safe_plans_allow_for_what_the_log_plainly_shows(actions, tmp_path):
    """A fifth of the episodes lose at every step, which a model with no memory cannot know."""
    rng, text = random.Random(0), "never([A O/<0]{6})"
    pays = [-1 if i % 5 == 0 else 1 for i in range(600)]
    log = log_of([["s", *((rng.choice(actions), "o", pay) for _ in range(8))] for pay in pays])
    rdp = langrdp.learn(log, max_states=2)
    verdict = langrdp.verify(rdp, text)
    assert verdict.min_probability > 0.99 and 0.7 < verdict.bounds[0] < 0.8
    assert not langrdp.plan(rdp, subject_to=text).safety.is_met
    rdp.save(tmp_path / "model.json")
    saved = langrdp.verify(langrdp.load(tmp_path / "model.json"), text)
    assert saved.bounds[0] < 0.8 and "Past rewards" in saved.reason


def test_a_log_is_checked_with_no_model(cli, tmp_path):
    log = log_of([HONEST] * 97 + [BYPASS] * 3)
    for each in log, Sharded(log, 3):
        verdict = langrdp.verify(each, GUARDED)
        assert (verdict.holds, verdict.n_broken, verdict.episodes) == (False, 3, [97, 98, 99])
        assert verdict.bounds == pytest.approx(binomtest(97, 100).proportion_ci())
    assert langrdp.verify(log[:90], GUARDED) and langrdp.verify(log[:9], GUARDED).holds is None
    grouped = replace(log, groups=log.keys[np.arange(100) // 25])
    assert langrdp.verify(grouped, 'never([A "refused"/R])').bounds[0] < 0.5
    langrdp.write_episodes(log, tmp_path / "log.csv")
    result = cli("verify", tmp_path / "log.csv", GUARDED, "--json")
    assert (result.status, json.loads(result.out)["episodes"]) == (1, [97, 98, 99])


@pytest.mark.parametrize(
    ("text", "is_vacuous"),
    [
        ('never([A "payed"/R])', True),
        ('always([A !"payed"/R])', True),
        ('never([A "payed"/R]) & eventually([A "paid"/R])', True),
        ('eventually([A "paid"/R] | [A "payed"/R])', False),
    ],
)
def test_a_verdict_says_that_it_is_vacuous(text, is_vacuous):
    verdict = checked([HONEST] * 500, text, policy={"in": "login", "wait": "pay"}.get)
    assert verdict.holds and verdict.vacuous == is_vacuous
    assert str(verdict).startswith("Holds vacuously" if is_vacuous else "Holds:")


def test_bounds_allow_for_an_alphabet_that_the_log_mostly_lacks():
    seen = np.random.default_rng(1).integers(2000, size=60).tolist()
    rdp = langrdp.adact_h(log_of([["s", ("a", o, 0)] for o in seen]))
    text = f"[A {{{', '.join(map(str, set(seen)))}}}/R]"
    assert langrdp.verify(rdp, text).bounds[0] < 60 / 2000


def test_a_wrong_merge_is_no_difference_between_two_logs_of_one_system():
    log = log_of([HONEST, TURNED_AWAY] * 200)
    forgetful, right = replace(learned_as_seen(log), log=log), langrdp.learn(log)
    result = langrdp.compare(forgetful, right)
    assert not result.equivalent and not result.beyond_noise
    other = langrdp.learn(log_of([HONEST, BYPASS] * 200))
    assert langrdp.compare(forgetful, other).beyond_noise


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
