"""Each kind of model is forced in turn, and must keep the same promises."""

import math
import random
from collections import Counter
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import langrdp
from langrdp.counting.stream import stream_of
from langrdp.languages.memories import parse_memory
from langrdp.learning.automata.layers import Layers
from langrdp.learning.chooser.beliefs import HiddenChoices
from langrdp.learning.chooser.finishing import finished_chooser
from langrdp.learning.chooser.strategies import Strategies, cues_of
from langrdp.learning.factored.projection import OnTellingColumns
from langrdp.learning.hidden.learner import Hidden
from langrdp.learning.options import Options
from langrdp.learning.small.learner import Small
from langrdp.learning.sums.learner import ChoiceSums, OutcomeSums
from langrdp.model.memory import Memory
from langrdp.model.registers.registers import Registers
from langrdp.model.replay import LOSS_UNIT
from langrdp.model.sums.additive import Additive
from tests.core.logs import Sharded, saved
from tests.learning.fitting import cycles, factored, whole_of

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")

OPTIONS, CHOICES = Options(effort=0.1), Options(effort=0.1, of="actions")


@cache
def log_of(n, seed):
    """A hidden mood colours what is seen and paid, beside noise. The chooser follows past pay."""
    rng, log = random.Random(seed), []
    for _ in range(n):
        mood, lean = rng.random() < 0.5, 0.5
        trace = [("xy"[mood], rng.randrange(2))]
        while len(trace) <= 10 and (len(trace) == 1 or rng.random() > 0.05):
            action = "ab"[rng.random() > lean]
            mood ^= rng.random() < 0.05
            sign = mood ^ (rng.random() < 0.2)
            reward = int(rng.random() < (0.9 if mood == (action == "a") else 0.1))
            lean += (0.05 + 0.9 * (reward == (action == "a")) - lean) / 2
            trace.append((action, ("xy"[sign], rng.randrange(2)), reward))
        log.append(trace)
    return langrdp.read_episodes(log)


def beside_a_register(whole):
    """A table whose memory has a second part, which it does not ask about."""
    rdp = cycles(0.1).search(whole).fit(whole)
    clock = Registers(rdp.form, parse_memory("count([A O/1], 2)"))
    table = replace(rdp.outcomes[0], memory=Memory(rdp.form, (*rdp.memory.parts, clock)))
    return table.model(rdp.horizon, rdp.ending.rule)


def of(make):
    return lambda whole: make(whole).search(whole).fit(whole)


def with_sums(whole):
    """Only the reward keeps its tree, as it goes by two things at once, which no sum can."""

    def tree(sample, column, *_):
        return SimpleNamespace(score=math.inf if column == sample.form.reward else -math.inf)

    with patch("langrdp.learning.sums.learner.grow_sparing", tree):
        return of(lambda _: OutcomeSums(factored(0.1, max_states=2_000)))(whole)


def chooser(make):
    return lambda whole: finished_chooser(of(make)(whole), whole, CHOICES, 1e7)


OF_OUTCOMES = {
    "cycles": of(lambda _: cycles(0.1)),
    "layers": of(lambda _: Layers(OPTIONS)),
    "few states": of(lambda _: Small(replace(OPTIONS, max_states=4), 1e7, None)),
    "trees": of(lambda _: factored(0.1)),
    "telling columns": of(lambda _: OnTellingColumns(cycles(0.1), factored(0.1))),
    "beliefs": of(lambda _: Hidden(OPTIONS)),
    "sums": with_sums,
    "two parts": beside_a_register,
}
OF_ACTIONS = {
    "chooser's automaton": chooser(lambda whole: Strategies(cues_of(whole), CHOICES, 1e8)),
    "chooser's sum": chooser(lambda _: ChoiceSums(CHOICES)),
    "chooser's trees": chooser(lambda _: factored(0.1, of="actions")),
    "chooser's beliefs": chooser(lambda whole: HiddenChoices(cues_of(whole), CHOICES)),
}
KINDS = OF_OUTCOMES | OF_ACTIONS
LOG, NEW = log_of(600, 0), log_of(300, 1)


@cache
def model_of(kind):
    with whole_of(LOG) as whole:
        return KINDS[kind](whole)


@pytest.fixture(params=KINDS)
def rdp(request):
    return model_of(request.param)


def states_along(rdp, trace):
    state = rdp.start(trace[0])
    for step in trace[1:]:
        yield state, step
        state = rdp.step(state, *step)


def chance_of(rdp, state, step):
    return rdp.choices(state)[step[0]] if rdp.is_chooser else rdp.predict(state, step[0])[step[1:]]


def test_it_remembers_what_helps(rdp):
    rdp.check()
    score = langrdp.score(rdp, NEW)
    assert rdp.memory.remembers
    assert score.log_loss < score.memoryless - 0.02


def test_the_replay_agrees_with_following_one_step_at_a_time(rdp):
    few = LOG[:30]
    visited = [pair for trace in few for pair in states_along(rdp, trace)]
    assert langrdp.annotate(rdp, few)["state"].to_list() == [state for state, _ in visited]
    counted = -np.mean(np.log([chance_of(rdp, *pair) for pair in visited]))
    assert langrdp.score(rdp, few).log_loss == pytest.approx(counted, rel=0.1)


