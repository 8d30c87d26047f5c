"""Reading actions and observations."""

import operator
import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import LogError
from langrdp.core.labels import Label, as_tuple, text, trimmed
from langrdp.episodes.bins import bin_labels, numbers_of
from langrdp.episodes.categorical import Categorical, distinct_rows, objects
from langrdp.episodes.discreteness import MAX_COMBINATIONS, MAX_LABELS, why_too_many
from langrdp.logs.columns.chunks import Chunk, distinct
from langrdp.logs.columns.layout import listed
from langrdp.logs.columns.numbers import numbers
from langrdp.logs.options import flag
from langrdp.logs.spreadsheets.missing import is_mark, stands_out
from langrdp.logs.spreadsheets.spelling import ERROR_CELL, label_of, likeness

NO_ACTION = "none"
_DECIMAL_COMMA = re.compile(r"\s*-?\d+,\d+\s*")


def label_columns(chunk: Chunk, role: str) -> list[Categorical]:
    """The labels in each of the role's columns. A blank is None."""
    names = chunk.layout.roles.get(role, ())
    # The next observation is binned as the observation is.
    twins = chunk.layout.roles.get("observation", names) if role == "next_observation" else names
    return [
        _binned(chunk, name, edges) if edges is not None else _cleaned(chunk, name)
        for name, twin in zip(names, twins, strict=False)
        for edges in [chunk.layout.bins.get(name, chunk.layout.bins.get(twin))]
    ]


def whole_labels(chunk: Chunk, role: str, columns: list[Categorical]) -> Categorical:
    """The role's labels, which are tuples if it has several columns."""
    if not columns:
        return Categorical.constant(NO_ACTION if role == "action" else None, len(chunk.rows))
    names = chunk.layout.roles[role]
    if len(columns) == 1:
        return columns[0]
    _check_combinations(chunk, names, columns)
    blank = (None,) * len(columns)
    return Categorical.zip(columns).map(lambda parts: None if parts == blank else parts)


def cleaned_label(chunk: Chunk, cell: Label) -> Label:
    if not isinstance(cell, str):
        return cell
    if chunk.likely_decimal == "," and _DECIMAL_COMMA.fullmatch(cell):
        cell = cell.replace(",", ".")
    label = label_of(cell)
    return likeness(label) if label and chunk.options.case == "fold" else label


def not_labels(source: str, names: Sequence[str], reason: str, count: int) -> LogError:
    name = names[0] if len(names) == 1 else "COLUMN"
    return LogError(
        f"{source}: {listed(names)} {reason}. An automaton needs labels that recur. Choose "
        f"another column, or bin this one at edges of your own: --bins {name}=0,10,20 (in Python, "
        f"bins={{{name!r}: [0, 10, 20]}}). If they are labels, use {flag('max_labels', count)}."
    )


def too_many(source: str, names: Sequence[str], reason: str, count: int) -> LogError:
    return LogError(
        f"{source}: {listed(names)} {reason}. Leave a column out, cut one with --bins or, "
        "with a kilobyte of memory "
        f"for each combination, use {flag('max_labels', count)}."
    )


def _check_combinations(chunk: Chunk, names: Sequence[str], columns: list[Categorical]) -> None:
    if why_too_many(len(chunk.rows), chunk.options.max_labels):
        count = len(distinct_rows(columns)[1])
        if reason := why_too_many(count, chunk.options.max_labels):
            raise too_many(chunk.origin.name, names, reason, count)


def mark_warning(
    chunk: Chunk, columns: dict[str, Categorical], ids: Ints, rewards: Categorical
) -> dict[str, str]:
    """A warning about a label such as NA, if it looks like a blank."""
    for name, cells in columns.items() if chunk.options.missing is None else ():
        for mark in sorted({cell for cell in cells.values if is_mark(cell)}):
            marked = cells.where(partial(operator.eq, mark))
            if marked.any() and _looks_blank(chunk, mark, cells, marked, ids, rewards):
                place = chunk.origin.place(chunk.rows[marked.argmax()])
                message = (
                    f"{place}: {name!r} is {mark!r}, which looks like a missing value, and is read "
                    f"as a label. Use {flag('missing', mark)} to read it as a blank, or "
                    f"{flag('missing', [])} to accept this."
                )
                return {"mark": message}
    return {}


def _looks_blank(
    chunk: Chunk, mark: str, cells: Categorical, marked: Bools, ids: Ints, rewards: Categorical
) -> bool:
    """Whether a mark is among numbers, only at one end of episodes, or with missing rewards."""
    opens = np.append(True, ids[1:] != ids[:-1])
    places = [opens, np.roll(opens, -1)] if not opens.all() else []
    unpaid = rewards.spread(np.isnan(rewards.values))
    reward_cells = [
        chunk.columns[name].filter(unpaid) for name in chunk.layout.roles.get("reward", ())
    ]
    return (
        stands_out(mark, set(map(text, cells.values)))
        or any(place[marked].all() for place in (*places, unpaid))
        or any(mark in map(trimmed, distinct(column).compact().values) for column in reward_cells)
    )


def _cleaned(chunk: Chunk, name: str) -> Categorical:
    column = chunk.columns[name]
    if (
        isinstance(column.dtype, pl.Array)
        and column.dtype.inner.is_numeric()
        and not column.null_count()
    ):
        # A column at a time is far quicker, above all to refuse measurements.
        parts = [
            _within_limit(chunk, name, distinct(column.arr.get(i)))
            for i in range(column.dtype.size)
        ]
        _check_combinations(chunk, [name], parts)
        return Categorical.zip(parts)
    cells = _within_limit(chunk, name, chunk.cells(name))
    if not chunk.options.keep_error_cells:
        chunk.refuse(
            cells.where(lambda cell: bool(ERROR_CELL.fullmatch(text(cell).strip()))),
            name,
            ", a spreadsheet's error. Correct the cell or, to take it as a label, "
            f"use {flag('keep_error_cells', True)}.",
        )
    return cells.map(partial(cleaned_label, chunk))


def _within_limit(chunk: Chunk, name: str, cells: Categorical) -> Categorical:
    """The cells, unless they are far too many however they are spelled."""
    limit = chunk.options.max_labels or MAX_LABELS
    if len(cells.values) > limit:
        cells = cells.compact()
    # A tuple's parts are counted once the log is read.
    if (count := len(cells.values)) > 10 * limit and not any(map(as_tuple, cells.values[:2])):
        is_seen = "action" not in chunk.layout.roles_of(name)
        if (
            is_seen
            and count <= MAX_COMBINATIONS
            and numbers_of(cells.values[:100].tolist()) is not None
        ):
            return cells
        reason = f"looks continuous, or like an identifier: it has {count:,} different values"
        raise not_labels(chunk.origin.name, [name], reason, count)
    return cells


def _binned(chunk: Chunk, name: str, edges: Sequence[float]) -> Categorical:
    measured = numbers(chunk, name)
    names = objects([*bin_labels(edges), None])
    bins = np.where(np.isnan(measured.values), len(names) - 1, np.digitize(measured.values, edges))
    return Categorical(names, Categorical(bins, measured.codes).cells())
