"""Which of some actions, or of some observations, pass a test: whole, or column by column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import nan, prod

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.errors import LimitError, did_you_mean
from langrdp.core.labels import Label, Named, as_object, as_tuple, named_parts, plain, quoted, text
from langrdp.core.wording import shortlist
from langrdp.episodes.schema import Columns
from langrdp.languages.steps.comparisons import numbers_passing, representative_numbers
from langrdp.patterns.source import Place, error_at
from langrdp.patterns.terms import (
    Choice,
    ColumnTests,
    Comparison,
    Domain,
    Fragment,
    Literal,
    Option,
)

MAX_KINDS_OF_STEP = 2_000_000


@dataclass(frozen=True, eq=False)
class Cells:
    """What some labels hold in one column, or as wholes."""

    texts: tuple[str, ...]  # distinct
    codes: Ints  # of each label's text

    @classmethod
    def of(cls, texts: Iterable[str]) -> Cells:
        known: dict[str, int] = {}
        codes = np.array([known.setdefault(cell, len(known)) for cell in texts], np.intp)
        return cls(tuple(known), codes)

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {cell: code for code, cell in enumerate(self.texts)}

    @cached_property
    def numbers(self) -> Floats:
        """NaN for a text that is no number, and so passes no comparison."""
        return np.array(list(map(_number, self.texts)), float)

    def meeting(self, options: Sequence[Option]) -> Bools:
        """Whether each text is one of the literals, or meets one of the comparisons."""
        passes = np.zeros(len(self.texts), bool)
        for option in options:
            if isinstance(option, Fragment):
                passes |= np.array([option.text in cell for cell in self.texts], bool)
            elif isinstance(option, Literal) and option.text in self.code_of:
                passes[self.code_of[option.text]] = True
            elif isinstance(option, Comparison):
                passes |= numbers_passing(option, self.numbers)
        return passes


@dataclass(frozen=True)
class Labels:
    """Numbered actions, or numbered observations."""

    kind: Domain
    texts: tuple[str, ...]  # distinct, but for conceivable labels that differ only in a column
    names: tuple[str, ...]
    columns: Mapping[str, Cells] = field(compare=False, repr=False)  # by name, and by position

    @classmethod
    def logged(cls, kind: Domain, labels: Sequence[Label], schema: Columns) -> Labels:
        named = {
            column.name: Cells(tuple(map(text, column.labels)), codes)
            for column, codes in zip(schema.columns, schema.codes.T, strict=True)
        }
        placed = {str(place): cells for place, cells in enumerate(named.values())}
        return cls(kind, tuple(map(text, labels)), tuple(named), placed | named)

    @classmethod
    def given(
        cls, kind: Domain, labels: Sequence[Label], schema: Columns, options: Iterable[Option]
    ) -> Labels:
        """A trace's labels, with the columns that the options test, named as the log's are."""
        tests = [test for o in options if isinstance(o, ColumnTests) for test in o.tests]
        rows = [_cells(label, schema) for label in labels] if tests else []
        known = dict.fromkeys(name for row in rows for name in row)
        columns = {}
        for name in (name for name, _ in tests if isinstance(name, Literal)):
            if known and name.text not in known:
                raise error_at(name.place, _nameless(kind, name.text, list(known)))
            columns[name.text] = Cells.of(text(row.get(name.text)) for row in rows)
        return cls(kind, tuple(text(schema.aligned(x)) for x in labels), tuple(columns), columns)

    @classmethod
    def conceivable(cls, kind: Domain, options: Iterable[Option]) -> Labels:
        """Labels such that the options treat any label like one of them.

        With no log to say how a whole label and its columns go together, they vary freely.
        """
        by_column: dict[str | None, list[Option]] = defaultdict(list, {None: []})
        for option in options:
            by_column[None].append(option)
            for name, choice in option.tests if isinstance(option, ColumnTests) else ():
                assert isinstance(name, Literal)
                by_column[name.text] += choice.options
        texts = {name: _representative_texts(tests) for name, tests in by_column.items()}
        check_combinations(size := prod(map(len, texts.values())))
        columns, stride = {}, size
        for column, cells in texts.items():
            stride //= len(cells)
            columns[column] = Cells(cells, np.arange(size) // stride % len(cells))
        wholes = tuple(texts[None][code] for code in columns[None].codes.tolist())
        named = {column: cells for column, cells in columns.items() if column is not None}
        return cls(kind, wholes, tuple(named), named)

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def whole(self) -> Cells:
        return Cells.of(self.texts)

    def column(self, name: str, place: Place | None = None) -> Cells:
        if name not in self.columns:
            raise error_at(
                place,
                f"The log's {self.kind.value}s have no column {quoted(name)}."
                f"{did_you_mean(name, self.names)} They have {listed(self.names)}.",
            )
        return self.columns[name]

    def passing(self, choice: Choice) -> Bools:
        passes = self.whole.meeting(choice.options)[self.whole.codes]
        for option in choice.options:
            if isinstance(option, ColumnTests):
                passes |= np.logical_and.reduce([self._passing(*test) for test in option.tests])
        return passes ^ choice.negated

    def _passing(self, name: object, choice: Choice) -> Bools:
        assert isinstance(name, Literal)
        cells = self.column(name.text, name.place)
        return np.asarray((cells.meeting(choice.options) ^ choice.negated)[cells.codes])


def check_combinations(size: int) -> None:
    if size > MAX_KINDS_OF_STEP:
        raise LimitError(
            f"These labels combine into {size:,} kinds of step, past the limit of "
            f"{MAX_KINDS_OF_STEP:,}. Use fewer labels."
        )


def listed(texts: Sequence[str]) -> str:
    return shortlist(list(map(quoted, texts)), 10)


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return nan


def _representative_texts(options: Sequence[Option]) -> tuple[str, ...]:
    """The texts that the options name, and an unnamed one for each way to meet the comparisons."""
    named = {option.text for option in options if isinstance(option, Literal)}
    comparisons = [option for option in options if isinstance(option, Comparison)]
    others = [
        "other" if not any(isinstance(o, Fragment) for o in options) else "\0",
        *map(repr, representative_numbers(comparisons) if comparisons else []),
    ]
    fragments = sorted({option.text for option in options if isinstance(option, Fragment)})
    for fragment in fragments:
        check_combinations(2 * len(others))
        others += [f"{other}\0{fragment}\0" for other in others]
    while not named.isdisjoint(others):
        others = [f"{other} " for other in others]
    return (*sorted(named), *others)


def _cells(label: Label, schema: Columns) -> dict[str, Label]:
    """A label's parts, under each name and position that it or the log gives them."""
    if label is None:
        return {}
    whole = plain(label)
    if hasattr(label, "_asdict"):
        own = named_parts(whole) | named_parts(label._asdict())
    elif isinstance(label, Named):
        own = named_parts(whole) | label.parts
    elif isinstance(label, Mapping):
        own = named_parts(label)
    else:
        own = named_parts(as_object(whole) or as_tuple(whole) or (whole,))
    leaves = schema.shape.split(schema.aligned(label))
    if leaves is None or (not schema.is_tuple and isinstance(leaves[0], tuple)):
        return own
    logged = {column.name: leaf for column, leaf in zip(schema.columns, leaves, strict=True)}
    return {str(place): leaf for place, leaf in enumerate(leaves)} | own | logged


def _nameless(kind: Domain, name: str, known: list[str]) -> str:
    return (
        f"This trace's {kind.value}s have no column {quoted(name)}.{did_you_mean(name, known)} "
        f"They have {listed(known)}. For a log's names, call language.holds(trace, log), or give "
        f"each {kind.value} as a dict."
    )
