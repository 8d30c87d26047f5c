"""How whole labels are made of parts: as tuples, as objects, or as either inside the other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label, as_object, as_tuple, plain, text

EMPTY = "<empty>"  # the label of a key whose value is empty text, which is not its absence

Leaf = tuple[list[Label], Ints]  # a column's values, and which of them each label has


@dataclass(frozen=True)
class Shape:
    """A tree whose leaves are columns. A label that is not made of parts is a single leaf."""

    parts: tuple[Shape, ...] = ()
    keys: tuple[str, ...] | None = None  # an object's; a tuple has none
    is_text: bool = False  # whether the labels are the text of such values

    def names(self, prefix: str = "") -> list[str]:
        """Each leaf's path, such as `0` or `door.1`."""
        if not self.parts:
            return [prefix[:-1]]
        keyed = zip(self.keys or range(len(self.parts)), self.parts, strict=True)
        return [name for key, part in keyed for name in part.names(f"{prefix}{key}.")]

    def split(self, label: Label) -> list[Label] | None:
        """The label's leaves, or None if it has another shape."""
        if not self.parts:
            return [label]
        parts: Sequence[Label] | None = [None] * len(self.parts)
        if label is not None and self.keys:
            fields = _fields(label)
            parts = None if fields is None else [fields.get(key) for key in self.keys]
        elif label is not None:
            parts = as_tuple(label)
        if parts is None or len(parts) != len(self.parts):
            return None
        leaves: list[Label] = []
        for shape, part in zip(self.parts, parts, strict=True):
            if (below := shape.split(part)) is None:
                return None
            leaves += below
        return leaves

    def join(self, leaves: Iterator[Label]) -> Label:
        if not self.parts:
            return plain(next(leaves))
        parts = tuple(part.join(leaves) for part in self.parts)
        if all(part is None for part in parts):
            return None
        label: Label = parts
        if self.keys:
            label = plain(
                {k: "" if v == EMPTY else v for k, v in zip(self.keys, parts, strict=True)}
            )
        return text(label) if self.is_text else label


def take_apart(
    labels: Sequence[Label], *, depth: int = 32, objects: bool = True
) -> tuple[Shape, list[Leaf]]:
    """The shape that the labels share, at most `depth` deep, and its leaves. None fits any."""
    given = [label for label in labels if label is not None]
    is_text = bool(given) and isinstance(given[0], str)
    keys, cells = None, None
    if depth and given and objects and as_object(given[0]):
        fields = [{} if label is None else _fields(label) for label in labels]
        if None not in fields:
            keys = tuple(sorted({key for each in fields for key in each or ()}))
            cells = [[each.get(key) if each else None for each in fields] for key in keys]
    if depth and given and not keys and (first := as_tuple(given[0])):
        blank = (None,) * len(first)
        rows = [blank if label is None else as_tuple(label) or () for label in labels]
        if set(map(len, rows)) == {len(first)}:
            cells = [[row[place] for row in rows] for place in range(len(first))]
    if cells is None:
        return Shape(), [(list(labels), np.arange(len(labels)))]
    parts, leaves = [], []
    for values, codes in map(_factorized, cells):
        shape, below = take_apart(values, depth=depth - 1)
        parts.append(shape)
        leaves += [(leaf, inner[codes]) for leaf, inner in below]
    return Shape(tuple(parts), keys, is_text), leaves


def _fields(label: Label) -> dict[str, Label] | None:
    fields = as_object(label)
    return fields and {key: value or EMPTY for key, value in fields.items()}


def _factorized(cells: list[Label]) -> Leaf:
    # Equality is quicker than text, but takes True for 1.
    kinds = set(map(type, cells))
    marks = list(map(text, cells)) if kinds & {bool, tuple} else cells
    values = dict(zip(marks, cells, strict=True))
    codes = {mark: code for code, mark in enumerate(values)}
    return list(values.values()), np.fromiter(map(codes.__getitem__, marks), np.int32, len(marks))
