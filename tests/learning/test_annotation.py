"""`annotate`, `by_episode`, `monitor` and `sample`, on every kind of model."""

import io
import json
import math
import pickle
import random
from collections import Counter
from dataclasses import asdict
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import langrdp
from langrdp.export.summary import summary_lines
from langrdp.learning.hidden.learner import Hidden
from langrdp.learning.options import Options
from tests.learning.fitting import cycles, factored, fitted

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")

KINDS = "cyclic", "layered", "factored", "beliefs", "chooser", "mixture", "exact"


@cache
def traces(n=400, seed=0):
    """A sticky hidden mood colours what is seen and paid, and episodes end at random."""
    rng, log = random.Random(seed), []
    for _ in range(n):
        mood = rng.random() < 0.3
        trace = ["xy"[mood]]
        while rng.random() > (0.05 if len(trace) == 1 else 0.15):
            action = "ab"[rng.random() < (0.8 if trace[-1][-1] == 1 else 0.3)]
            mood ^= rng.random() < 0.05
            sign = mood ^ (rng.random() < 0.2)
            trace.append((action, "xy"[sign], int(sign and action == "a")))
        log.append(trace)
    return log


@cache
def model(kind):
    episodes = langrdp.read_episodes(traces())
    learners = {
        "cyclic": cycles(0.1),
        "factored": factored(0.1),
        "beliefs": Hidden(Options(effort=0.1)),
    }
    if kind in learners:
        return fitted(learners[kind], episodes)
    if kind == "mixture":
        return langrdp.Mixture((model("cyclic"), model("factored")), (0.7, 0.3))
    if kind == "exact":
        return langrdp.load(Path(__file__).parents[2] / "examples" / "lock.dot")
    if kind == "chooser":
        return langrdp.learn(episodes, of="actions", effort=0.1)
    return langrdp.adact_h(episodes)


def with_novelties(kind):
    usual = list(model(kind).sample(10, horizon=6)) if kind == "exact" else traces(10, seed=1)
    first, step, *rest = max(usual, key=len)
    action, seen, reward = step
    odd = [(action, "new", reward), ("new", seen, reward), (action, seen, 7)]
    return langrdp.read_episodes([*usual, ["new", step], *([first, s, *rest] for s in odd)])


@pytest.mark.parametrize("kind", KINDS)
def test_the_monitor_the_table_and_the_score_agree(kind):
    episodes, monitor = with_novelties(kind), model(kind).monitor()
    rows, totals = [], []
    for (first, *steps), ended in zip(episodes, episodes.ended, strict=True):
        monitor.reset(first)
        rows += [monitor.step(*s, ended=ended and t == len(steps)) for t, s in enumerate(steps, 1)]
        if not steps:
            monitor.end()
        totals.append(-monitor.surprise)
    frame = langrdp.annotate(model(kind), episodes)
    assert np.array(rows) == pytest.approx(frame["state", "probability", "surprise"].to_numpy())
    assert langrdp.score(model(kind), episodes).by_episode == pytest.approx(totals)
    assert np.isfinite(totals).all() and (frame["probability"] > 0).all()
    new = frame.filter(pl.col("action" if kind == "chooser" else "observation") == "new")
    assert new["surprise"].min() > 4


@pytest.mark.parametrize("kind", ["cyclic", "layered", "factored", "beliefs", "mixture"])
def test_probabilities_add_up_to_one(kind):
    """Those of the episodes that end within two steps, and of the beginnings of all others."""
    steps = [("a", "x", 0), ("a", "y", 1)]
    log = [[o, *way] for o in "xy" for n in range(4) for way in product(steps, repeat=n)]
    episodes = langrdp.read_episodes(log, horizon=3)
    assert np.exp(langrdp.score(model(kind), episodes).by_episode).sum() == pytest.approx(
        1, abs=0.01
    )


@pytest.mark.parametrize("kind", ["cyclic", "factored", "beliefs", "mixture"])
def test_samples_come_as_often_as_their_probabilities_say(kind):
    drawn = model(kind).sample(4000, seed=1, policy=lambda seen: "a", horizon=3)
    whole = list(zip(map(tuple, drawn), drawn.ended, strict=True))
    times = Counter(whole)
    chances = dict(zip(whole, langrdp.score(model(kind), drawn).by_episode, strict=True))
    assert (
        max(abs(n / 4000 - math.exp(chances[trace])) for trace, n in times.items() if trace[1])
        < 0.01
    )


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_by_default_a_sample_is_like_the_log(kind):
    def facts(log):
        steps = [step for _, *steps in log for step in steps]
        shares = [np.mean([step[i] == x for step in steps]) for i, x in enumerate(["a", "y", 1])]
        return [*shares, math.log(len(steps) / len(log)) / 3]

    drawn = model(kind).sample(1000, seed=2)
    assert facts(list(drawn)) == pytest.approx(facts(traces()), abs=0.04)
    assert list(drawn[:20]) == list(model(kind).sample(1000, seed=2)[:20])


def test_rows_keep_the_logs_keys_and_order():
    rows = [("z", 1, "b"), ("z", 2, "a"), ("k", 1, "a"), ("m", 1, "b"), ("m", 2, "b")]
    frame = pl.DataFrame(rows, ["state", "t", "event"], orient="row")
    episodes = langrdp.read_episodes(
        frame, episode="state", step="t", action="event", observation=None, reward=None
    )
    rdp = langrdp.adact_h(episodes)
    found, score = langrdp.annotate(rdp, episodes), langrdp.score(rdp, episodes)
    assert found["state_logged", "step", "event"].rows() == rows
    sums = found.group_by("state_logged", maintain_order=True).agg(pl.sum("surprise"))["surprise"]
    assert -sums.to_numpy() == pytest.approx(score.by_episode)
    assert list(asdict(score)) == ["steps", "log_loss", "memoryless", "unseen_share"]
    copy = pickle.loads(pickle.dumps(langrdp.score(rdp, episodes)))
    assert copy.by_episode == pytest.approx(score.by_episode)


