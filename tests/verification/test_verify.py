import numpy as np
import pytest
from automata.fa.dfa import DFA
from hypothesis import given
from hypothesis import strategies as st

import langrdp
from langrdp.core.errors import ArgumentError, LimitError
from langrdp.verification import monitoring
from tests.verification.oracles import (
    QUIET,
    model,
    model_probability,
    problems,
    starts,
    whole_episodes,
)

pytestmark = pytest.mark.filterwarnings(QUIET)
SAFE = "never([A O/<0])"


@pytest.fixture(scope="module")
def tmaze():
    return langrdp.adact_h(langrdp.envs.make("tmaze").sample(1000))


@given(problems(max_horizon=3))
def test_probabilities_are_those_of_a_recursion_over_histories(problem):
    rdp, text = problem
    verdict = langrdp.verify(rdp, text)
    assert verdict.probability is None
    assert verdict.min_probability == pytest.approx(model_probability(rdp, text, min), abs=1e-12)
    assert verdict.max_probability == pytest.approx(model_probability(rdp, text, max), abs=1e-12)
    policy = langrdp.plan(rdp)
    planned = langrdp.verify(rdp, text, policy=policy)
    assert planned.probability == pytest.approx(model_probability(rdp, text, min, policy))
    assert 0 <= planned.bounds[0] <= planned.probability <= planned.bounds[1] <= 1


@given(problems(max_horizon=3), st.booleans())
def test_a_counterexample_is_supported_failing_and_shortest(problem, planned):
    rdp, text = problem
    language, policy = langrdp.language(text), langrdp.plan(rdp) if planned else None
    failing = [trace for trace in whole_episodes(rdp, policy) if trace not in language]
    verdict = langrdp.verify(rdp, text, policy=policy)
    if failing:
        assert verdict.counterexample and not verdict.holds
    if (found := verdict.counterexample) is None:
        assert verdict.holds is not False
        return
    assert found not in language
    state = rdp.start(found[0])
    assert verdict.counts[0] == round(starts(rdp)[found[0]] * rdp.n_episodes)
    for action, seen, reward in found[1:]:
        assert (seen, reward) in rdp.predict(state, action)
        state = rdp.step(state, action, seen)
    if "whole episode" in verdict.reason:
        assert found in failing and len(found) == len(failing[0])
    else:
        extensions = [t for t in whole_episodes(rdp, policy) if t[: len(found)] == found]
        assert all(trace in failing for trace in extensions)


@given(problems(shape="layered", max_horizon=4))
def test_verify_agrees_with_an_intersection_of_dfas(problem):
    rdp, text = problem
    broken = rdp.to_dfa() & langrdp.language(f"!({text})").to_dfa(rdp.alphabet)
    assert bool(langrdp.verify(rdp, text).counterexample) == (not broken.isempty())


@given(problems(max_horizon=3))
def test_the_agents_attain_the_least_and_the_greatest_probability(problem):
    rdp, text = problem
    verdict, language = langrdp.verify(rdp, text), langrdp.language(text)

    def value(agent, trace):
        agent.reset(trace[0])
        for _, seen, reward in trace[1:]:
            agent.observe(seen, reward)
        action, here = agent.act(), float(trace in language)
        outcomes = rdp.predict(agent.state, action)
        if agent.t == rdp.horizon or not outcomes:
            return here
        ending = rdp.end_probability(agent.state) * (agent.t > 0)
        onward = sum(p * value(agent, [*trace, (action, *o)]) for o, p in outcomes.items())
        return ending * here + (1 - ending) * onward

    for agent, expected in [
        (verdict.min_agent(), verdict.min_probability),
        (verdict.max_agent(), verdict.max_probability),
    ]:
        assert sum(p * value(agent, [o]) for o, p in starts(rdp).items()) == pytest.approx(expected)


def test_an_agent_remembers_rewards_that_the_model_does_not():
    coin = model([(1, a, "x", r, 1, 500) for a in "ab" for r in (0, 1)], horizon=2)
    verdict = langrdp.verify(coin, '[A O/0] ["a" O/R] | [A O/1] ["b" O/R]')
    assert (verdict.min_probability, verdict.max_probability) == (0, 1)
    agent = verdict.max_agent()
    with pytest.raises(ArgumentError, match="reset"):
        agent.act()
    for reward, action in (0, "a"), (1, "b"):
        agent.reset("start")
        agent.observe("x", reward)
        assert agent.act() == action and not agent.fell_back
    agent.reset("start")
    with pytest.raises(ArgumentError, match="depends on the reward"):
        agent.observe("x")
    agent.observe("unheard of", 0)
    assert agent.fell_back and agent.act() in "ab"


def test_the_counterexample_is_the_first_step_past_repair():
    moves = [(1, "go", "x", 0, 2, 90), (2, "go", "x", -1, 1, 7), (2, "go", "y", 0, 2, 80)]
    verdict = langrdp.verify(model(moves, horizon=50), SAFE)
    assert verdict.counterexample == ["start", ("go", "x", 0), ("go", "x", -1)]
    assert verdict.counts == [1000, 90, 7]
    assert '["go" "x"/-1]' in str(verdict) and "this step alone: 7 times" in str(verdict)


def test_an_action_that_was_never_logged_is_inconclusive(tmaze):
    verdict = langrdp.verify(tmaze, "never([A O/>4])")
    assert (verdict.holds, verdict.min_probability, verdict.bounds) == (None, 1, (0, 1))
    assert 'never took "north"' in verdict.reason
    assert not verdict


