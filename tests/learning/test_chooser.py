import json
import math
import random
from functools import cache

import numpy as np
import pygraphviz
import pytest

import langrdp
from langrdp.export.summary import summary_lines
from tests.learning.choosers import PAYOFFS, PLANTED, games, played

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")


@cache
def chooser(name, noise=0.0):
    return langrdp.learn(played(name, noise), of="actions", effort=0.1)


def bandit(choose, n=60, rounds=20):
    """`choose` is given the steps so far and a source of chance. Rewards are coin flips."""
    rng, log = random.Random(0), []
    for _ in range(n):
        steps = []
        for _ in range(rounds):
            steps.append((choose(steps, rng), None, rng.randint(0, 1)))
        log.append([None, *steps])
    return langrdp.read_episodes(log)


def copying(lag):
    return lambda steps, rng: steps[-lag][2] if len(steps) >= lag else 0


def state_after(rdp, trace):
    state = rdp.start(trace[0])
    for step in trace[1:]:
        state = rdp.step(state, *step)
    return state


@pytest.mark.parametrize("noise", [0.0, 0.1])
@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_strategy_comes_back_as_the_textbook_has_it(name, noise):
    rdp = chooser(name, noise)
    states = {max(rdp.choices(q), key=rdp.choices(q).get): q for q in (1, 2)}
    assert (rdp.n_states, rdp.start()) == (3, states["c"])
    for own, state in states.items():
        assert rdp.choices(state)[own] == pytest.approx(1 - noise, abs=noise / 2)
        for other, target in PLANTED[name][own].items():
            assert rdp.step(state, own, other, PAYOFFS[own + other]) == states[target]
            assert rdp.step(state, own, other) == states[target]


def test_no_feedback_leaks_into_the_choice_that_caused_it():
    rng = random.Random(0)
    log = [[None, *((a, a, a) for a in rng.choices([0, 1], k=10))] for _ in range(100)]
    rdp = langrdp.learn(episodes := langrdp.read_episodes(log), of="actions", effort=0.1)
    assert rdp.n_states == 2
    assert langrdp.score(rdp, episodes).log_loss == pytest.approx(math.log(2), abs=0.01)


def test_it_reads_rewards_and_asks_for_one_that_matters():
    def stay_if_paid(steps, rng):
        return "LR"[(steps[-1][0] == "R") == bool(steps[-1][2])] if steps else "L"

    rdp = langrdp.learn(bandit(stay_if_paid), of="actions", effort=0.1)
    assert rdp.choices(rdp.step(rdp.start(), "L", None, 1)) == {"L": 1, "R": 0}
    assert rdp.choices(rdp.step(rdp.start(), "L", None, reward=0)) == {"L": 0, "R": 1}
    with pytest.raises(langrdp.LangRDPError, match="depends on the reward"):
        rdp.step(rdp.start(), "L", None)
    again = langrdp.learn(bandit(stay_if_paid), of="actions", memory=str(rdp.memory), effort=0.01)
    assert str(again.memory) == str(rdp.memory)


def test_a_choice_that_copies_an_old_reward_needs_no_gain_on_the_way():
    episodes = bandit(copying(3))
    rdp = langrdp.learn(episodes, of="actions", effort=0.1)
    assert langrdp.score(rdp, episodes).log_loss < 0.02


def test_the_agent_imitates_and_is_a_policy():
    rdp = chooser("win-stay-lose-shift")
    agent = rdp.agent(0)
    for first, *steps in games("win-stay-lose-shift", n=5, seed=1):
        agent.reset(first)
        for action, observation, reward in steps:
            assert agent.act() == action
            agent.observe(observation, reward)
    world = langrdp.adact_h(played("tit-for-tat", 0.5))
    for _, *steps in world.sample(5, policy=chooser("tit-for-tat")):
        assert [step.action for step in steps[1:]] == [step.observation for step in steps[:-1]]


def test_what_needs_outcomes_is_refused_in_one_message():
    rdp = chooser("tit-for-tat")
    for call in (
        langrdp.plan,
        langrdp.to_prism,
        langrdp.to_aalpy,
        lambda rdp: rdp.predict(1, "c"),
        lambda rdp: langrdp.verify(rdp, ".*"),
        lambda rdp: langrdp.compare(rdp, rdp),
        lambda rdp: langrdp.evaluate(rdp, lambda _: "c"),
    ):
        with pytest.raises(langrdp.LangRDPError, match="model of the chooser"):
            call(rdp)
    with pytest.raises(langrdp.LangRDPError, match='of="actions"'):
        langrdp.adact_h(played("tit-for-tat")).choices(1)
    with pytest.raises(langrdp.LangRDPError, match="has no actions"):
        langrdp.learn(langrdp.read_sequences(["ab"]), of="actions")
    with pytest.raises(langrdp.LangRDPError, match='must be "outcomes"'):
        langrdp.learn(played("tit-for-tat"), of="choices")


def test_its_dfa_accepts_what_it_can_do():
    rdp = chooser("grim trigger")
    accepts = lambda *steps: rdp.to_dfa().accepts_input(rdp.alphabet.word(steps))  # noqa: E731
    assert accepts(("c", "d", 0), ("d", "c", 5), ("d", "c", 5))
    assert not accepts(("c", "d", 0), ("d", "c", 5), ("c", "c", 3))


