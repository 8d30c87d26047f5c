"""Steps come in their true order, or the reader says why they may not."""

import random
from datetime import date, datetime, timedelta

import polars as pl
import pytest

from langrdp import LangRDPError, LangRDPWarning, read_episodes

pytestmark = pytest.mark.filterwarnings("error::langrdp.LangRDPWarning")


def log(times, actions="abcdefgh", **columns):
    steps = {"timestamp": times, "action": list(actions[: len(times)])}
    return pl.DataFrame({"episode": 1, **steps, "observation": "o", "reward": 0, **columns})


def actions(frame, **options):
    return "".join(step.action for step in read_episodes(frame, **options)[0][1:])


SHORT = (
    "%d-%m-%y %H:%M",
    "%d/%m/%y",
    "%m/%d/%y %H:%M",
    "%y-%m-%d",
    "%d.%m.%y",
    "%d-%b-%y",
    "%y/%m/%d",
)


@pytest.mark.parametrize("start", [datetime(2023, 3, 29), datetime(1999, 12, 29)])
@pytest.mark.parametrize("form", SHORT)
def test_years_of_two_digits(form, start):
    frame = log([(start + timedelta(days=day)).strftime(form) for day in range(6)])
    assert actions(frame) == "abcdef"
    shuffled = frame[[4, 1, 5, 0, 3, 2]]
    with pytest.warns(LangRDPWarning, match=r"another order.*--time-format"):
        assert actions(shuffled) == "abcdef"
    assert actions(shuffled, time_format=form) == "abcdef"


@pytest.mark.parametrize("times", [["23:58:10", "23:59:30", "00:00:40"], ["12:59", "1:00"]])
def test_times_with_no_date_never_reorder_rows_in_silence(times):
    with pytest.warns(LangRDPWarning, match=r"a single day.*--step none"):
        read_episodes(log(times))
    assert actions(log(sorted(times, key=lambda time: time.zfill(8)))) == "abc"[: len(times)]


@pytest.mark.parametrize(
    "times",
    [
        ["0001-01-01", "1500-01-01", "2024-01-01", "2300-01-01", "9999-12-31"],
        [date(1, 1, 1), date(1500, 1, 1), date(2024, 1, 1), date(2300, 1, 1), date(9999, 12, 31)],
        [f"2024-01-01T10:00:00.00000{tail}" for tail in ("0", "0001", "001", "01", "1")],
        pl.Series([-1001, -1, 0, 1, 999]).cast(pl.Datetime("ns")),
    ],
)
def test_no_time_overflows_or_is_rounded(times):
    assert actions(log(times).reverse()) == "abcde"


@pytest.mark.parametrize("times", [[f"2024-05-0{day}" for day in "3122"], [3, 1, 2, 2]])
def test_rows_of_one_time_keep_the_order_of_the_log(times):
    assert actions(log(times, "dabc")) == "abcd"
    for doubtful in [2, 0, 1, 3], [0, 3, 2, 1]:
        with pytest.warns(LangRDPWarning, match="the same time here and at"):
            read_episodes(log(times)[doubtful])


@pytest.mark.parametrize("blocks", [[1, 1, 2, 2, 2], ["2024-01-31"] * 2 + ["2024-02-01"] * 3])
def test_several_columns_order_the_steps(blocks):
    frame = log(blocks, trial=[1, 2, 1, 2, 3])
    order = random.Random(0).sample(range(5), 5)
    assert actions(frame[order], step=["timestamp", "trial"]) == "abcde"
    with pytest.raises(LangRDPError, match="goes from 1 to 3"):
        read_episodes(frame[[0, 1, 2, 4]], step=["timestamp", "trial"])
    with pytest.raises(LangRDPError, match=r"twice.*name both columns with --step"):
        read_episodes(frame, step="trial")


@pytest.mark.parametrize(
    ("who", "by", "message"),
    [
        ("Subject ID", "timestamp", "'Subject ID' changes within episode 1"),
        ("who", "who", "numbers start again"),
    ],
)
def test_subjects_who_each_number_their_episodes(who, by, message):
    rows = [
        (name, episode, f"2024-01-0{episode} 10:0{2 * t + late}", "a", "x", 0)
        for late, name in enumerate(["ann", "bob"])
        for episode in (1, 2, 3)
        for t in range(3)
    ]
    header = [who, "episode", "timestamp", "action", "observation", "reward"]
    frame = pl.DataFrame(rows, schema=header, orient="row").sort(by, maintain_order=True)
    with pytest.warns(LangRDPWarning, match=message):
        read_episodes(frame)
    assert len(read_episodes(frame, episode=[who, "episode"])) == 6
    assert len(read_episodes(frame, where={who: "ann"})) == 3
