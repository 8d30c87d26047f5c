"""Labels match by their text, and come back as the user gave them."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Self, TypeAlias

import numpy as np

Label: TypeAlias = Any

_WHOLE = re.compile(r"(-?\d+)\.0+")
_SCALARS = frozenset([type(None), bool, int, float, str])
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[()]|, ')
_DEEPEST = 32  # of the brackets in a tuple's text


class Named(tuple[Label, ...]):
    """A tuple that knows its parts' names, so that it matches one with another order."""

    parts: dict[str, Label]

    @classmethod
    def of(cls, label: tuple[Label, ...], parts: dict[str, Label]) -> Self:
        named = cls(label)
        named.parts = parts
        return named


def plain(label: Label) -> Label:
    """The label without numpy's types: None, a bool, a number, a string, or a tuple of them."""
    if type(label) in _SCALARS or (type(label) is tuple and _SCALARS.issuperset(map(type, label))):
        return label
    if isinstance(label, np.generic | np.ndarray):
        is_short = label.dtype in (np.float16, np.float32)  # 0.1, and not 0.10000000149
        label = (label.astype(str).astype(float) if is_short else label).tolist()
    if isinstance(label, tuple | list):
        return tuple(map(plain, label))
    if isinstance(label, dict):  # a Parquet struct has a null where JSON leaves the key out
        return tuple(sorted(f"{k}={_part(v)}" for k, v in label.items() if v is not None))
    return label if type(label) in _SCALARS else str(label)


def text(label: Label) -> str:
    """What a label is matched by. `4`, `4.0`, `"4"` and `"4.0"` agree, and None is blank."""
    if type(label) is tuple and _SCALARS.issuperset(map(type, label)):
        return f"({', '.join(map(_scalar_part, label))})"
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


def as_tuple(label: Label) -> tuple[Label, ...] | None:
    """The label if it is a tuple, or the tuple whose text it is, as after a trip through a CSV."""
    if isinstance(label, tuple):
        return label
    if not (isinstance(label, str) and label.startswith("(") and label.endswith(")")):
        return None
    try:
        parts = _parsed(label, _DEEPEST)
    except ValueError:
        return None
    return parts if text(parts) == label else None


def as_object(label: Label) -> dict[str, Label] | None:
    """The dict that `plain` turns into this label, if there is one. Its values are text."""
    parts = as_tuple(label)
    if not parts or not all(isinstance(part, str) and "=" in part for part in parts):
        return None
    try:
        pairs = (part.split("=", 1) for part in parts)
        fields = {key: _parsed(value, _DEEPEST) or "" for key, value in pairs}
    except ValueError:
        return None
    return fields if plain(fields) == parts else None


def named_parts(value: Any, prefix: str = "") -> dict[str, Label]:
    """A value's parts at every depth, under names such as `pos` and `pos.0`."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(value, Mapping | tuple | list):
        return {}
    parts: dict[str, Label] = {}
    for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
        parts |= {f"{prefix}{key}": part, **named_parts(part, f"{prefix}{key}.")}
    return parts


def leaf_names(value: Any) -> tuple[str, ...] | None:
    """The names of a value's innermost parts, unless it has no dict to name any."""
    parts = named_parts(value)
    if not any(isinstance(part, Mapping) for part in (value, *parts.values())):
        return None
    return tuple(name for name, part in parts.items() if not named_parts(part))


def trimmed(label: Label) -> Label:
    """The label without spaces around it or its parts, as reading a log leaves it."""
    if isinstance(label, tuple):
        return tuple(map(trimmed, label))
    return label.strip() if isinstance(label, str) else label


def _part(label: Label) -> str:
    ambiguous = isinstance(label, str) and any(mark in label for mark in ',()"')
    return quoted(label) if ambiguous else text(label)


_scalar_part = lru_cache(2**16, typed=True)(_part)


def _parsed(spelling: str, depth: int) -> Label:
    """The inverse of `_part`."""
    if spelling.startswith('"'):
        return json.loads(spelling)
    if not spelling.startswith("("):
        return spelling or None
    inside = spelling[1:-1]
    if not depth or not inside.strip(", "):
        raise ValueError("too deep, or empty")
    if "(" not in inside and '"' not in inside:
        return tuple(part or None for part in inside.split(", "))
    parts, start, open_brackets = [], 0, 0
    for token in _TOKEN.finditer(inside):
        open_brackets += (token[0] == "(") - (token[0] == ")")
        if token[0] == ", " and not open_brackets:
            parts.append(inside[start : token.start()])
            start = token.end()
    return tuple(_parsed(part, depth - 1) for part in [*parts, inside[start:]])
