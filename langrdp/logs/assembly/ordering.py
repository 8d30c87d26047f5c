"""Bringing each episode's rows together and into order, and finding steps that are missing."""

from dataclasses import replace

import numpy as np
import polars as pl

from langrdp.core.arrays import Bools, Ints
from langrdp.logs.columns.numbers import signed
from langrdp.logs.columns.rows import Rows
from langrdp.logs.options import Gaps, flag
from langrdp.logs.spreadsheets.spelling import folded

EPOCH_SECONDS = 10**8  # a step past this is a time


def is_numbered_by_flags(rows: Rows) -> bool:
    return not rows.has("episode") and (rows.has("terminated") or rows.has("truncated"))


def number_by_flags(rows: Rows, ended_before: int) -> Rows:
    """The rows with each episode's ordinal for its key."""
    ends = rows.terminated | rows.truncated
    ordinals = np.cumsum(np.append(ended_before, ends[:-1]))
    return replace(rows, ids=signed(ordinals))


def openings(rows: Rows) -> Bools:
    """Whether each row is the first of a run of one episode's."""
    opens = np.ones(len(rows), bool)
    opens[1:] = rows.ids[1:] != rows.ids[:-1]
    return opens


def in_order(rows: Rows) -> tuple[Rows, Bools]:
    """Each episode's rows together and by their steps, with their `openings`."""
    opens = openings(rows)
    run_ids = np.sort(rows.ids[opens])
    if is_numbered_by_flags(rows):
        rows.refuse(
            _stalls(rows, opens),
            "the steps start again, but no end was flagged. Flag each episode's last row, keep "
            f"the rows in order, or name the episodes' column with {flag('episode')}.",
        )
    elif (run_ids[1:] == run_ids[:-1]).any() or _stalls(rows, opens).any():
        rows = rows[_order(rows)]
        opens = openings(rows)
        rows.refuse(_stalls(rows, opens), lambda row: _repeated(rows, row))
    if rows.has("episode") and not rows.has("step"):
        _refuse_spread(rows, opens)
    return rows, opens


def close_gaps(rows: Rows, opens: Bools, acts: Bools, cure: Gaps | None) -> Rows:
    """The rows, if no step is missing; or those before each episode's first gap."""
    if cure == "join" or not _counts_steps(rows):
        return rows
    follows = np.zeros(len(rows), bool)
    follows[1:] = rows.clock[1:] - 1 == rows.clock[:-1]
    gaps = ~(follows | opens)
    if cure is None and np.count_nonzero(gaps) > np.count_nonzero(follows & ~opens):
        return rows  # a clock, which need not tick by one
    starts = np.flatnonzero(opens)
    gaps[_late_starts(rows, starts, acts)] = True
    if cure is None or not gaps.any():
        rows.refuse(gaps, lambda row: _gap(rows, row, opens[row]))
        return rows
    so_far = np.cumsum(gaps)
    keep = so_far == np.repeat(so_far[starts] - gaps[starts], np.diff(starts, append=len(rows)))
    return replace(rows, truncated=rows.truncated | np.roll(gaps & ~opens, -1))[keep]


def _order(rows: Rows) -> Ints:
    """Episodes go by their numbers or, where their keys are text, as they first appear."""
    frame = pl.DataFrame({"episode": rows.ids, "step": rows.clock}).with_row_index("row")
    are_named = any(len(keys) for keys in rows.keys)
    episode = pl.col("row").min().over("episode") if are_named else pl.col("episode")
    order = pl.arg_sort_by([episode, pl.col("step")], maintain_order=True)
    return frame.select(order).to_series().to_numpy()


def _stalls(rows: Rows, opens: Bools) -> Bools:
    stalls = np.zeros(len(rows), bool)
    if rows.has("step"):
        stalls[1:] = (rows.clock[1:] <= rows.clock[:-1]) & ~opens[1:]
    return stalls


def _counts_steps(rows: Rows) -> bool:
    if not rows.has("step") or rows.clock.dtype.kind != "i":
        return False
    is_time = folded(*rows.layout.roles["step"]) in ("time", "timestamp")
    return not is_time and rows.clock.max(initial=0) < EPOCH_SECONDS


def _late_starts(rows: Rows, starts: Ints, acts: Bools) -> Ints:
    """The first rows of episodes that lack the first step, where most count it as 0 or as 1."""
    first_steps = rows.clock[starts].astype(np.int64) + ~acts[starts]
    for usual in 0, 1:
        if np.count_nonzero(first_steps == usual) * 2 >= len(starts):
            return starts[(first_steps > usual) & acts[starts]]
    return starts[:0]


def _repeated(rows: Rows, row: int) -> str:
    return (
        f"{rows.episode(row)} has step {rows.clock[row]} twice, here and at {rows.place(row - 1)}. "
        "Delete the repeated row. If these are different episodes, name every column that tells "
        f"them apart, such as 'file', with {flag('episode')}. If times may tie and the rows are "
        f"in order, use {flag('step', None)}."
    )


def _gap(rows: Rows, row: int, is_first: bool) -> str:
    step = rows.clock[row]
    gap = f"starts late, at {step}" if is_first else f"goes from {rows.clock[row - 1]} to {step}"
    return (
        f"there is a gap in the steps: {rows.column('step')} of {rows.episode(row)} {gap}. Restore "
        f"the missing rows; or end such episodes at the gap with {flag('gaps', 'cut')}; or, if "
        f"nothing is missing, use {flag('gaps', 'join')}."
    )


def _refuse_spread(rows: Rows, opens: Bools) -> None:
    names = [origin.name for origin, _ in rows.origins]
    if len(set(names)) > 1:
        files = np.unique(names, return_inverse=True)[1][rows.origin_indices()]
        rows.refuse(
            (files != np.roll(files, 1)) & ~opens,
            lambda row: (
                f"{rows.episode(row)} is also at {rows.place(row - 1)}, and no column orders its "
                f"rows. Name one with {flag('step')}. If each file numbers its own episodes, "
                f"add 'file' to {flag('episode')}."
            ),
        )
