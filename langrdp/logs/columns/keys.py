"""Reading episodes' keys as numbers. Folds are taken from them, so they must never change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from langrdp.core.arrays import Ints, Words
from langrdp.episodes.keys import mix
from langrdp.logs.columns.chunks import Chunk, as_text
from langrdp.logs.columns.numbers import signed
from langrdp.logs.spreadsheets.rounding import SPREADSHEET_DIGITS, rounded_key
from langrdp.logs.spreadsheets.spelling import ERROR_CELL, folded

ID = "id"
NAME = "name"  # a key's text, or null if it is a number
ORDINAL = "ordinal"  # of an episode among those that share a key

_PART = "part {}"


@dataclass(frozen=True)
class Keys:
    """Each row's episode, or its group, as a number; and the cells that the numbers stand for."""

    ids: Ints
    cells: tuple[pl.DataFrame, ...] = ()  # by ID. A key that is stored as its own id needs none.
    is_spelled: bool = False  # whether any is written otherwise than its id is
    rounded: str | None = None  # a key that a spreadsheet seems to have cut short

    @classmethod
    def concatenate(cls, parts: Sequence[Keys]) -> Keys:
        return cls(
            np.concatenate([part.ids for part in parts]),
            tuple(frame for part in parts for frame in part.cells),
            any(part.is_spelled for part in parts),
        )

    def __getitem__(self, rows: Any) -> Keys:
        return replace(self, ids=self.ids[rows])

    def compact(self) -> Keys:
        wanted = pl.col(ID).is_in(np.unique(self.ids).tolist())
        return replace(self, cells=tuple(frame.filter(wanted) for frame in self.cells))

    def looked_up(self) -> pl.DataFrame:
        """Each row's ID, NAME and parts."""
        ids, first = pl.DataFrame({ID: self.ids.astype(np.int64)}), _PART.format(0)
        if not self.cells:
            return ids.with_columns(pl.lit(None, pl.String).alias(NAME), pl.col(ID).alias(first))
        known = pl.concat(self.cells, how="diagonal_relaxed").unique(ID, keep="first")
        found = ids.join(known, ID, "left", maintain_order="left")
        if found[first].null_count():
            return found.with_columns(pl.coalesce(first, pl.col(ID).cast(found[first].dtype)))
        return found

    def name(self, row: int) -> str:
        return str(self[row : row + 1].looked_up()[NAME][0] or self.ids[row])[:80]


def key_columns(found: pl.DataFrame, names: Sequence[str]) -> dict[str, pl.Series]:
    """The columns that `Keys.looked_up` found, under the log's names for them."""
    columns = {name: found[_PART.format(place)] for place, name in enumerate(names)}
    return columns | ({"episode": found[ORDINAL].fill_null(0)} if ORDINAL in found else {})


def read_keys(chunk: Chunk, names: Sequence[str], role: str) -> Keys:
    first = chunk.columns[names[0]]
    if len(names) == 1 and first.dtype.is_integer() and not first.null_count():
        ids = signed(first.to_numpy())
        is_long = ids.max(initial=0) >= 10**SPREADSHEET_DIGITS
        return Keys(ids, rounded=rounded_key(as_text(first.unique())) if is_long else None)
    keys = pl.DataFrame({name: _comparable(chunk.columns[name]) for name in names})
    changes = keys.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series()
    starts = np.union1d(np.flatnonzero(changes.to_numpy()), np.arange(min(1, len(keys))))
    lengths = np.diff(starts, append=len(keys))
    parts = {
        _PART.format(place): (cells if _is_plain(cells.dtype) else keys[name]).gather(starts)
        for place, name in enumerate(names)
        for cells in [chunk.columns[name]]
    }
    keys = keys[starts].select(pl.all().cast(pl.String).str.strip_chars().fill_null(""))
    for name in names:
        blank = f". Give every row its {role}, or delete this one if it is no step."
        chunk.refuse(np.repeat(_missing(keys[name]).to_numpy(), lengths), name, blank)
        errors = keys[name].str.contains(f"^({ERROR_CELL.pattern})$").to_numpy()
        chunk.refuse(np.repeat(errors, lengths), name, ", a spreadsheet's error. Correct it.")
    (words, is_number), *others = (
        _numbers(keys[name], chunk.likely_decimal) for name in sorted(names, key=folded)
    )
    for other, _ in others:
        words = mix(words) + other
    spelled = keys.select(pl.concat_str(pl.all(), separator=", ")).to_series()
    known = pl.DataFrame({ID: words.view(np.int64), NAME: spelled, **parts})
    return Keys(
        np.repeat(signed(words.view(np.int64)), lengths),
        (known if others else known.with_columns(pl.when(~is_number).then(NAME)),),
        bool((known[ID].cast(pl.String) != spelled).any()),
        next(filter(None, map(rounded_key, keys.iter_columns())), None),
    )


def _is_plain(kind: pl.DataType) -> bool:
    return kind.is_numeric() or kind.is_temporal() or kind == pl.Boolean


def _comparable(cells: pl.Series) -> pl.Series:
    return cells if cells.dtype.is_integer() else as_text(cells)


def _missing(keys: pl.Series) -> pl.Series:
    """Blanks and, among numbers, what other tools write for them. Among names, NA is a name."""
    marked = keys.str.contains(r"(?i)^(n/?a|nan|null|none|<na>|\\N|\.)$")
    return (keys == "") | (marked & keys.str.contains(r"^\d+(\.0)?$").any())


def _numbers(keys: pl.Series, decimal: str) -> tuple[Words, pl.Series]:
    """Each key's id, and whether it is a number: `1200.0`, `1,200` and `#1200` are all 1200."""
    group = r"[.\s]" if decimal == "," else r"[,\s]"
    grouped = keys.str.contains(rf"^[1-9]\d?\d?({group}\d{{3}})+$")
    if grouped.any():
        keys = keys.str.replace_all(group, "").zip_with(grouped, keys)
    digits = keys.str.normalize("NFKC").str.extract(r"^#?([-+]?[0-9]+)(?:\.0+|,00?)?$")
    whole = digits.cast(pl.Int64, strict=False)
    numbers = whole.fill_null(0).to_numpy(writable=True).view(np.uint64)
    if whole.null_count():
        numbers[whole.is_null().to_numpy()] = _hashes(keys.filter(whole.is_null()))
    return numbers, whole.is_not_null()


def _hashes(keys: pl.Series, block: int = 2**14) -> Words:
    """The sum over each key's bytes of the hash of the byte and its position."""
    sums = []
    for part in (keys.slice(start, block) for start in range(0, len(keys), block)):
        lengths = part.str.len_bytes().to_numpy().astype(np.int64)
        starts = np.cumsum(lengths) - lengths
        letters = np.frombuffer(part.str.join("").item().encode(), np.uint8)
        positions = np.arange(len(letters)) - np.repeat(starts, lengths)
        sums.append(np.add.reduceat(mix((positions * 256 + letters).view(np.uint64)), starts))
    return np.concatenate(sums)
