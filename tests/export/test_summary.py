import json

import pytest

import langrdp
from langrdp.export.summary import summary_facts, summary_lines
from langrdp.model.evidence import ASSUMPTIONS
from tests.export.models import tmaze


def policy_for(world, n):
    return langrdp.plan(langrdp.learn(langrdp.envs.make(world).sample(n)))


def test_it_says_what_the_tmaze_remembers():
    words = "\n".join(summary_lines(policy_for("tmaze", 300)))
    _, gain, _, _, finding, *_ = words.splitlines()
    assert gain.strip().startswith("Yes: it likely earns between")
    assert all(part in finding for part in ("It remembers whether", "cue_north", "cue_south"))
    assert words.index("History matters") < words.index("About 4")
    assert "log-loss" not in words
    assert "with junction just seen" in words
    sides = [line for line in words.splitlines() if "% in state" in line]
    assert sorted("cue_north" in line for line in sides) == [False, True]
    assert "About 4 an episode" in words
    assert ASSUMPTIONS in words


def test_it_claims_no_memory_where_there_is_none():
    policy = policy_for("memoryless", 1000)
    words = "\n".join(summary_lines(policy))
    assert "No memory was found" in words
    assert "just seen" not in words
    assert summary_facts(policy)["history_matters"] is False


def test_a_model_without_evidence_says_that_it_has_none():
    policy = langrdp.plan(tmaze())
    assert "Not measured" in " ".join(summary_lines(policy))
    facts = json.loads(json.dumps(summary_facts(policy), allow_nan=False))
    assert (facts["states"], facts["value"], facts["log_loss"]) == (12, pytest.approx(4), None)
    assert facts["logged_return"] == pytest.approx(1.5, abs=0.2)


def test_a_tiny_log_is_warned_of():
    with pytest.warns(langrdp.LangRDPWarning):
        policy = policy_for("minihall", 2)
    assert f"  {policy.warning}" in summary_lines(policy)


def test_a_log_without_rewards_gets_no_policy(cli, tmp_path):
    words = langrdp.read_sequences([list("abab"), list("ba"), list("aba")] * 40)
    log, model, page = (tmp_path / name for name in ("log.csv", "model.json", "page.html"))
    langrdp.write_episodes(words, log)
    facts = json.loads(cli("learn", log, "-o", model, "--json").out)
    assert [facts[key] for key in ("value", "value_interval", "thin_share")] == [None] * 3
    cli("report", model, "-o", page)
    cli("export", model, tmp_path / "model.dot")
    shown = [page.read_text("utf-8"), (tmp_path / "model.dot").read_text("utf-8")]
    for text in cli("learn", log).out, cli("explain", model).out, *shown:
        assert not {"policy", "return", "interval"} & set(text.split("<script>")[0].split())
