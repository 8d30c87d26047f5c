"""Finding steps that are missing."""

from dataclasses import replace

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.logs.assembly.ordering import counts_steps
from langrdp.logs.columns.rows import Rows
from langrdp.logs.options import Gaps, flag


def close_gaps(rows: Rows, opens: Bools, acts: Bools, cure: Gaps | None, restarts: bool) -> Rows:
    """The rows, if no step is missing; or those before each episode's first gap.

    The first step may be the missing one only if the count `restarts` with each episode.
    """
    if cure == "join" or not counts_steps(rows):
        return rows
    *blocks, steps = rows.clock.ticks
    goes_on = ~opens
    for ticks in blocks:
        goes_on &= ticks == np.roll(ticks, 1)
    follows = np.append(False, steps[1:] - 1 == steps[:-1]) & goes_on
    gaps = goes_on & ~follows
    if cure is None and np.count_nonzero(gaps) > np.count_nonzero(follows):
        return rows  # a clock, which need not tick by one
    starts = np.flatnonzero(opens)
    if restarts and not blocks:
        gaps[_late_starts(steps, starts, acts)] = True
    if cure is None or not gaps.any():
        rows.refuse(gaps, lambda row: _gap(rows, row, opens[row]))
        return rows
    so_far = np.cumsum(gaps)
    keep = so_far == np.repeat(so_far[starts] - gaps[starts], np.diff(starts, append=len(rows)))
    return replace(rows, truncated=rows.truncated | np.roll(gaps & ~opens, -1))[keep]


def _late_starts(steps: Ints, starts: Ints, acts: Bools) -> Ints:
    """The first rows of episodes that lack the first step, where most count it as 0 or as 1."""
    first_steps = steps[starts].astype(np.int64) + ~acts[starts]
    for usual in 0, 1:
        if np.count_nonzero(first_steps == usual) * 2 >= len(starts):
            return starts[(first_steps > usual) & acts[starts]]
    return starts[:0]


def _gap(rows: Rows, row: int, is_first: bool) -> str:
    steps = rows.clock.ticks[-1]
    gap = (
        f"starts late, at {steps[row]}"
        if is_first
        else f"goes from {steps[row - 1]} to {steps[row]}"
    )
    return (
        f"there is a gap in the steps: {rows.column('step')} of {rows.episode(row)} {gap}. Restore "
        f"the missing rows; or end such episodes at the gap with {flag('gaps', 'cut')}; or, if "
        f"nothing is missing, use {flag('gaps', 'join')}."
    )
