"""Factored and hidden-state models are checked and exported as tables are."""

from dataclasses import replace
from pathlib import Path

import pytest

import langrdp
from tests.verification.oracles import QUIET
from tests.verification.test_prism import storm

pytestmark = pytest.mark.filterwarnings(QUIET)
SAVED = Path(__file__).parents[1] / "model" / "saved"


@pytest.fixture(scope="module", params=["v2-factored", "v2-rivals"], ids=["factored", "hidden"])
def rdp(request):
    return langrdp.load(SAVED / f"{request.param}.json")


def unpaid(rdp):
    return f"never([A O/{max(rdp.alphabet.rewards)}])"


def test_storm_finds_our_probabilities_and_returns(rdp):
    text, policy = f"... [A O/{max(rdp.alphabet.rewards)}]", langrdp.plan(rdp, 7)
    free = langrdp.verify(rdp, text, horizon=7)
    source = langrdp.to_prism(rdp, property=text, horizon=7)
    found = storm(source, 'Pmin=? [F "holds"]', 'Pmax=? [F "holds"]')
    assert found == pytest.approx([free.min_probability, free.max_probability], abs=1e-9)
    assert free.min_probability < free.max_probability
    source = langrdp.to_prism(rdp, property=text, policy=policy)
    expected = [langrdp.verify(rdp, text, policy=policy).probability, policy.value]
    assert storm(source, 'P=? [F "holds"]', 'R=? [F "done"]') == pytest.approx(expected, abs=1e-9)


def test_a_counterexample_can_happen_in_the_model(rdp):
    first, *steps = trace = langrdp.verify(rdp, unpaid(rdp)).counterexample
    assert trace not in langrdp.language(unpaid(rdp))
    state = rdp.start(first)
    for action, seen, reward in steps:
        assert rdp.predict(state, action)[seen, reward] > 0
        state = rdp.step(state, action, seen)


def test_a_log_confirms_or_refutes_it(rdp):
    log, best = rdp.sample(500), max(rdp.alphabet.rewards)
    assert langrdp.verify(rdp, unpaid(rdp), log=log).origin == "seen"
    never_paid = [[o, *((a, seen, r - (r == best)) for a, seen, r in steps)] for o, *steps in log]
    verdict = langrdp.verify(rdp, unpaid(rdp), log=langrdp.read_episodes(never_paid))
    assert (verdict.holds, verdict.origin) == (None, "refuted")


def test_a_counterexample_names_the_columns_that_it_only_fills_in():
    log = langrdp.read_episodes(
        SAVED.parents[2] / "examples" / "errand.csv",
        observation=["x", "y", "here", "weather", "radio"],
    )
    verdict = langrdp.verify(rdp := langrdp.learn(log), "never([A O/1])")
    assert verdict.origin == "seen" and "make no difference" not in str(verdict)
    saved = langrdp.verify(replace(rdp, log=None), "never([A O/1])")
    assert "These columns make no difference: weather, radio." in str(saved)
