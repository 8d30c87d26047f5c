"""Reading actions and observations."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from langrdp.core.errors import LogError
from langrdp.core.labels import Label, as_tuple, text
from langrdp.episodes.categorical import Categorical, distinct_rows, objects
from langrdp.episodes.discreteness import MAX_LABELS, why_too_many
from langrdp.logs.columns.chunks import Chunk, distinct
from langrdp.logs.columns.layout import listed
from langrdp.logs.columns.numbers import numbers
from langrdp.logs.options import flag
from langrdp.logs.spreadsheets.spelling import ERROR_CELL, label_of, likeness

_DECIMAL_COMMA = re.compile(r"\s*-?\d+,\d+\s*")


def labels(chunk: Chunk, role: str) -> Categorical:
    """The role's labels, which are tuples if it has several columns. A blank is None."""
    names = chunk.layout.roles[role]
    # The next observation is binned as the observation is.
    twins = chunk.layout.roles.get("observation", names) if role == "next_observation" else names
    columns = [
        _binned(chunk, name, edges) if edges is not None else _cleaned(chunk, name)
        for name, twin in zip(names, twins, strict=True)
        for edges in [chunk.layout.bins.get(name, chunk.layout.bins.get(twin))]
    ]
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
        f"{source}: {listed(names)} {reason}. Leave a column out or, with a kilobyte of memory "
        f"for each combination, use {flag('max_labels', count)}."
    )


def _check_combinations(chunk: Chunk, names: Sequence[str], columns: list[Categorical]) -> None:
    if why_too_many(len(chunk.rows), chunk.options.max_labels):
        count = len(distinct_rows(columns)[1])
        if reason := why_too_many(count, chunk.options.max_labels):
            raise too_many(chunk.origin.name, names, reason, count)


def _cleaned(chunk: Chunk, name: str) -> Categorical:
    cells = distinct(chunk.columns[name])
    limit = chunk.options.max_labels or MAX_LABELS
    if len(cells.values) > limit:
        cells = cells.compact()
    # However they are spelled. A tuple's parts are counted once the log is read.
    if (count := len(cells.values)) > 10 * limit and not any(map(as_tuple, cells.values[:2])):
        reason = f"looks continuous, or like an identifier: it has {count:,} different values"
        raise not_labels(chunk.origin.name, [name], reason, count)
    if not chunk.options.keep_error_cells:
        chunk.refuse(
            cells.where(lambda cell: bool(ERROR_CELL.fullmatch(text(cell).strip()))),
            name,
            ", a spreadsheet's error. Correct the cell or, to take it as a label, "
            f"use {flag('keep_error_cells', True)}.",
        )
    return cells.map(partial(cleaned_label, chunk))


def _binned(chunk: Chunk, name: str, edges: Sequence[float]) -> Categorical:
    measured = numbers(chunk, name)
    marks = [text(edge) for edge in edges]
    between = [f"{low}..{high}" for low, high in pairwise(marks)]
    names = objects([f"<{marks[0]}", *between, f">={marks[-1]}", None])
    bins = np.where(np.isnan(measured.values), len(names) - 1, np.digitize(measured.values, edges))
    return Categorical(names, Categorical(bins, measured.codes).cells())
