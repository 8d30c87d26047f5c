import json
from collections import Counter
from dataclasses import replace

import pytest

import langrdp
from langrdp.model.evidence import Separator
from tests.export.models import echo, minihall, replay, saved, tmaze


def test_each_history_leads_to_its_state():
    records = [record for record in langrdp.explain(minihall()) if record.state]
    assert len(records) == minihall().n_states - 1
    assert all(replay(minihall(), record.history) == record.state for record in records)


@pytest.mark.filterwarnings("ignore:The log is too small")
def test_visits_and_predictions_are_the_logs_own_counts():
    episodes = langrdp.envs.make("cheese").sample(500)
    rdp, visits, steps = langrdp.adact_h(episodes), Counter(), Counter()
    for first, *rest in episodes:
        visits.update([0, state := rdp.start(first)])
        for step in rest:
            steps[state, *step] += 1
            visits[state := rdp.step(state, step.action, step.observation)] += 1
    records = langrdp.explain(rdp)
    assert {record.state: record.visits for record in records} == visits
    assert [record.visits for record in records] == sorted(visits.values(), reverse=True)
    assert steps == {
        (record.state, p.action, o.observation, o.reward): round(o.probability * p.tries)
        for record in records
        for p in record.predictions
        for o in p.outcomes
        if record.state
    }


def test_the_junction_is_explained_by_its_cue():
    rdp = tmaze()
    state = replay(rdp, ["cue_south", *[("east", "wall0", 0)] * 3, ("east", "junction", 0)])
    (record,) = langrdp.explain(rdp, states=[state])
    assert record.actions == (("south", pytest.approx(0.5, abs=0.05)),)
    (hits, size), words = record.separator.here, str(record)
    assert "start at cue_south" in words
    assert "south → end (+4) 100%" in words
    assert record.separator.language in words
    assert f"({hits:,} of {size:,}) here" in words


def test_a_question_is_shown_with_its_condition():
    question = Separator(2, '[A "end"/4]', '... ["north" O/R]', (3, 4), (0, 9))
    automaton = replace(tmaze().memory.parts[0], separators={1: question})
    rdp = replace(tmaze(), memory=replace(tmaze().memory, parts=(automaton,)))
    (record,) = langrdp.explain(rdp, states=[1])
    words = " ".join(str(record).split())
    assert question.condition in words
    assert question.language in words
    assert "75% (3 of 4) here, 0% (0 of 9) in state 2" in words


def test_a_long_history_is_cut_short_in_words_only():
    record = max(langrdp.explain(tmaze(40)), key=lambda record: record.time)
    assert len(record.history) == 41
    assert max(map(len, str(record).splitlines())) < 160


def test_no_label_puts_a_control_character_on_the_terminal():
    assert str(langrdp.explain(echo())).replace("\n", "").isprintable()


def test_the_command_shows_the_busiest_and_says_how_many_there_are(cli, tmp_path):
    model, n = saved(minihall(), tmp_path), minihall().n_states
    result = cli("explain", model, "--limit", 4)
    assert result.out.count(" in the log\n") == 4
    assert f"4 of {n} states" in result.out
    assert len(json.loads(cli("explain", model, "--json").out)["states"]) == n
    chosen = json.loads(cli("explain", model, "--json", "--state", 7, "--state", 3).out)
    assert [record["state"] for record in chosen["states"]] == [7, 3]


@pytest.mark.parametrize("flags", [("--state", 12), ("--limit", 0), ("--horizon", 0)])
def test_a_bad_option_gets_one_message(cli, tmp_path, flags):
    result = cli("explain", saved(tmaze(), tmp_path), *flags)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