def test_a_rare_and_thin_move_is_inconclusive():
    moves = [(1, "go", "x", 0, 1, 10**6), (1, "go", "y", 0, 2, 2), (2, "go", "x", 0, 1, 2)]
    verdict = langrdp.verify(model(moves, horizon=5), SAFE)
    assert verdict.holds is None and verdict.bounds[0] > 0.99
    assert '"go" in state 2 only 2 times' in verdict.reason


def test_a_horizon_past_a_layered_models_is_inconclusive(tmaze):
    with pytest.warns(langrdp.LangRDPWarning, match="only the first 5"):
        verdict = langrdp.verify(tmaze, SAFE, policy=langrdp.plan(tmaze), horizon=10**9)
    assert (verdict.holds, verdict.bounds[0]) == (None, 0)


def test_a_shorter_horizon_stops_before_the_junction(tmaze):
    assert langrdp.verify(tmaze, SAFE, horizon=4).min_probability == 1


def test_what_no_outcome_could_break_holds_on_any_log():
    tiny = model([(1, "go", "x", 0, 1, 1)], horizon=3, starts=[("start", 1, 1)])
    assert langrdp.verify(tiny, "...").holds is True
    assert langrdp.verify(tiny, "!...").bounds == (0, 0)


def test_a_pattern_that_matches_nothing_gets_a_warning(tmaze):
    with pytest.warns(langrdp.LangRDPWarning, match=r"matches \[A O/>9\].*vacuously"):
        langrdp.verify(tmaze, "never([A O/>9])")


def test_a_dfa_in_the_symbols_of_binned_rewards():
    rng = np.random.default_rng(0)
    actions = rng.choice(["safe", "risky"], (400, 2))
    rewards = rng.uniform(np.where(actions == "risky", -1, 0.1), 1)
    rdp = langrdp.adact_h(langrdp.Episodes.from_arrays(actions, np.zeros((400, 3), int), rewards))
    assert rdp.alphabet.reward_bins
    verdict = langrdp.verify(rdp, langrdp.language(SAFE).to_dfa(rdp.alphabet))
    assert verdict.min_probability == pytest.approx(langrdp.verify(rdp, SAFE).min_probability)
    assert verdict.counterexample[-1].reward < 0
    assert langrdp.verify(rdp, rdp.to_dfa()).min_probability == pytest.approx(1)


def test_text_a_language_and_a_dfa_give_one_verdict(tmaze):
    loss, other = "[A O/<0]", "[A O/>=0]"
    by_hand = DFA(
        states={"fine", "lost"},
        input_symbols={loss, other},
        transitions={"fine": {loss: "lost", other: "fine"}, "lost": {loss: "lost", other: "lost"}},
        initial_state="fine",
        final_states={"fine"},
    )
    language, expected = langrdp.language(SAFE), langrdp.verify(tmaze, SAFE)
    for form in "safe", language, language.to_dfa(tmaze.alphabet), by_hand:
        verdict = langrdp.verify(tmaze, form, definitions=f"safe = {SAFE}")
        assert verdict.counterexample == expected.counterexample
        assert verdict.max_bounds == pytest.approx(expected.max_bounds)


def test_a_policy_serves_its_model_once_saved_and_loaded(tmaze, tmp_path):
    tmaze.save(tmp_path / "model.json")
    assert langrdp.verify(langrdp.load(tmp_path / "model.json"), SAFE, policy=langrdp.plan(tmaze))


def test_labels_stay_text_in_a_notebook():
    verdict = langrdp.verify(model([(1, "<b>", "x", -1, 1, 9)], horizon=1), SAFE)
    assert "&lt;b&gt;" in verdict._repr_html_() and "<b>" not in verdict._repr_html_()
    assert repr(verdict).startswith("Fails: never([A O/<0]), under every policy, for 1 step.")


def test_a_long_counterexample_prints_its_ends_only():
    verdict = langrdp.verify(model([(1, "go", "x", 0, 1, 9)], horizon=500), ".{0,499}")
    assert len(verdict.counterexample) == 501
    assert len(str(verdict).splitlines()) < 35


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rdp": "model.json"}, "must be a model"),
        ({"property": 3}, "no pattern"),
        ({"policy": True}, "langrdp.plan"),
        ({"horizon": 0}, "horizon=0"),
        ({"confidence": 95}, "confidence=95"),
    ],
)
def test_bad_arguments_are_named(tmaze, options, message):
    with pytest.raises(ArgumentError, match=message):
        langrdp.verify(**{"rdp": tmaze, "property": SAFE, **options})


def test_limits_are_stated(monkeypatch):
    loop = model([(1, "go", "x", 0, 1, 99)], horizon=300)
    with pytest.raises(LimitError, match="100,000 steps"):
        langrdp.verify(loop, SAFE, horizon=10**9)
    monkeypatch.setattr(monitoring, "MAX_EDGES", 100)
    with pytest.raises(LimitError, match="100 transitions"):
        langrdp.verify(loop, SAFE)


def test_endings_follow_the_geometric_law():
    loop = model([(1, "go", "x", 0, 1, 10_000)], horizon=30, ended=[0, 1000])
    verdict = langrdp.verify(loop, ".{10} ...", policy=langrdp.plan(loop))
    assert verdict.probability == pytest.approx(0.9**9)
    assert 0.3 < verdict.bounds[0] < 0.9**9
    # The counts alone do not prove that any episode is short, but those of a log do.
    assert verdict.bounds[1] == 1
    logged = langrdp.verify(loop, ".{10} ...", log=loop.sample(1000))
    assert 0.9**9 < logged.bounds[1] < 0.5
