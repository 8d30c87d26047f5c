"""Each kind of model is shown by what a reader wants of it."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

import langrdp
from langrdp.export.kinds import usual_policy
from langrdp.export.summary import summary_lines
from tests.learning.fitting import factored, fitted

SAVED = Path(__file__).parents[1] / "model" / "saved"

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")


@pytest.fixture
def shown(tmp_path):
    """The picture's lines, and all the words of the summary, the explanation and the report."""

    def show(rdp):
        rdp = langrdp.load(SAVED / f"v2-{rdp}.json") if isinstance(rdp, str) else rdp
        policy = usual_policy(rdp)
        langrdp.draw(rdp, tmp_path / "model.svg", policy=policy)
        langrdp.write_report(rdp, tmp_path / "report.html")
        texts = ElementTree.parse(tmp_path / "model.svg").iterfind(".//{*}text")
        page = (tmp_path / "report.html").read_text("utf-8").split("<script>")[0]
        words = [*summary_lines(policy or rdp), str(langrdp.explain(rdp)), page]
        return [each.text.strip() for each in texts], "\n".join(words)

    return show


def test_a_factored_model_shows_its_small_automaton_and_its_columns(shown):
    lines, words = shown("factored")
    assert {"stage 0", "coffee", "stage 1", "desk"} <= set(lines)
    assert lines[lines.index("weather") + 1] == "nothing"
    assert "It remembers whether it has seen coffee since the last desk." in words
    assert "weather makes no difference to the reward." in words


def test_hidden_states_of_symbols_have_chances_and_no_actions(shown):
    lines, words = shown("beliefs")
    assert any(line.startswith("rain ") and line.endswith("%") for line in lines)
    assert not any("none" in line for line in lines)
    assert "none →" not in words
    assert not {"policy", "return", "interval", "reward"} & set(words.split())


def test_a_strategy_shows_choices_in_its_states(shown):
    lines, _ = shown("chooser")
    assert {"chooses c: 94%", "chooses d: 93%", "sees c", "sees d"} <= set(lines)


def test_a_chooser_with_a_register_shows_that_and_no_poor_sketch(shown):
    lines, words = shown("chooser-factored")
    assert "what the reward was 6 steps before the latest" in lines
    assert "stands for" not in words


def test_columns_without_rewards_say_nothing_of_rewards(shown):
    log = langrdp.load(SAVED / "v2-factored.json").sample(20)
    unpaid = [[first, *((a, seen, 0) for a, seen, _ in steps)] for first, *steps in log]
    lines, words = shown(fitted(factored(0.1), langrdp.read_episodes(unpaid)))
    assert "depends on" in lines
    assert not {"policy", "reward", "reward.", "reward:"} & {*words.split(), *lines}


def test_a_bandits_steps_have_no_observation(shown):
    log = [[None, ("left", None, 1), ("right", None, 0)]] * 50
    lines, words = shown(langrdp.adact_h(langrdp.read_episodes(log)))
    assert {"left → (+1)", "right → (0)"} <= set(lines)
    assert "start, left → (+1)" in words
