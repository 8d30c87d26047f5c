"""Logs that Python already holds: frames, lists and Minari datasets."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from langrdp.core.errors import LogError
from langrdp.core.labels import Label, leaf_names, plain
from langrdp.episodes.alphabet import Step
from langrdp.episodes.coding import Names
from langrdp.logs.columns.chunks import Chunk, LazyChunk, Origin, columns_of, series_of
from langrdp.logs.columns.layout import find_layout, wanted_names
from langrdp.logs.options import Options
from langrdp.logs.spreadsheets.spelling import folded

FRAME = "The frame"
NO_COLUMNS = "infos", "metadata"  # D4RL's, which are not worth a warning


def frame_chunks(frame: Any, most_rows: int, unit: str = "row") -> list[LazyChunk]:
    """Chunks of a polars or a pandas frame."""
    return [
        LazyChunk(len(part), partial(_load_frame, part, Origin(FRAME, unit, start.__add__)))
        for start in range(0, max(1, len(frame)), most_rows)
        for part in [getattr(frame, "iloc", frame)[start : start + most_rows]]
    ]


def dask_batches(frame: Any) -> list[Any]:
    """For each partition of a Dask dataframe, its chunks, yet to be computed."""
    from dask.delayed import delayed

    return [
        delayed(frame_chunks)(partition, 2**32, f"partition {number}, row")
        for number, partition in enumerate(frame.to_delayed())
    ]


def record_chunks(records: Iterable[Mapping[str, Any]], name: str) -> list[LazyChunk]:
    """A chunk of rows that are dicts."""
    if not (columns := columns_of(records)):
        raise LogError(f"{name} is empty. Give it some steps.")
    return column_chunks({column: values.to_list() for column, values in columns.items()}, name)


def column_chunks(columns: Mapping[str, Any], name: str) -> list[LazyChunk]:
    """A chunk of columns that are lists or arrays, as D4RL gives them."""
    named = {str(header): column for header, column in columns.items()}
    size = max((_length(column) for column in named.values()), default=0)
    return [LazyChunk(size, partial(_load_columns, named, name))]


def trace_records(traces: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """The rows of episodes that are lists: a first observation, if any, and then steps."""
    for episode, trace in enumerate(traces):
        if not isinstance(trace, list | tuple):
            raise _no_step(episode, trace)
        steps = list(trace)
        first = steps.pop(0) if _opens_with_observation(steps) else None
        yield {"episode": episode, "step": 0, "action": None, "observation": first, "reward": None}
        for number, step in enumerate(steps, 1):
            if not _is_step(step):
                raise _no_step(episode, step)
            yield {"episode": episode, "step": number, **Step(*step)._asdict()}


def minari_chunks(dataset: Any) -> list[LazyChunk]:
    (chunk,) = record_chunks(_minari_records(dataset), "The dataset")
    return [chunk._replace(load=partial(_load_named, chunk.load, _minari_names(dataset)))]


def _load_named(load: Callable[[Options], Chunk], names: Names, options: Options) -> Chunk:
    chunk = load(options)
    return replace(chunk, layout=replace(chunk.layout, names=names))


def _minari_records(dataset: Any) -> Iterator[dict[str, Any]]:
    for episode in dataset.iterate_episodes():
        seen = _labels(episode.observations)
        for step, action in enumerate(_labels(episode.actions)):
            yield {
                "episode": int(episode.id),
                "step": step,
                "observation": seen[step],
                "action": action,
                "reward": plain(episode.rewards[step]),
                "next_observation": seen[step + 1],
                "terminated": bool(episode.terminations[step]),
                "truncated": bool(episode.truncations[step]),
            }


def _minari_names(dataset: Any) -> Names:
    """The names of the parts of the dataset's Dict spaces."""
    episode = next(iter(dataset.iterate_episodes()))
    return leaf_names(_first(episode.actions)), leaf_names(_first(episode.observations))


def _first(batch: Any) -> Any:
    """The first of a batch of a space's samples, with its parts in the order of `_labels`."""
    if isinstance(batch, dict):
        return {key: _first(batch[key]) for key in sorted(batch)}
    return tuple(map(_first, batch)) if isinstance(batch, tuple) else batch[0]


