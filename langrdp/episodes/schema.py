"""The named columns of a log's actions and observations, and their codes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label, Named, as_object, as_tuple, named_parts, plain, text, trimmed
from langrdp.episodes.bins import as_number, bin_ranges
from langrdp.episodes.shapes import Shape, take_apart

UNKNOWN = -2  # the code of a label that the log never held


@dataclass(frozen=True)
class Column:
    name: str
    labels: tuple[Label, ...]  # sorted by their text

    def code(self, label: Label) -> int:
        code = self._codes.get(text(label))
        return self._codes.get(text(trimmed(label)), UNKNOWN) if code is None else code

    def as_logged(self, label: Label) -> Label:
        """A number as its bin's label, and a truth value as the log spells it."""
        if self.ranges and (number := as_number(label)) is not None:
            return next(
                (k for k, (low, high) in self.ranges.items() if low <= number < high), label
            )
        return self.truths.get(text(label).casefold(), label)

    @cached_property
    def ranges(self) -> dict[Label, tuple[float, float]]:
        return bin_ranges(self.labels)

    @cached_property
    def truths(self) -> dict[str, Label]:
        """Its labels by other tools' spellings, if they are only true and false."""
        spelled = {text(label).casefold(): label for label in self.labels[:4] if text(label)}
        if spelled.keys() - {"true", "false"} or len(spelled) < sum(map(bool, self._codes)):
            return {}
        return spelled | {str(int(word == "true")): label for word, label in spelled.items()}

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {text(label): code for code, label in enumerate(self.labels)}


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns of a log's actions, or of its observations. Plain labels are one column."""

    columns: tuple[Column, ...]
    codes: Ints  # by whole label and column
    shape: Shape
    names: tuple[str, ...] | None  # those that the log gave, unless its labels say them

    @classmethod
    def of(cls, labels: Sequence[Label], role: str, names: Sequence[str] | None = None) -> Columns:
        """The columns, under `names` if there is one for each.

        Otherwise a tuple's are named 0, 1 and so on, an object's after its keys, and a plain
        label's after its role. Those inside another have a path, such as `pos.0`.
        """
        names = tuple(names) if names and len(set(names)) == len(names) else ()
        shape, leaves = take_apart(labels, objects=len(names) < 2)
        if len(leaves) != len(names) and len(shape.parts) == len(names) > 1:
            shape, leaves = take_apart(labels, depth=1, objects=False)
        usual = tuple(shape.names()) if shape.parts else (role,)
        if shape.keys or len(names) != len(leaves) or names == usual:
            names = ()
        columns, codes = [], np.empty((len(labels), len(leaves)), np.int32)
        for place, (values, which) in enumerate(leaves):
            spelled = {text(value): value for value in values}
            column = Column((names or usual)[place], tuple(map(spelled.get, sorted(spelled))))
            codes[:, place] = np.array(list(map(column.code, values)))[which]
            columns.append(column)
        return cls(tuple(columns), codes, shape, names or None)

    @property
    def is_tuple(self) -> bool:
        return bool(self.shape.parts)

    def encode(self, label: Label) -> list[int]:
        """The code of each part of any label, even of a combination that the log never held."""
        if (parts := self.shape.split(self.aligned(label))) is None:
            return [UNKNOWN] * len(self.columns)
        return [column.code(part) for column, part in zip(self.columns, parts, strict=True)]

    def decode(self, codes: Sequence[int]) -> Label:
        """The label with these codes, in the form that the log's labels have."""
        pairs = zip(self.columns, codes, strict=True)
        return self.shape.join(column.labels[code] for column, code in pairs)

    def aligned(self, label: Label) -> Label:
        """Any label in this log's form: by its parts' names if both have them, else by position."""
        label = self._arranged(label)
        if not self._respells:
            return label
        last, respelled = vars(self).get("_last", (None, None))  # an agent asks many times a step
        if last != (key := repr(label)):
            parts = self.shape.split(label)
            respelled = (
                self.shape.join(map(Column.as_logged, self.columns, parts)) if parts else label
            )
            vars(self)["_last"] = key, respelled
        return respelled

    @cached_property
    def _respells(self) -> bool:
        return any(column.ranges or column.truths for column in self.columns)

    def _arranged(self, label: Label) -> Label:
        if isinstance(label, Mapping | Named) and not (self.shape.keys and as_object(plain(label))):
            parts = label.parts if isinstance(label, Named) else named_parts(label)
            found = [column.name in parts for column in self.columns]
            if all(found) or (any(found) and (self.shape.keys or isinstance(label, Mapping))):
                return self.shape.join(parts.get(column.name) for column in self.columns)
        label = plain(label)
        if len(self.columns) == 1 and not self.shape.keys and label is not None:
            # An array of one cell is its cell, since tools differ on which to store.
            is_array = isinstance(label, tuple) and len(label) == 1
            if self.shape.parts and self.shape.split(label) is None and as_tuple(label) is None:
                return self.shape.join(iter([label]))
            if is_array and not self.shape.parts and self.columns[0].code(label) == UNKNOWN:
                return label[0]
        return label

    def check_alike(self, other: Columns) -> None:
        """Refuse another log's columns if their names show that they are not these."""
        own, others = ([column.name for column in each.columns] for each in (self, other))
        if self.names and other.names and set(own) != set(others) and len(own + others) > 2:
            raise ArgumentError(
                f"One log has the columns {own}, and the other {others}. Read both with the same."
            )

    def named(self, label: Label) -> Label:
        """One of this log's labels with its parts' names, by which another log can align it."""
        is_named = self.is_tuple and (self.names or self.shape.keys)
        leaves = self.shape.split(plain(label)) if is_named else None
        if leaves is None or all(leaf is None for leaf in leaves):
            return label
        parts = {column.name: leaf for column, leaf in zip(self.columns, leaves, strict=True)}
        return Named.of(as_tuple(plain(label)) or (), parts)


class Schema(NamedTuple):
    actions: Columns
    observations: Columns
