"""XES event logs, which r4pm parses."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from langrdp.core.errors import LogError, import_extra
from langrdp.logs.columns.chunks import Chunk, LazyChunk, Origin
from langrdp.logs.options import Options

CASE, ACTIVITY, LIFECYCLE = "case:concept:name", "concept:name", "lifecycle:transition"
ROLES = {"episode": CASE, "observation": ACTIVITY, "step": None, "action": None, "reward": None}


def xes_chunks(path: Path, origin: Origin, options: Options, most_rows: int) -> list[LazyChunk]:
    events = xes_events(path, origin.name)
    origin = replace(origin, unit="event", number=(1).__add__)
    return [LazyChunk(len(events), partial(_load, events, origin))]


def xes_events(path: Path, name: str) -> pl.DataFrame:
    """A row for each event, in the file's order. A start is told from a completion."""
    r4pm = import_extra("r4pm", "xes")
    try:
        events: pl.DataFrame = r4pm.df.import_xes(str(path))[0]
    except Exception as error:  # it has no class of its own
        raise LogError(f"{name} cannot be read as XES: {error}. Export it again.") from error
    if not {CASE, ACTIVITY} <= set(events.columns):
        raise LogError(f"{name} has no named events. Give each trace and event a concept:name.")
    if (
        LIFECYCLE in events.columns
        and events[LIFECYCLE].str.to_lowercase().drop_nulls().n_unique() > 1
    ):
        whole = pl.concat_str(ACTIVITY, LIFECYCLE, separator="+", ignore_nulls=True)
        events = events.with_columns(whole.alias(ACTIVITY))
    return events


def _load(events: pl.DataFrame, origin: Origin, options: Options) -> Chunk:
    usual = {role: name for role, name in ROLES.items() if options.columns[role] is ...}
    return Chunk.of(
        events.to_dict(), origin, replace(options, columns={**options.columns, **usual})
    )