def _labels(batch: Any) -> list[Label]:
    """One label a step, from a batch of a Gymnasium space's samples."""
    if isinstance(batch, dict):
        batch = tuple(batch[key] for key in sorted(batch))
    if isinstance(batch, tuple):
        return list(zip(*map(_labels, batch), strict=True))
    cells = np.asarray(batch)
    return list(plain(cells.astype(int) if cells.dtype == bool else cells))  # as `collect` has it


def _is_step(item: object) -> bool:
    return isinstance(item, tuple | list) and len(item) == 3 and isinstance(item[2], Real)


def _opens_with_observation(trace: list[Any]) -> bool:
    if not trace or not _is_step(trace[0]):
        return bool(trace)
    # An observation of three numbers looks like a step, but holds no observation of its own kind.
    is_triple = len(trace) > 1 and _is_step(trace[1]) and _is_step(trace[1][1])
    return is_triple and not _is_step(trace[0][1])


def _no_step(episode: int, item: object) -> LogError:
    return LogError(
        f"Episode {episode} of the list holds {repr(item)[:80]}, which is no step. Give a list of "
        "episodes, each [first observation, (action, observation, reward), ...], or of dicts."
    )


def _load_columns(columns: dict[str, Any], name: str, options: Options) -> Chunk:
    """Entries that have no role may hold anything."""
    wanted = wanted_names(options)
    header = [h for h in columns if folded(h) in wanted or h.split("/")[0] not in NO_COLUMNS]
    layout = find_layout(header, options, name)
    if layout.owner and _length(columns[layout.owner]) < max(map(_length, columns.values())):
        layout = replace(layout, owner=None)
    lengths = {h: _length(columns[h]) for h in layout.columns if h in columns}
    if len(set(lengths.values())) != 1 or -1 in lengths.values():
        found = (f"{h!r} has {f'{n:,}' if n >= 0 else 'no'} rows" for h, n in lengths.items())
        raise LogError(
            "A dict must hold the log's columns, as lists or arrays of one length, but "
            f"{', '.join(found)}."
        )
    return Chunk.under(layout, {h: _series(columns[h]) for h in lengths}, Origin(name), options)


def _length(column: Any) -> int:
    """The rows of a list, an array or a dict of them; or -1 for anything else."""
    if isinstance(column, Mapping):
        lengths = set(map(_length, column.values()))
        return lengths.pop() if len(lengths) == 1 else -1
    is_array = len(getattr(column, "shape", ())) > 0
    return len(column) if is_array or isinstance(column, list | tuple) else -1


def _series(column: Any) -> pl.Series:
    if isinstance(column, Mapping):
        rows = zip(*(_series(part).to_list() for part in column.values()), strict=True)
        return series_of([dict(zip(column, row, strict=True)) for row in rows])
    if not isinstance(column, list | tuple) and not hasattr(column, "tolist"):
        column = np.asarray(column)
    if (
        type(column) is np.ndarray
        and column.dtype.kind in "biuf"
        and column.ndim < 3
        and column.size
    ):
        kind = float if column.dtype.itemsize > 8 else column.dtype.newbyteorder("=")
        return pl.Series(np.ascontiguousarray(column, kind))
    if type(column) is np.ndarray and column.dtype.kind == "f":
        return series_of(plain(column))
    return series_of(column.tolist() if hasattr(column, "tolist") else column)


def _load_frame(frame: Any, origin: Origin, options: Options) -> Chunk:
    if isinstance(frame, pl.DataFrame):
        return Chunk.of(frame.to_dict(), origin, options)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    header = list(map(str, frame.columns))
    layout = find_layout(header, options, origin.name)
    used = [(i, name) for i, name in enumerate(header) if name in layout.columns]
    columns = {name: _from_pandas(frame.iloc[:, i]) for i, name in used}
    return Chunk.under(layout, columns, origin, options)


def _from_pandas(cells: Any) -> pl.Series:
    # polars' own conversion needs pyarrow, and refuses tuples and mixed labels.
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        return pl.Series(cells.to_numpy(), nan_to_null=True)
    return series_of(cells.astype(object).where(cells.notna(), None).tolist())
