"""Each episode's key and group, and signs that one key covers several episodes."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from langrdp.core.arrays import Bools, Ints, Words
from langrdp.episodes.keys import mix
from langrdp.logs.assembly.ordering import (
    EPOCH_SECONDS,
    counts_steps,
    is_numbered_by_flags,
    openings,
)
from langrdp.logs.columns.keys import NAME, key_columns
from langrdp.logs.columns.layout import FILE
from langrdp.logs.columns.rows import Rows
from langrdp.logs.options import Options, flag


class Identities(NamedTuple):
    keys: Words
    groups: Words | None
    key_columns: pl.DataFrame
    sort_texts: NDArray[Any] | None
    places: Ints  # of each episode's first row, among those of the whole log


def identities(rows: Rows, opens: Bools) -> Identities:
    starts, roles = np.flatnonzero(opens), rows.layout.roles
    found, groups = rows.episodes[starts].looked_up(), None
    unnamed = "episode" if is_numbered_by_flags(rows) else FILE
    columns = key_columns(found, roles.get("episode", [unnamed]))
    if rows.groups:
        _refuse_two_groups(rows, rows.groups.ids, opens)
        groups = _hashed(rows.groups.ids[starts])
        columns |= key_columns(rows.groups[starts].looked_up(), roles["group"])
    segments, offsets = rows.located(np.minimum.reduceat(rows.numbers, starts))
    places = np.array([segment.place for segment in rows.segments])[segments] + offsets
    texts = _sort_texts(rows, starts, found[NAME])
    return Identities(_hashed(rows.ids[starts]), groups, pl.DataFrame(columns), texts, places)


def owner_warning(rows: Rows, opens: Bools, options: Options) -> dict[str, str]:
    """A warning, if a column that says who played changes within an episode."""
    is_trusted = options.columns["episode"] is not ... and rows.episodes.is_spelled
    if rows.owners is None or is_trusted:
        return {}
    if not (changes := (rows.owners != np.roll(rows.owners, 1)) & ~opens).any():
        return {}
    row, name = int(changes.argmax()), rows.layout.owner
    message = (
        f"{rows.place(row)}: {name!r} changes within {rows.episode(row)}. If each {name} has "
        f"its own episodes, name that column with {flag('episode')}, and any that numbers them."
    )
    return {"keys": message}


def numbering_warning(rows: Rows, options: Options) -> dict[str, str]:
    """A warning, if the log's own order counts through its episodes more than once."""
    if options.columns["episode"] is not ... or counts_steps(rows):
        return {}
    starts = np.flatnonzero(openings(rows))
    ids = rows.ids[starts].astype(np.int64)
    is_next = np.diff(ids) == 1
    if is_next.all() or 2 * len(starts) > len(rows) or (ids[1:][~is_next] != ids[0]).any():
        return {}
    message = (
        f"{rows.place(int(starts[1:][~is_next][0]))}: the episodes' numbers start again, and the "
        "rows of each number are read as one episode. If they are different episodes, name every "
        f"column that tells them apart with {flag('episode')}. To accept this, use "
        f"{flag('episode', rows.layout.roles['episode'][0])}."
    )
    return {"keys": message}


def _hashed(ids: Ints) -> Words:
    return mix(ids.astype(np.int64).view(np.uint64))


def _refuse_two_groups(rows: Rows, groups: Ints, opens: Bools) -> None:
    rows.refuse(
        (groups != np.roll(groups, 1)) & ~opens,
        lambda row: (
            f"{rows.episode(row)} is in two groups: {rows.column('group')} differs here and at "
            f"{rows.place(row - 1)}. If each group numbers its own episodes, add that column to "
            f"{flag('episode')}. Otherwise correct the cell, or {flag('group')}."
        ),
    )


def _sort_texts(rows: Rows, starts: Ints, names: pl.Series) -> NDArray[Any] | None:
    """Keys that are no numbers go by their episode's first date, if any, then as `a2` < `a10`."""
    if names.null_count() == len(names):
        return None
    text = pl.col(NAME)
    if rows.has("step") and not rows.clock.guess:
        begins = pl.Series(rows.clock.ticks[0][starts]).cast(pl.Int64, strict=False)
        date = pl.when(begins >= EPOCH_SECONDS).then(begins.cast(pl.String) + " ")
        text = date.otherwise(pl.lit("")) + text
    padded = text.str.replace_all("[0-9]+", "0" * 19 + "$0").str.replace_all("0*([0-9]{20})", "$1")
    return names.to_frame().select(padded.fill_null("")).to_series().to_numpy()