def test_it_flags_anomalies_that_have_no_unseen_pair_of_events():
    """A session must end as it began. Swapping its ending makes no new pair."""
    rng, endings = random.Random(0), {"open": "close", "lock": "unlock"}

    def session(is_sound):
        first, other = rng.sample(list(endings), 2)
        work = rng.choices(["read", "write"], k=rng.randint(1, 6))
        return [first, *work, endings[first if is_sound else other]]

    usual, new = [session(True) for _ in range(300)], [session(i < 50) for i in range(100)]
    pairs = [{pair for each in log for pair in pairwise(each)} for log in (usual, new)]
    assert pairs[1] <= pairs[0]
    rdp = langrdp.learn(langrdp.read_sequences(usual), effort=0.1)
    frame = langrdp.annotate(rdp, langrdp.read_sequences(new))
    worst = frame.group_by("episode", maintain_order=True).agg(pl.max("surprise"))["surprise"]
    assert worst[:50].max() < worst[50:].min()


def test_a_monitor_says_what_it_lacks():
    monitor = model("cyclic").monitor()
    with pytest.raises(langrdp.LangRDPError, match=r"monitor\.reset"):
        monitor.step("a", "x", 0)
    monitor.reset("x")
    with pytest.raises(langrdp.LangRDPError, match="reward="):
        monitor.step("a", "x")


def test_the_commands(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("usual.txt").write_text("open read close\nopen read read close\n" * 100)
    Path("new.txt").write_text("open read close\nopen =cmd close\n")
    cli("learn", "usual.txt", "--sequences", "-o", "model.json", "--effort", 0.1)
    new = "model.json", "new.txt", "--sequences", "--json"
    worst = json.loads(cli("annotate", *new, "-o", "steps.csv").out)["most_surprising"][0]
    assert (worst["episode"], worst["step"], worst["observation"]) == (1, 2, "=cmd")
    assert pl.read_csv("steps.csv")["observation"][4] == "'=cmd"
    odd, _ = json.loads(cli("annotate", *new, "--by-episode").out)["most_surprising"]
    total = pl.read_csv("steps.csv").filter(episode=1)["surprise"].sum()
    assert odd.pop("p_value") < 0.01
    assert odd == {"episode": 1, "steps": 3, "oddest_step": 2, "surprise": pytest.approx(total)}

    monkeypatch.setattr("sys.stdin", io.StringIO("open\nread\nclose\n\nopen\n=cmd\n{\n"))
    watched = cli("monitor", "model.json", "--above", 3, "--json")
    assert json.loads(watched.out)["line"] == 6
    assert json.loads(watched.out)["surprise"] == pytest.approx(worst["surprise"])
    assert (watched.status, "Line 7" in watched.err) == (2, True)

    assert cli("sample", "model.json", "-n", 50, "-o", "drawn.csv").status == 0
    assert {trace[1].observation for trace in langrdp.read_episodes("drawn.csv")} == {"open"}


def stimuli(**options):
    """A chooser that names the colour that it is shown, in trials that are numbered from 101."""
    rng = random.Random(0)
    rows = [
        {"subject": s, "trial": 101 + t, "colour": (c := rng.choice("rg")), "said": c.upper()}
        for s in range(20)
        for t in range(10)
    ]
    roles = {"episode": "subject", "step": "trial", "action": "said", "observation": "colour"}
    return pl.DataFrame(rows), langrdp.read_episodes(rows, **roles, reward=None, **options)


def test_the_table_keeps_the_logs_own_trial_numbers_and_each_stimulus_beside_its_choice():
    rows, log = stimuli(observed="before")
    chooser = langrdp.learn(log, of="actions")
    table = langrdp.annotate(chooser, log)
    assert table.select(rows.columns).equals(rows)
    assert table["next_colour"][:10].to_list() == [*rows["colour"][1:10], None]
    assert langrdp.annotate(chooser, log[3:5]).select(rows.columns).equals(rows[30:50])
    assert langrdp.annotate(chooser, log[:7] + log[7:]).equals(table)


@pytest.mark.parametrize("of", ["actions", "outcomes"])
@pytest.mark.parametrize(("learned", "given"), [("before", "after"), ("after", "before")])
def test_a_log_that_is_read_a_row_apart_from_the_models_draws_a_warning(of, learned, given):
    rdp = langrdp.learn(stimuli(observed=learned)[1], of=of)
    with pytest.warns(langrdp.LangRDPWarning, match="same observed="):
        langrdp.annotate(rdp, stimuli(observed=given)[1])


def test_a_chooser_that_seems_to_heed_nothing_names_the_other_way_to_read_a_stimulus():
    chooser = langrdp.learn(stimuli(observed="after")[1], of="actions")
    assert "--observed before" in " ".join(summary_lines(chooser))


def test_a_factored_model_without_its_memory_still_knows_the_action():
    log = langrdp.read_episodes(traces())
    tabular, factored = (langrdp.score(model(k), log).memoryless for k in ("cyclic", "factored"))
    assert factored == pytest.approx(tabular, abs=0.02)
