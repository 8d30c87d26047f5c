"""`differ`, on planted differences and on halves that have none."""

import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import langrdp
from langrdp.core.errors import ArgumentError
from langrdp.differences.permutations import Permutations

RNG = np.random.default_rng


def players(names, seed, *, stay=0.0, pay=0.5, sessions=2, steps=25):
    """Each has its own habit of staying, and `stay` more of it after a win with action 1."""
    rng, rows = RNG(seed), []
    for name in names:
        habit = RNG(name).uniform(0.2, 0.7)
        for session in range(sessions):
            action = reward = 0
            for step in range(steps):
                action ^= rng.random() > habit + stay * (action and reward)
                reward = int(rng.random() < (0.5, pay)[action])
                rows.append((name, session, step, int(action), reward))
    return pl.DataFrame(rows, ["subject", "session", "step", "action", "reward"], orient="row")


def read(table, group="subject"):
    return langrdp.read_episodes(
        table, episode=["subject", "session"], observation=None, group=group
    )


@pytest.fixture(scope="module")
def usual():
    return read(players(range(30), 0))


def test_it_finds_and_names_a_difference_in_outcomes(usual):
    lucky = read(players(range(30, 60), 1, pay=0.65))
    found = langrdp.differ(usual, lucky)
    assert found.p_value < 0.01 and found.groups == (30, 30)
    assert "on 1: the chance of a reward of" in found.reason
    assert abs(found.shares[1] - found.shares[0]) == pytest.approx(0.15, abs=0.05)
    assert langrdp.differ(usual, lucky, of="actions").p_value > 0.05


def test_it_finds_and_names_a_difference_in_choices(usual):
    sticky = read(players(range(30, 60), 1, stay=0.3))
    found = langrdp.differ(usual, sticky, of="actions")
    assert found.p_value < 0.01 and "after [1 → " in found.reason and "(+1)]" in found.reason
    assert langrdp.differ(usual, sticky).p_value > 0.05


def test_subjects_that_differ_raise_no_more_alarms_than_stated():
    log = read(players(range(24), 0, sessions=10))
    subject = log.key_frame()["subject"].cast(int).to_numpy()
    p_values = []
    for seed in range(40):
        first = RNG(seed).permutation(24)[subject] < 12
        halves = (log.take(np.flatnonzero(side)) for side in (first, ~first))
        p_values.append(langrdp.differ(*halves, of="actions").p_value)
    assert np.sum(np.array(p_values) <= 0.05) <= 4
    assert 0.35 < np.mean(p_values) < 0.65


def test_a_reversed_cue_is_found_though_no_short_history_shows_it():
    def maze(flip, seed):
        cues, turns = RNG(seed).integers(2, size=(2, 60)).tolist()
        walk = [("on", "hall", 0)] * 6
        return langrdp.read_episodes(
            [[c, *walk, (t, "out", c ^ t ^ flip)] for c, t in zip(cues, turns, strict=True)]
        )

    found = langrdp.differ(maze(0, 0), maze(1, 1))
    assert found.p_value < 0.01 and "after starting at" in found.reason
    assert sorted(found.shares) == [0, 1]


def test_a_group_in_both_logs_trades_only_with_itself():
    first, second = np.array([1, 2, 2, 3, 7], np.uint64), np.array([2, 3, 8, 9], np.uint64)
    dealt = Permutations.of(first, second, may_pair=True)
    sides = dealt.in_first[:, dealt.unit]
    assert sides[0].tolist() == [True] * 5 + [False] * 4
    assert (sides[:, 1] == sides[:, 2]).all() and (sides[:, [2, 3]] != sides[:, [5, 6]]).all()
    alone = {tuple(np.flatnonzero(row)) for row in sides[:, [0, 4, 7, 8]]}
    assert alone == set(combinations(range(4), 2))


def test_many_episodes_are_dealt_in_blocks():
    *alike, other = (
        langrdp.read_sequences((1 * (RNG(seed).random((3000, 3)) < p)).tolist())
        for seed, p in enumerate([0.5] * 10 + [0.54])
    )
    pairs = zip(alike[::2], alike[1::2], strict=True)
    assert sum(langrdp.differ(a, b).p_value <= 0.05 for a, b in pairs) <= 1
    assert langrdp.differ(alike[0], other).p_value < 0.05


def test_the_order_of_rows_changes_nothing(usual):
    table = players(range(30, 50), 1)
    found = (langrdp.differ(usual, read(rows)) for rows in (table, table.reverse()))
    assert next(found) == next(found)


def test_what_cannot_be_tested_is_said(usual):
    with pytest.warns(langrdp.LangRDPWarning, match="so few groups"):
        assert (
            langrdp.differ(*(read(players([n, n + 1], n, pay=n / 2)) for n in (0, 2))).p_value > 0.2
        )
    with pytest.raises(ArgumentError, match="Only one of the logs has groups"):
        langrdp.differ(usual, read(players([1], 0), group=None))
    with pytest.raises(ArgumentError, match="of='choices'"):
        langrdp.differ(usual, usual, of="choices")
    same = langrdp.read_sequences(["ab"] * 9)
    assert langrdp.differ(same, same, of="actions").p_value == 1


def test_the_command(cli, tmp_path):
    ages = {"young": (range(20), 0.5), "old": (range(20, 40), 0.9), "mid": (range(40, 60), 0.5)}
    tables = [players(n, n[0], pay=p).with_columns(age=pl.lit(age)) for age, (n, p) in ages.items()]
    two, three, flags = tmp_path / "two.csv", tmp_path / "three.csv", ["--observation=none"]
    flags += ["--episode=subject,session", "--group=subject"]
    pl.concat(tables[:2]).write_csv(two)
    pl.concat(tables).write_csv(three)
    result = cli("differ", two, "--by", "age", *flags, "--json")
    facts = json.loads(result.out)
    assert (result.status, facts["conditions"], facts["groups"]) == (1, ["old", "young"], [20, 20])
    assert "Choose two" in cli("differ", three, "--by", "age", *flags).err
    result = cli("differ", three, "--by=age", "--where=age=young", "--where=age=mid", *flags)
    assert result.status == 0 and "No difference" in result.out
    tables[2].write_csv(two)
    tables[1].write_csv(three)
    assert cli("differ", two, three, *flags).status == 1
    assert "--by COLUMN" in cli("differ", two, *flags).err


def test_a_deal_ties_with_its_mirror_image_so_three_and_three_cannot_go_far_below_a_tenth():
    first, second = (read(players(range(k, k + 3), k, pay=pay)) for k, pay in [(0, 0), (3, 1)])
    with pytest.warns(langrdp.LangRDPWarning, match="below 0.1"):
        assert langrdp.differ(first, second).p_value == pytest.approx(0.1, abs=0.025)