def test_shards_and_row_order_change_no_byte(tmp_path):
    langrdp.write_episodes(played("grim trigger", 0.1, n=300), log := tmp_path / "log.csv")
    header, *rows = log.read_text().splitlines()
    rows.sort(key=lambda row: int(row.split(",")[0]) % 7)
    (shuffled := tmp_path / "shuffled.csv").write_text("\n".join([header, *rows]))
    whole, sharded = langrdp.read_episodes(log), langrdp.read_episodes(shuffled, memory="48KiB")
    assert not isinstance(sharded, langrdp.Episodes)
    for name, episodes in ("a", whole), ("b", sharded):
        (rdp := langrdp.learn(episodes, of="actions", effort=0.1)).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    expected = langrdp.score(rdp, sharded[:]).by_episode
    assert langrdp.score(rdp, sharded).by_episode == pytest.approx(expected)


@pytest.fixture(scope="module")
def graded():
    """It leans towards the side whose rewards, fading, have been better."""

    def lean(steps, rng):
        value = sum(0.8**k * (2 * r - 1) * (1 - 2 * a) for k, (a, _, r) in enumerate(steps[::-1]))
        return int(rng.random() > 1 / (1 + math.exp(-1.5 * value)))

    return bandit(lean, n=120, rounds=25)


def test_a_small_size_says_what_it_costs(graded, tmp_path):
    with pytest.warns(langrdp.LangRDPWarning, match="predicts clearly better"):
        rdp = langrdp.learn(graded, of="actions", max_states=3, effort=0.1)
    assert rdp.n_states == 3
    langrdp.draw(rdp, tmp_path / "small.dot")
    graph = pygraphviz.AGraph(str(tmp_path / "small.dot"))
    for words in graph.graph_attr["label"], " ".join(summary_lines(rdp)):
        assert f"by {rdp.evidence.log_loss.forgone.gain:.3g} nats" in words
    assert f"0: {rdp.choices(1)[0]:.0%}" in graph.get_node(1).attr["label"]


@pytest.mark.parametrize("finding", ["by degrees", "6 steps"])
def test_a_large_chooser_is_followed_scored_saved_and_shown(finding, graded, tmp_path, monkeypatch):
    log = graded if finding == "by degrees" else bandit(copying(7))
    monkeypatch.setattr("langrdp.learning.small.search.MOST_STATES", 3)  # so that another kind wins
    monkeypatch.setattr("langrdp.learning.portfolio.MOST_LABELS", 0)  # and no sum
    langrdp.learn(log, of="actions", effort=0.1).save(tmp_path / "model.json")
    rdp, few = langrdp.load(tmp_path / "model.json"), log[:3]
    assert finding in summary_lines(rdp)[1]
    assert ("stands for the model" in " ".join(summary_lines(rdp))) == (log is graded)
    frame = langrdp.annotate(rdp, few)
    steps = [(trace[:t], trace[t].action) for trace in few for t in range(1, len(trace))]
    assert frame["state"].to_list() == [state_after(rdp, before) for before, _ in steps]
    chances = [rdp.choices(state_after(rdp, before))[action] for before, action in steps]
    assert frame["probability"].to_numpy() == pytest.approx(chances, abs=0.02)
    (monitor := rdp.monitor()).reset()
    assert [monitor.step(*step).probability for step in few[0][1:]] == pytest.approx(
        frame.filter(episode=0)["probability"].to_list()
    )
    assert sum(record.visits for record in langrdp.explain(rdp)) == log.n_steps
    langrdp.write_report(rdp, tmp_path / "report.html")


def test_kinds_of_chooser_are_told_apart():
    log = games("tit-for-tat", 0.03, n=40, rounds=30)
    log += games("win-stay-lose-shift", 0.03, n=40, seed=1, rounds=30)
    episodes = langrdp.read_episodes(log)
    mixture = langrdp.learn_mixture(episodes, 2, of="actions", max_states=3, effort=0.1)
    kinds = mixture.membership(episodes).argmax(axis=1)
    assert np.mean(kinds == np.repeat([kinds[0], 1 - kinds[0]], 40)) > 0.95
    assert [(model.is_chooser, model.n_states) for model in mixture.models] == [(True, 3)] * 2


def test_the_commands_speak_of_choices(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    langrdp.write_episodes(played("tit-for-tat"), "log.csv")
    learned = cli("learn", "log.csv", "--of", "actions", "--effort", 0.1, "-o", "model.json")
    assert "chooses d: 100%\n    sees c → state 1" in learned.out
    assert "policy" not in learned.out
    first = json.loads(cli("explain", "model.json", "--json").out)["states"][0]
    assert first["choices"][0] == {"action": "c", "probability": 1}
    assert cli("export", "model.json", "model.pdf").status == 0
    assert cli("report", "model.json").status == 0
    assert "chooses" in (tmp_path / "report.html").read_text("utf-8")
    assert cli("export", "model.json", "model.prism").status == 2