def test_the_smoothed_chances_of_a_step_sum_to_nearly_one(rdp):
    (first, step, *_), own = max(LOG[:20], key=len), rdp.alphabet
    every = [(a, step[1], 0) for a in own.actions]
    if not rdp.is_chooser:
        every = [("a", o, r) for o in own.observations for r in own.rewards]
    total = 0
    for last in every:
        log = langrdp.read_episodes([[first, step, last]])
        stream = stream_of(log)
        total += np.exp(-LOSS_UNIT * rdp.replayer(log.alphabet)(stream).outcome_loss[2])
    assert 0.97 < total < 1.001


def test_any_step_leads_somewhere_and_is_only_surprising(rdp):
    odd = [("a", ("z", 0), 1), ("c", ("x", 0), 0), ("a", ("x", 0), 7), ("b", None, 0)]
    trace = [("z", 5), *odd]
    assert all(0 < state < rdp.n_states for state, _ in states_along(rdp, trace))
    log = langrdp.read_episodes([*NEW[:5], trace])
    assert -200 < langrdp.score(rdp, log).by_episode[-1] < -3


def test_it_comes_back_from_its_file(rdp, tmp_path):
    text = saved(rdp, tmp_path)
    loaded = langrdp.load(tmp_path / "model.json")
    assert saved(loaded, tmp_path) == text
    assert str(loaded.memory) == str(rdp.memory)
    assert list(langrdp.score(loaded, NEW).by_episode) == list(langrdp.score(rdp, NEW).by_episode)


@pytest.mark.parametrize("kind", KINDS)
def test_shards_change_no_byte(kind, tmp_path):
    with whole_of(Sharded(LOG, 3, memory=0)) as whole:
        assert saved(KINDS[kind](whole), tmp_path) == saved(model_of(kind), tmp_path)


def test_its_samples_are_like_its_log(rdp):
    def shares(log):
        counts = Counter(step.action if rdp.is_chooser else step for t in log for step in t[1:])
        return {step: n / counts.total() for step, n in counts.items()}

    drawn = rdp.sample(1500)
    assert shares(drawn) == pytest.approx(shares(LOG), abs=0.03)
    assert drawn.n_steps / len(drawn) == pytest.approx(LOG.n_steps / len(LOG), rel=0.05)


def test_its_dfa_accepts_its_own_log(rdp):
    dfa = rdp.to_dfa()
    assert all(dfa.accepts_input(rdp.alphabet.word(trace)) for trace in LOG)


@pytest.mark.parametrize("kind", OF_OUTCOMES)
@settings(max_examples=3)
@given(st.sampled_from([3, 10, 14, math.inf]), st.floats(0.5, 0.9), st.booleans())
def test_the_calls_agree_on_any_plan(tmp_path_factory, kind, horizon, discount, is_safe):
    rdp = model_of(kind)
    rule = 'never(["b" O/R]{2})' if is_safe and horizon < math.inf else None
    policy = langrdp.plan(rdp, horizon, discount, subject_to=rule, at_least=0.1)
    assert langrdp.evaluate(rdp, policy).value == pytest.approx(policy.value)
    langrdp.write_report(rdp, tmp_path_factory.mktemp("report") / "r.html", policy=policy)


@pytest.mark.parametrize("kind", OF_OUTCOMES)
def test_its_automaton_comes_back_from_dot(kind, tmp_path):
    rdp = model_of(kind)
    langrdp.write_automaton(rdp, tmp_path / "model.dot")
    again = langrdp.load(tmp_path / "model.dot")
    paid = (langrdp.verify(each, "never([A O/1])", horizon=4) for each in (rdp, again))
    assert next(paid).min_probability == pytest.approx(next(paid).min_probability)


def test_an_unseen_combination_costs_what_it_should():
    rng = np.random.default_rng(0)
    old, new = (
        langrdp.Episodes.from_arrays(
            np.zeros((80, 9)), rng.integers(3, size=(80, 10, 8)), np.zeros((80, 9))
        )
        for _ in range(2)
    )
    rdp, entropy = langrdp.learn(old, effort=0.1), 8 * math.log(3)
    assert rdp.n_states < 50 and rdp.evidence.log_loss.memoryless > entropy - 0.02
    assert entropy - 0.02 < langrdp.score(langrdp.adact_h(old), new).log_loss < entropy + 0.3


def test_it_is_explained_and_drawn(rdp, tmp_path):
    is_sum = any(isinstance(each, Additive) for each in (*rdp.outcomes, rdp.action))
    assert ("Weights on " if is_sum else "State ") in str(langrdp.explain(rdp)[:2])
    langrdp.draw(rdp, tmp_path / "model.dot")
    assert "digraph" in (tmp_path / "model.dot").read_text("utf-8")


@pytest.mark.parametrize("kind", OF_OUTCOMES)
def test_its_mdp_is_what_it_predicts(kind):
    rdp = model_of(kind)
    for state, (action, *_) in states_along(rdp, max(LOG[:20], key=len)):
        assert rdp.mdp.predictions(state, action) == pytest.approx(rdp.predict(state, action))


@pytest.mark.parametrize("kind", OF_OUTCOMES)
def test_its_plan_earns_in_its_own_samples_what_it_says(kind):
    rdp = model_of(kind)
    policy = langrdp.plan(rdp)
    returns = [sum(step.reward for step in trace[1:]) for trace in rdp.sample(2000, policy=policy)]
    assert np.mean(returns) > rdp.logged_return
    assert policy.value_interval[0] < np.mean(returns) < policy.value_interval[1] + 0.2
