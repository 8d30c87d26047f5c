"""How a log is to be read. `read_episodes` documents each option."""

import codecs
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Integral, Real
from types import EllipsisType
from typing import Any, Literal, TypeAlias, get_args

from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.labels import Label

ColumnName: TypeAlias = str | EllipsisType | None  # ... looks for the usual names
ColumnNames: TypeAlias = ColumnName | Sequence[str]
Observed: TypeAlias = Literal["before", "after"]
Decimal: TypeAlias = Literal[".", ","]
Case: TypeAlias = Literal["keep", "fold"]
Gaps: TypeAlias = Literal["cut", "join"]

ROW_BYTES = 80  # the most that a row takes while it is being read

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?)b?|b?)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Options:
    columns: Mapping[str, ColumnNames]  # by role
    where: Mapping[str, Label | list[Label]]
    horizon: int | None
    observed: Observed | None
    bins: Mapping[str, Sequence[float]] = field(default_factory=dict)
    max_labels: int | None = None
    case: Case | None = None
    gaps: Gaps | None = None
    blank_reward: float | None = None
    missing: Sequence[Label] | None = None
    autoreset: bool | None = None
    keep_error_cells: bool = False
    units_row: bool = False
    decimal: Decimal | None = None
    time_format: str | None = None
    encoding: str = "utf-8"
    memory: int = 2**30
    unit: Literal["row", "sequence"] = "row"  # what the source lists. A sequence is never cut off.

    def __post_init__(self) -> None:
        for name, kind in [
            ("observed", Observed),
            ("decimal", Decimal),
            ("case", Case),
            ("gaps", Gaps),
        ]:
            if (value := getattr(self, name)) not in (None, *get_args(kind)):
                choices = " or ".join(map(repr, get_args(kind)))
                raise ArgumentError(f"{name}={value!r} must be {choices}.")
        for name in "horizon", "max_labels":
            if (value := getattr(self, name)) is not None:
                whole_number(name, value)
        for name in "where", "bins":
            if not isinstance(value := getattr(self, name), Mapping):
                raise ArgumentError(f"{name}={value!r} must be a dict, with columns for keys.")
        if self.blank_reward is not None and not _is_finite(self.blank_reward):
            raise ArgumentError(f"blank_reward={self.blank_reward!r} must be a number.")
        if not isinstance(self.missing, list | tuple | set | frozenset | None):
            raise ArgumentError(f"missing={self.missing!r} must be a list, such as ['NA'].")
        if self.autoreset not in (None, True, False):
            raise ArgumentError(f"autoreset={self.autoreset!r} must be True or False.")
        for column, edges in self.bins.items():
            _check_edges(column, edges)
        try:
            "a".encode(self.encoding)
        except (LookupError, TypeError) as error:
            raise ArgumentError(
                f"encoding={self.encoding!r} is unknown. Try 'utf-8', 'cp1252' or 'utf-16'."
            ) from error

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    @property
    def rows_in_memory(self) -> int:
        return max(1, self.memory // ROW_BYTES)


def flag(name: str, value: object = ...) -> str:
    """An option as the command line and Python spell it."""
    dashed = f"--{name.replace('_', '-')}"
    if value is ...:
        return f"{dashed} (in Python, {name}=)"
    typed = f"{dashed} {'none' if value is None or value == [] else shlex.quote(str(value))}"
    if isinstance(value, bool):
        typed = dashed if value else f"--no-{dashed[2:]}"
    return f"{typed} (in Python, {name}={value!r})"


def size_in_bytes(memory: int | str) -> int:
    if isinstance(memory, Integral):
        return whole_number("memory", memory, least=1000)
    if isinstance(memory, str) and (match := _SIZE.fullmatch(memory)):
        power = "kmgt".index(match[2].lower()) + 1 if match[2] else 0
        return size_in_bytes(int(float(match[1]) * (1024 if match[3] else 1000) ** power))
    raise ArgumentError(f"memory={memory!r} must be a size, such as '500MB' or '2GiB'.")


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and abs(float(value)) < float("inf")


def _check_edges(column: str, edges: Any) -> None:
    numbers = hasattr(edges, "__len__") and len(edges) and all(map(_is_finite, edges))
    if not numbers or any(low >= high for low, high in pairwise(edges)):
        raise ArgumentError(f"The bins of {column!r} must be ascending numbers, not {edges!r}.")
