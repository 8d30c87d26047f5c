"""Bringing each episode's rows together and into order."""

from dataclasses import replace

import numpy as np
import polars as pl

from langrdp.core.arrays import Bools, Ints
from langrdp.logs.columns.keys import Keys
from langrdp.logs.columns.layout import VAGUE_NAMES
from langrdp.logs.columns.numbers import signed
from langrdp.logs.columns.rows import Rows
from langrdp.logs.columns.steps import NUMBERS
from langrdp.logs.options import Options, flag
from langrdp.logs.spreadsheets.spelling import folded

EPOCH_SECONDS = 10**8  # a step past this is a time
TIME_NAMES = "time", "timestamp"


def is_numbered_by_flags(rows: Rows) -> bool:
    return not rows.has("episode") and (rows.has("terminated") or rows.has("truncated"))


def number_by_flags(rows: Rows, ended_before: int) -> Rows:
    """The rows with each episode's ordinal for its key."""
    return replace(rows, episodes=Keys(signed(np.cumsum(np.append(ended_before, rows.ends[:-1])))))


def openings(rows: Rows) -> Bools:
    """Whether each row is the first of a run of one episode's."""
    opens = np.ones(len(rows), bool)
    opens[1:] = rows.ids[1:] != rows.ids[:-1]
    return opens


def counts_steps(rows: Rows) -> bool:
    """Whether the last column of the clock numbers the steps. Otherwise it tells the time."""
    if rows.clock.kinds[-1:] != (NUMBERS,) or (ticks := rows.clock.ticks[-1]).dtype.kind != "i":
        return False
    is_time = folded(rows.layout.roles["step"][-1]) in TIME_NAMES
    return not is_time and ticks.max(initial=0) < EPOCH_SECONDS


def out_of_step(rows: Rows, opens: Bools) -> tuple[Bools, Bools]:
    """Whether each row comes before the one above it in its episode, and whether the two tie."""
    if not rows.has("step"):
        return np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    earlier, tied = rows.clock.against_previous()
    return earlier & ~opens, tied & ~opens


def in_order(rows: Rows) -> Rows:
    """Each episode's rows together and by their clock. Rows of one time keep the log's order."""
    opens = openings(rows)
    earlier, tied = out_of_step(rows, opens)
    if is_numbered_by_flags(rows):
        rows.refuse(
            earlier | (tied & counts_steps(rows)),
            "the steps start again, but no end was flagged. Flag each episode's last row, keep "
            f"the rows in order, or name the episodes' column with {flag('episode')}.",
        )
        return rows
    run_ids = np.sort(rows.ids[opens])
    if not ((run_ids[1:] == run_ids[:-1]).any() or earlier.any()):
        return rows
    # Episodes go by their numbers or, where their keys are text, as they first appear.
    ticks = {str(place): ticks for place, ticks in enumerate(rows.clock.ticks)}
    frame = pl.DataFrame({"episode": rows.ids, **ticks}).with_row_index("row")
    episode = pl.col("row").min().over("episode") if rows.episodes.is_spelled else pl.col("episode")
    order = frame.select(pl.arg_sort_by([episode, *map(pl.col, ticks)], maintain_order=True))
    return rows[order.to_series().to_numpy()]


def check_order(rows: Rows, opens: Bools, options: Options) -> dict[str, str]:
    """Refuse ordered rows whose order is not settled, and warn of one that rests on a guess."""
    if not rows.has("step"):
        if rows.has("episode"):
            _refuse_spread(rows, opens)
        return {}
    earlier, tied = out_of_step(rows, opens)
    rows.refuse(earlier | (tied & counts_steps(rows)), lambda row: _repeated(rows, row))
    moved = np.append(False, rows.numbers[1:] < rows.numbers[:-1]) & ~opens
    if not moved.any():
        return {}
    return _sorting_warning(rows, int(moved.argmax()), options) | _tie_warning(
        rows, opens, tied, moved
    )


def _sorting_warning(rows: Rows, row: int, options: Options) -> dict[str, str]:
    name = rows.layout.roles["step"][0]
    keep = f"keep them as they are with {flag('step', None)}."
    if rows.clock.guess:
        message = (
            f"{rows.place(row)}: the rows were put in another order by {name!r}, read as "
            f"{rows.clock.guess}. Give the times' form with {flag('time_format')}, or {keep}"
        )
        return {"order": message}
    message = (
        f"{rows.layout.source}: the rows were sorted by {name!r}. Accept this with "
        f"{flag('step', name)}, or {keep}"
    )
    return (
        {"order": message} if options.columns["step"] is ... and folded(name) in VAGUE_NAMES else {}
    )


def _tie_warning(rows: Rows, opens: Bools, tied: Bools, moved: Bools) -> dict[str, str]:
    """A warning, if rows tie in time and the log's own order is no guide to theirs."""
    if not tied.any():
        return {}
    places: Ints = np.empty(len(rows), np.int64)  # each row's, were its episode left unsorted
    places[np.lexsort((rows.numbers, np.cumsum(opens)))] = np.arange(len(rows))
    apart = tied & (np.diff(places, prepend=0) != 1)
    files = rows.files()
    rows.refuse(apart & (files != np.roll(files, 1)), lambda row: _repeated(rows, row))
    is_newest_first = moved.sum() > 1 and (np.diff(places, prepend=0) != 1)[~opens & ~tied].all()
    if not (apart.any() or is_newest_first):
        return {}
    row = int((apart if apart.any() else tied).argmax())
    message = (
        f"{rows.place(row)}: {rows.episode(row)} has the same time here and at "
        f"{rows.place(row - 1)}. The two keep the log's order, though its other rows are not "
        f"in the order of time. Add a column that orders them to {flag('step')} or, if they are of "
        f"different episodes, one that tells them apart to {flag('episode')}."
    )
    return {"ties": message}


def _repeated(rows: Rows, row: int) -> str:
    step = f"step {rows.clock.ticks[-1][row]}" if rows.clock.kinds[-1] == NUMBERS else "one time"
    return (
        f"{rows.episode(row)} has {step} twice, here and at {rows.place(row - 1)}. "
        "Delete the repeated row. If these are different episodes, name every column that tells "
        f"them apart, such as 'file', with {flag('episode')}. If steps are counted within blocks, "
        f"name both columns with {flag('step')}. If rows are in order, use {flag('step', None)}."
    )


def _refuse_spread(rows: Rows, opens: Bools) -> None:
    if len({segment.origin.name for segment in rows.segments}) > 1:
        files = rows.files()
        rows.refuse(
            (files != np.roll(files, 1)) & ~opens,
            lambda row: (
                f"{rows.episode(row)} is also at {rows.place(row - 1)}, and no column orders its "
                f"rows. Name one with {flag('step')}. If each file numbers its own episodes, "
                f"add 'file' to {flag('episode')}."
            ),
        )
