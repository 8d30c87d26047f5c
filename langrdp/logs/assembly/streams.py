"""Environments that play one episode after another, with a flag at the end of each."""

from dataclasses import replace

import numpy as np
import polars as pl

from langrdp.core.arrays import Bools
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import text
from langrdp.episodes.categorical import Categorical
from langrdp.episodes.keys import mix
from langrdp.logs.assembly.ordering import counts_steps, is_numbered_by_flags, openings, out_of_step
from langrdp.logs.columns.keys import ID, NAME, ORDINAL
from langrdp.logs.columns.layout import USUAL_NAMES
from langrdp.logs.columns.rows import Rows
from langrdp.logs.options import Options, flag
from langrdp.logs.spreadsheets.spelling import folded

FEWEST_FILLERS = 3  # for a warning, if each repeats the last episode's final observation
MANY_FILLERS = 10  # the same, where the row after each looks like a real first row
RARELY = 0.02  # the significance level, if only first rows that follow no end are paid


def split_streams(rows: Rows) -> tuple[Rows, Bools | None]:
    """Ordered rows, with a new episode after each flag where the key is an environment's.

    Also, if any key was, whether each row opens an episode that follows another of its key.
    """
    if is_numbered_by_flags(rows):
        return rows, None
    names = set(map(folded, rows.layout.roles.get("episode", ())))
    if not rows.ends.any() or names & set(map(folded, USUAL_NAMES["episode"])):
        return rows, None
    opens = openings(rows)
    streams = np.cumsum(opens) - 1
    if counts_steps(rows) and (tied := out_of_step(rows, opens)[1]).any():
        restarts = np.isin(streams, streams[tied])  # so only the log's own order can tell
        rows = rows[np.lexsort((np.where(restarts, rows.numbers, 0), streams))]
    closes = np.roll(opens, -1)
    is_closing = rows.actions.where(lambda action: action is None) & (closes | rows.ends)
    follows = np.roll(rows.ends, 1) & ~opens & ~is_closing
    if not follows.any():
        return rows, None
    so_far = np.cumsum(follows)
    ordinals = so_far - so_far[opens][streams]
    later = mix(rows.ids.astype(np.int64).view(np.uint64)).view(np.int64) + ordinals
    ids = np.where(ordinals, later, rows.ids)
    is_split = np.isin(streams, streams[follows])
    starts = np.flatnonzero((opens | follows) & is_split)
    cells = rows.episodes[starts].looked_up().with_columns(pl.Series(ORDINAL, ordinals[starts]))
    name = pl.format("{} of {}", ORDINAL, pl.coalesce(NAME, pl.col(ID).cast(pl.String)))
    cells = cells.with_columns(name.alias(NAME), pl.Series(ID, ids[starts]))
    episodes = replace(rows.episodes, ids=ids, cells=(cells, *rows.episodes.cells))
    stopped = closes & is_split & ~rows.ends & ~(is_closing & np.roll(rows.ends, 1))
    return replace(rows, episodes=episodes, truncated=rows.truncated | stopped), follows


def padding_warning(rows: Rows, opens: Bools, follows: Bools) -> dict[str, str]:
    """A warning, if all that follows each key's first episode is single rows."""
    is_single = np.roll(opens, -1)
    if not is_single[follows].all() or is_single[opens].all():
        return {}
    message = (
        f"{rows.place(int(follows.argmax()))}: this row follows a flagged end under the same key, "
        "and every such row is read as an episode of one step. If they are padding, delete them. "
        f"If the column is no end flag, use {flag('terminated', None)}."
    )
    return {"padding": message}


def without_fillers(rows: Rows, fillers: Bools, options: Options) -> Rows:
    """The rows without the steps in which a vector environment only reset itself."""
    if not (rows.has("next_observation") or options.observed):
        raise ArgumentError(
            f"{flag('autoreset', True)} needs to know when a row's observation was seen. Add "
            f"{flag('observed', 'before')} or {flag('observed', 'after')}."
        )
    rows.refuse(
        fillers & (np.nan_to_num(rows.rewards.cells()) != 0),
        f"this row follows an episode's end but has a reward, so it is no filler. Leave out "
        f"{flag('autoreset', True)}, or check {flag('episode')}.",
    )
    if rows.has("observation") and (rows.has("next_observation") or options.observed == "before"):
        return rows[~fillers]
    # A filler's observation is the next episode's first, so only its action is dropped.
    return replace(rows, actions=rows.actions.blanked(np.flatnonzero(fillers)))


def filler_warning(rows: Rows, opens: Bools, follows: Bools, acts: Bools) -> dict[str, str]:
    """A warning, if the first row after each end pays nothing and is unlike a real first row."""
    firsts = np.flatnonzero(follows)
    if len(firsts) < FEWEST_FILLERS or not acts[firsts].all() or rows.terminated[firsts].any():
        return {}
    if np.nan_to_num(rows.rewards[firsts].cells()).any():
        return {}
    real = np.flatnonzero(opens & ~follows)
    n_paid = np.count_nonzero(np.nan_to_num(rows.rewards[real].cells()))
    is_odd = (len(real) / (len(real) + len(firsts))) ** n_paid < RARELY
    seen = rows.observations if rows.has("observation") else rows.next_observations
    seconds = firsts[~np.roll(opens, -1)[firsts]] + 1
    parts = seen[firsts], seen[real], seen[seconds], rows.next_observations[firsts - 1]
    codes = Categorical.concatenate([part.compact().map(text) for part in parts]).codes
    first, real_first, second, final = np.split(
        codes, np.cumsum([len(firsts), len(real), len(seconds)])
    )
    # A filler shows how the last episode ended, and the row after it how episodes begin.
    repeats_end = (first == final).all() and not np.isin(real_first, first).all()
    begins_late = np.isin(second, real_first).sum() >= MANY_FILLERS
    if not (is_odd or repeats_end or (begins_late and not np.isin(first, real_first).any())):
        return {}
    message = (
        f"{rows.place(int(firsts[0]))}: the row after each episode's end looks like the filler "
        f"a vector environment makes as it resets, and is read as a step. Leave those out with "
        f"{flag('autoreset', True)}, or accept this with {flag('autoreset', False)}."
    )
    return {"fillers": message}
