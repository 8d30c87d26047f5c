"""A log whose rewards are real numbers, from the file to a verdict."""

import numpy as np
import pytest

import langrdp
from langrdp import LangRDPError, LangRDPWarning


@pytest.fixture(scope="module")
def columns():
    """Waiting costs about 0.1, a fall about 1, and a rare win pays about 5."""
    rng = np.random.default_rng(0)
    seen = rng.choice(["wait", "fall", "win"], 6000, p=[0.92, 0.04, 0.04])
    mean = np.select([seen == "fall", seen == "win"], [-1, 5], -0.1)
    return {
        "episode": np.arange(6000) // 3,
        "step": np.arange(6000) % 3,
        "action": ["go"] * 6000,
        "observation": seen,
        "reward": rng.normal(mean, np.where(seen == "wait", 0.04, 0.1)),
    }


@pytest.fixture(scope="module")
def rdp(columns):
    return langrdp.learn(langrdp.read_episodes(columns))


def test_predictions_give_the_logs_mean_reward(rdp, columns):
    outcomes = rdp.predict(rdp.start(), "go")
    expected = sum(reward * probability for (_, reward), probability in outcomes.items())
    assert expected == pytest.approx(columns["reward"].mean())


def test_a_counterexample_has_a_reward_of_the_log(rdp, columns):
    trace = langrdp.verify(rdp, 'never([A "fall"/R])').counterexample
    assert trace[-1].reward in columns["reward"][columns["observation"] == "fall"]
    assert rdp.to_dfa().accepts_input(rdp.alphabet.word(trace))


@pytest.mark.filterwarnings("ignore:The log is too small")
def test_an_explanation_pools_the_bins_of_a_sign(rdp):
    (prediction,) = langrdp.explain(rdp, states=[rdp.start()])[0].predictions
    found = {(o.observation, round(o.reward, 1)) for o in prediction.outcomes}
    assert found == {("wait", -0.1), ("wait", 0), ("fall", -1), ("win", 5)}


def test_a_rare_payoff_is_kept_apart_from_the_noise_around_zero(rdp):
    verdict = langrdp.verify(rdp, "eventually([A O/>1])")
    assert verdict.max_probability == pytest.approx(1 - 0.96**3, abs=0.02)


def test_edges_of_ones_own_can_be_asked_about(columns):
    log = langrdp.read_episodes(columns, bins={"reward": [-0.1, 5]})
    rewards = np.sort(columns["reward"])
    parts = np.split(rewards, np.searchsorted(rewards, [-0.1, 0, 5]))
    assert log.alphabet.reward_bins == tuple((part[0], part[-1]) for part in parts)
    assert langrdp.verify(langrdp.learn(log), "never([A O/>=5])").holds is False


def test_a_cut_bin_is_refused_with_the_way_to_move_its_edge(rdp):
    with pytest.raises(LangRDPError, match="--bins reward="):
        langrdp.verify(rdp, "never([A O/>=5])")


@pytest.mark.parametrize(
    ("text", "extent"), [("eventually(![A O/>=0])", "Every"), ("never(![A O/>=0])", "No")]
)
def test_a_property_that_no_model_can_sway_gets_a_warning(rdp, text, extent):
    with pytest.warns(LangRDPWarning, match=f"{extent} trace satisfies"):
        langrdp.verify(rdp, text)


def test_a_mistyped_action_gets_a_warning(rdp):
    with pytest.warns(LangRDPWarning, match="no action 'Go'.*Did you mean 'go'"):
        assert rdp.predict(rdp.start(), "Go") == {}


@pytest.mark.parametrize(("name", "title"), [("report.pdf", "Title"), ("report.html", None)])
def test_a_report_refuses_another_format_or_no_title(rdp, tmp_path, name, title):
    with pytest.raises(LangRDPError):
        langrdp.write_report(rdp, tmp_path / name, title=title)
    assert not list(tmp_path.iterdir())
