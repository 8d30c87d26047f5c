"""Checks that a model is consistent, since its file may have been damaged."""

from typing import Annotated

import msgspec
import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import ModelError

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]  # as a file may hold it


def require(condition: bool | np.bool_, rule: str) -> None:
    if not condition:
        raise ModelError(f"The model is inconsistent: {rule}.")


def require_columns(*columns: Ints | Floats) -> None:
    shapes = {column.shape for column in columns}
    require(len(shapes) == 1 == columns[0].ndim, "its lists must be of one length")


def require_within(values: Ints | Floats, least: float, stop: float, what: str) -> None:
    require(((values >= least) & (values < stop)).all(), f"no such {what}")
