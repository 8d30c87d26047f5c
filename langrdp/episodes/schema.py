"""The named columns of a log's actions and observations, and their codes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label, plain, text

UNKNOWN = -2  # the code of a label that the log never held


@dataclass(frozen=True)
class Column:
    name: str
    labels: tuple[Label, ...]  # sorted by their text

    def code(self, label: Label) -> int:
        return self._codes.get(text(label), UNKNOWN)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {text(label): code for code, label in enumerate(self.labels)}


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns of a log's actions, or of its observations. Plain labels are one column."""

    columns: tuple[Column, ...]
    codes: Ints  # by whole label and column
    is_tuple: bool

    @classmethod
    def of(cls, labels: Sequence[Label], role: str) -> Columns:
        """A tuple's columns are named 0, 1 and so on, and a plain label's after its role."""
        widths = {len(x) if isinstance(x, tuple) else 0 for x in labels if x is not None}
        width = widths.pop() if len(widths) == 1 else 0
        rows = [(label or (None,) * width) if width else (label,) for label in labels]
        columns, codes = [], []
        for place, cells in enumerate(zip(*rows, strict=True)):
            spelled = {text(cell): cell for cell in set(cells)}
            name = str(place) if width else role
            columns.append(Column(name, tuple(map(spelled.get, sorted(spelled)))))
            known = {cell: columns[-1].code(cell) for cell in set(cells)}
            codes.append([known[cell] for cell in cells])
        return cls(tuple(columns), np.array(codes, np.int32).T.copy(), bool(width))

    def encode(self, label: Label) -> list[int]:
        """The code of each part of any label, even of a combination that the log never held."""
        width = len(self.columns)
        parts = plain((None,) * width if label is None else label) if self.is_tuple else (label,)
        if not isinstance(parts, tuple) or len(parts) != width:
            return [UNKNOWN] * width
        return [column.code(part) for column, part in zip(self.columns, parts, strict=True)]

    def decode(self, codes: Sequence[int]) -> Label:
        """The label with these codes, in the form that the log's labels have."""
        parts = tuple(column.labels[code] for column, code in zip(self.columns, codes, strict=True))
        if not self.is_tuple:
            return parts[0]
        return None if all(part is None for part in parts) else parts


class Schema(NamedTuple):
    actions: Columns
    observations: Columns
