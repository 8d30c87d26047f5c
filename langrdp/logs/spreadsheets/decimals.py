"""Numbers as each country writes them."""

import polars as pl

from langrdp.core.arrays import Floats


def with_decimal(spellings: pl.Series, mark: str) -> Floats:
    """The numbers spelled, if `mark` is the decimal mark and any other mark groups thousands."""
    group = rf"[{'.,'.replace(mark, '')}'\s]"
    grouped = pl.col("cell").str.contains(rf"^[-+−]?[1-9]\d{{0,2}}({group}\d{{3}})+(\{mark}\d*)?$")
    cell = pl.when(grouped).then(pl.col("cell").str.replace_all(group, "")).otherwise("cell")
    marks = ["−", ",", "."] if mark == "," else ["−"]
    number = cell.str.replace_many(marks, ["-", ".", "?"][: len(marks)]).cast(float, strict=False)
    return spellings.to_frame("cell").select(number).to_series().to_numpy()
