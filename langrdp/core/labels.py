"""Labels match by their text, and come back as the user gave them."""

import json
import re
from typing import Any, TypeAlias

import numpy as np

Label: TypeAlias = Any

_WHOLE = re.compile(r"(-?\d+)\.0+")


def plain(label: Label) -> Label:
    """The label without numpy's types: None, a bool, a number, a string, or a tuple of them."""
    if isinstance(label, np.generic | np.ndarray):
        label = label.tolist()
    if isinstance(label, tuple | list):
        return tuple(map(plain, label))
    if isinstance(label, dict):  # a Parquet struct has a null where JSON leaves the key out
        return tuple(sorted(f"{k}={_part(v)}" for k, v in label.items() if v is not None))
    return label if label is None or type(label) in (bool, int, float, str) else str(label)


def text(label: Label) -> str:
    """What a label is matched by. `4`, `4.0`, `"4"` and `"4.0"` agree, and None is blank."""
    label = label if type(label) is str else plain(label)
    if isinstance(label, tuple):
        return f"({', '.join(map(_part, label))})"
    if isinstance(label, str):
        return whole[1] if (whole := _WHOLE.fullmatch(label)) else label
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    return "" if label is None else str(label)


def quoted(label: Label) -> str:
    """The label as the DSL spells it."""
    return json.dumps(text(label), ensure_ascii=False)


def _part(label: Label) -> str:
    ambiguous = isinstance(label, str) and any(mark in label for mark in ',()"')
    return quoted(label) if ambiguous else text(label)
