import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import langrdp
from langrdp.core.errors import ArgumentError
from langrdp.strategies import action_sequences, episodes, model_traces, rdps


@given(rdps(max_states=6, max_horizon=9))
def test_every_state_of_a_random_model_can_be_reached(rdp):
    reached = [0]
    for state in reached:
        reached += set(rdp.mdp.target[rdp.mdp.leaving(state)].tolist()) - set(reached)
    assert len(reached) == rdp.n_states <= 6


@given(rdp=rdps(actions=[2, 10, "go"], observations=[None, (1, 2)], rewards=[0.5, -3]))
def test_a_random_model_survives_its_file(tmp_path_factory, rdp):
    path = tmp_path_factory.getbasetemp() / "random.json"
    rdp.save(path)
    assert langrdp.compare(rdp, langrdp.load(path), tolerance=0)


@pytest.mark.parametrize("shape", ["cyclic", "layered"])
def test_models_shrink_to_the_least_that_shows_the_fault(shape):
    rdp = find(rdps(shape=shape), lambda rdp: rdp.mdp.reward.min() < 0)
    assert (rdp.shape, rdp.horizon, len(rdp.mdp.source)) == (shape, 1, 2)


def test_models_have_endings_and_actions_never_tried():
    def is_awkward(rdp):
        return (
            0 < rdp.mdp.end_probability.max() < 1
            and "a" in rdp.alphabet.actions
            and not rdp.predict(1, "a")
        )

    unshrunk = settings(phases=[Phase.generate], max_examples=500)
    assert find(rdps(), is_awkward, settings=unshrunk).mdp.endings.ended.any()


@given(episodes(actions=["l", "r"], observations=[7], rewards=[2], max_episodes=4, max_steps=3))
def test_a_random_log_keeps_to_its_labels_and_sizes(log):
    assert 1 <= len(log) <= 4
    for first, *steps in log:
        assert first == 7 and 1 <= len(steps) <= 3
        assert set(steps) <= {("l", 7, 2), ("r", 7, 2)}


def test_logs_shrink_to_one_step():
    log = find(episodes(), lambda log: -1 in log.alphabet.rewards)
    assert list(log) == [["x", ("a", "x", -1)]]


@given(rdps(), st.data())
def test_a_models_traces_are_accepted_by_its_dfa_or_lead_on(rdp, data):
    trace, dfa = data.draw(model_traces(rdp)), rdp.to_dfa()
    states = [dfa.initial_state]
    for symbol in rdp.alphabet.word(trace):
        states.append(dfa.transitions[states[-1]][symbol])
    assert "sink" not in states and len(trace) <= rdp.horizon + 1
    assert all(rdp.end_probability(state) < 1 for state in states[2:-1])


def test_traces_and_action_sequences_shrink_to_the_shortest():
    rdp = langrdp.adact_h(langrdp.envs.make("tmaze", length=3).sample(1000))
    trace = find(model_traces(rdp), lambda trace: any(step.reward < 0 for step in trace[1:]))
    assert [step.reward for step in trace[1:]] == [0, 0, -1]
    assert find(action_sequences(rdp), lambda a: "north" in a) == ["east", "east", "north"]


@pytest.mark.parametrize(
    "options",
    [{"actions": []}, {"actions": "ab"}, {"observations": [4, "4"]}, {"rewards": [np.nan]}],
)
@pytest.mark.parametrize("strategy", [rdps, episodes])
def test_bad_labels_are_named(strategy, options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        strategy(**options)
