"""Reading episodes' keys as numbers. Folds are taken from them, so they must never change."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from langrdp.core.arrays import Ints, Words
from langrdp.episodes.keys import mix
from langrdp.logs.columns.chunks import Chunk, as_text
from langrdp.logs.columns.numbers import signed
from langrdp.logs.spreadsheets.spelling import ERROR_CELL, folded

ID = "id"
NAME = "name"

_BLANK = ". Give every row its episode, or delete this one if it is no step."


def episode_ids(chunk: Chunk, names: Sequence[str]) -> tuple[Ints, pl.DataFrame]:
    """Each row's episode as a number; and for messages, the keys that are not their own number."""
    first = chunk.columns[names[0]]
    if len(names) == 1 and first.dtype.is_integer() and not first.null_count():
        return signed(first.to_numpy()), pl.DataFrame(schema={ID: pl.Int64, NAME: pl.String})
    keys = pl.DataFrame({name: _comparable(chunk.columns[name]) for name in names})
    changes = keys.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series()
    starts = np.union1d(np.flatnonzero(changes.to_numpy()), np.arange(min(1, len(keys))))
    lengths = np.diff(starts, append=len(keys))
    keys = keys[starts].select(pl.all().cast(pl.String).str.strip_chars().fill_null(""))
    for name in names:
        chunk.refuse(np.repeat(_missing(keys[name]).to_numpy(), lengths), name, _BLANK)
        errors = keys[name].str.contains(f"^({ERROR_CELL.pattern})$").to_numpy()
        chunk.refuse(np.repeat(errors, lengths), name, ", a spreadsheet's error. Correct it.")
    ids, *others = (
        _numbers(keys[name], chunk.likely_decimal) for name in sorted(names, key=folded)
    )
    for other in others:
        ids = mix(ids) + other
    spelled = keys.select(pl.concat_str(pl.all(), separator=", ")).to_series()
    known = pl.DataFrame({ID: ids.view(np.int64), NAME: spelled})
    known = known.filter(pl.col(ID).cast(pl.String) != pl.col(NAME))
    return np.repeat(signed(ids.view(np.int64)), lengths), known


def _comparable(cells: pl.Series) -> pl.Series:
    return cells if cells.dtype.is_integer() else as_text(cells)


def _missing(keys: pl.Series) -> pl.Series:
    """Blanks and, among numbers, what other tools write for them. Among names, NA is a name."""
    marked = keys.str.contains(r"(?i)^(n/?a|nan|null|none)$")
    return (keys == "") | (marked & keys.str.contains(r"^\d+(\.0)?$").any())


def _numbers(keys: pl.Series, decimal: str) -> Words:
    """`1200`, `1200.0`, `1,200` and `#1200` are 1200, and any other text is its hash."""
    group = r"[.\s]" if decimal == "," else r"[,\s]"
    grouped = keys.str.contains(rf"^[1-9]\d?\d?({group}\d{{3}})+$")
    if grouped.any():
        keys = keys.str.replace_all(group, "").zip_with(grouped, keys)
    digits = keys.str.normalize("NFKC").str.extract(r"^#?([-+]?[0-9]+)(?:\.0+|,00?)?$")
    whole = digits.cast(pl.Int64, strict=False)
    numbers = whole.fill_null(0).to_numpy(writable=True).view(np.uint64)
    if whole.null_count():
        numbers[whole.is_null().to_numpy()] = _hashes(keys.filter(whole.is_null()))
    return numbers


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
