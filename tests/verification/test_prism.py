"""Storm reads each export, and finds the probabilities and returns that we do."""

import re
import tempfile
from pathlib import Path

import pytest
import stormpy
from hypothesis import given

import langrdp
from langrdp.strategies import rdps
from tests.verification.oracles import QUIET, model, problems, starts

pytestmark = pytest.mark.filterwarnings(QUIET)


def storm(source, *formulas):
    """Each formula's value, in exact arithmetic."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.prism")
        path.write_text(source, encoding="ascii")
        program = stormpy.parse_prism_program(str(path))
    built = stormpy.build_model[stormpy.Rational](program)
    assert not list(built.labeling.get_states("deadlock"))
    for row in range(built.transition_matrix.nr_rows):
        chances = [entry.value for entry in built.transition_matrix.get_row(row)]
        assert sum(chances, stormpy.Rational(0)) == stormpy.Rational(1)
    queries = stormpy.parse_properties(";".join(formulas))
    return [
        float(stormpy.model_checking(built, q).get_value(built.initial_states[0])) for q in queries
    ]


def expected_return(rdp, actions):
    def value(state, t):
        options = [
            sum(
                p * (r + (1 - rdp.end_probability(q := rdp.step(state, a, o))) * value(q, t + 1))
                for (o, r), p in outcomes.items()
            )
            for a in actions(state, t)
            if t < rdp.horizon and (outcomes := rdp.predict(state, a))
        ]
        return max(options, default=0)

    return sum(p * value(rdp.start(o), 0) for o, p in starts(rdp).items())


@given(problems())
def test_storm_finds_our_probabilities(problem):
    rdp, text = problem
    verdict, policy = langrdp.verify(rdp, text), langrdp.plan(rdp)
    found = storm(langrdp.to_prism(rdp, property=text), 'Pmin=? [F "holds"]', 'Pmax=? [F "holds"]')
    assert found == pytest.approx([verdict.min_probability, verdict.max_probability], abs=1e-9)
    found = storm(langrdp.to_prism(rdp, policy=policy, property=text), 'P=? [F "holds"]')
    assert found == pytest.approx([langrdp.verify(rdp, text, policy=policy).probability], abs=1e-9)


@given(rdps(rewards=[0, 2.5, -1, 1e-7], max_horizon=4))
def test_storm_finds_our_expected_returns(rdp):
    policy = langrdp.plan(rdp)
    found = storm(langrdp.to_prism(rdp, policy=policy), 'R=? [F "done"]', 'P=? [F "done"]')
    planned = expected_return(rdp, lambda state, t: [policy.action(state, t)])
    assert found == pytest.approx([planned, 1], abs=1e-9)
    best = expected_return(rdp, lambda *_: rdp.alphabet.actions)
    assert storm(langrdp.to_prism(rdp), 'Rmax=? [F "done"]') == pytest.approx([best], abs=1e-9)


@given(rdps(rewards=[0, 2.5, -1, -1e-7], max_horizon=4))
def test_the_nonnegative_form_raises_every_return_alike(rdp):
    source = langrdp.to_prism(rdp, nonnegative=True)
    assert ": -" not in source.partition("\nrewards")[2].partition("endrewards")[0]
    offset = float(re.search(r"shift = ([\d.]+);", source)[1]) * rdp.horizon
    formulas = 'Rmax=? [F "done"]', 'Rmin=? [F "done"]'
    expected = [value + offset for value in storm(langrdp.to_prism(rdp), *formulas)]
    assert storm(source, *formulas) == pytest.approx(expected, abs=1e-9)


def test_the_labels_state_a_property_without_a_monitor():
    rdp = langrdp.adact_h(langrdp.envs.make("cheese").sample(2000))
    policy = langrdp.plan(rdp, horizon=4)
    formulas = 'P=? [F "observation_goal"]', 'P=? [F "reward_1"]', 'R=? [F "done"]'
    chance = langrdp.verify(rdp, 'eventually([A "goal"/R])', policy=policy).probability
    assert 0 < chance < 1
    found = storm(langrdp.to_prism(rdp, policy=policy), *formulas)
    assert found == pytest.approx([chance, chance, policy.value], abs=1e-9)


def test_any_label_gives_a_valid_file():
    labels = ["", "0", "1 2", "1_2", '"', "a\nb", "endmodule", "init", "done", "北", "*/", "\\"]
    moves = [(1, label, label, r, 1, 9) for label in labels for r in (-1e-9, 0.5, 1e22)]
    rdp = model(moves, horizon=2)
    assert storm(langrdp.to_prism(rdp), 'Pmax=? [F "observation_init"]') == [1]
    assert storm(langrdp.to_prism(rdp, policy=langrdp.plan(rdp)), 'P=? [F "done"]') == [1]


def test_an_episode_stops_where_the_log_does():
    rdp = model([(1, "go", "x", 1, 2, 9)], horizon=5)
    assert storm(langrdp.to_prism(rdp), 'Rmin=? [F "done"]') == [1]
