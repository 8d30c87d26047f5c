"""Reading actions and observations."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from langrdp.core.errors import LogError
from langrdp.core.labels import Label, text
from langrdp.episodes.categorical import Categorical, objects
from langrdp.episodes.discreteness import MAX_LABELS
from langrdp.logs.layout import listed
from langrdp.logs.number_cells import numbers
from langrdp.logs.options import flag
from langrdp.logs.spelling import ERROR_CELL, label_of, likeness
from langrdp.logs.tables import Table, distinct

_DECIMAL_COMMA = re.compile(r"\s*-?\d+,\d+\s*")


def labels(table: Table, role: str) -> Categorical:
    """The role's labels, which are tuples if it has several columns. A blank is None."""
    names = table.layout.roles[role]
    # The next observation is binned as the observation is.
    twins = table.layout.roles.get("observation", names) if role == "next_observation" else names
    columns = [
        _binned(table, name, edges) if edges is not None else _cleaned(table, name)
        for name, twin in zip(names, twins, strict=True)
        for edges in [table.layout.bins.get(name, table.layout.bins.get(twin))]
    ]
    if len(columns) == 1:
        return columns[0]
    return Categorical.zip(columns).map(lambda parts: None if set(parts) == {None} else parts)


def cleaned_label(table: Table, cell: Label) -> Label:
    if not isinstance(cell, str):
        return cell
    if table.likely_decimal == "," and _DECIMAL_COMMA.fullmatch(cell):
        cell = cell.replace(",", ".")
    label = label_of(cell)
    return likeness(label) if label and table.options.case == "fold" else label


def not_labels(source: str, names: Sequence[str], reason: str, count: int) -> LogError:
    name = names[0] if len(names) == 1 else "COLUMN"
    return LogError(
        f"{source}: {listed(names)} {reason}. An automaton needs labels that recur. Choose "
        f"another column, or bin this one at edges of your own: --bins {name}=0,10,20 (in Python, "
        f"bins={{{name!r}: [0, 10, 20]}}). If they are labels, use {flag('max_labels', count)}."
    )


def _cleaned(table: Table, name: str) -> Categorical:
    cells = distinct(table.columns[name])
    limit = table.options.max_labels or MAX_LABELS
    if len(cells.values) > limit:
        cells = cells.compact()
    if (count := len(cells.values)) > 10 * limit:  # however they are spelled
        reason = f"looks continuous, or like an identifier: it has {count:,} different values"
        raise not_labels(table.origin.name, [name], reason, count)
    if not table.options.keep_error_cells:
        table.refuse(
            cells.where(lambda cell: bool(ERROR_CELL.fullmatch(text(cell).strip()))),
            name,
            ", a spreadsheet's error. Correct the cell or, to take it as a label, "
            f"use {flag('keep_error_cells', True)}.",
        )
    return cells.map(partial(cleaned_label, table))


def _binned(table: Table, name: str, edges: Sequence[float]) -> Categorical:
    measured = numbers(table, name)
    marks = [text(edge) for edge in edges]
    between = [f"{low}..{high}" for low, high in pairwise(marks)]
    names = objects([f"<{marks[0]}", *between, f">={marks[-1]}", None])
    bins = np.where(np.isnan(measured.values), len(names) - 1, np.digitize(measured.values, edges))
    return Categorical(names, Categorical(bins, measured.codes).cells())
