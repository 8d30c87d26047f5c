"""From a sequence's text to its symbols, and from symbols to inputs and outputs."""

import csv
import re
from collections.abc import Sequence
from typing import Any

from langrdp.core.labels import Label, plain

SEPARATORS = "\t", ",", ";", "|", " "
ARROWS = "->", "→", ">", "-"  # which symbols often hold, so they count only for want of another
SAMPLE = 1000  # sequences on which separators are compared

_LIST = re.compile(r"\[(.*)\]|c\((.*)\)", re.DOTALL)  # as Python and R print one
_PAIR = re.compile(r"""\(\s*(['"]?)(.*?)\1\s*,\s*(['"]?)(.*?)\3\s*\)""")


def symbols_of(cells: Sequence[Any], separator: str | None) -> list[list[Label]]:
    """Each cell's symbols, whether it is a list or text. A blank cell has none."""
    values = [cell if isinstance(cell, list) else plain(cell) for cell in cells]
    texts = [value for value in values if isinstance(value, str)]
    are_lists = all(_LIST.fullmatch(each.strip()) for each in texts if each.strip())
    if separator is None and not are_lists:
        separator = _find_separator(texts)

    def split(value: Any) -> list[Label]:
        if isinstance(value, str):
            return _items(value) if separator is None else _split(value, separator)
        if isinstance(value, list | tuple):
            return list(value)
        return [] if value is None or value != value else [value]

    return list(map(split, values))


def as_pair(symbol: Label, *, strictly: bool) -> tuple[Label, Label] | None:
    """A symbol's input and output, if it is a pair or is written as `input/output`."""
    if isinstance(symbol, str):
        given, slash, answer = symbol.partition("/")
        is_plain = bool(answer) and "/" not in answer
        return (given, answer) if given and slash and (is_plain or not strictly) else None
    parts = plain(symbol)
    is_pair = isinstance(parts, tuple) and len(parts) == 2 and not isinstance(symbol, dict)
    return parts if is_pair else None


def _find_separator(texts: list[str]) -> str:
    """The one under which symbols recur most; or none, so that each character is a symbol."""
    whole = "\n".join(map(str.strip, texts))
    for separator in (*SEPARATORS[1:-1], *ARROWS):
        if 2 * whole.count(f" {separator} ") >= whole.count(separator) >= max(1, len(texts) / 2):
            return separator if separator in SEPARATORS else f" {separator} "

    def novelty(separator: str) -> float:
        symbols = [symbol for each in texts[:SAMPLE] for symbol in _split(each, separator)]
        return len(set(symbols)) / max(1, len(symbols))

    if found := [separator for separator in SEPARATORS if separator in whole]:
        return min(found, key=novelty)
    return next((arrow for arrow in ARROWS if re.search(rf"\w{arrow}\w", whole)), "")


def _split(sequence: str, separator: str) -> list[Label]:
    if separator in ("", " "):
        return list(sequence.split() if separator else sequence)
    cells = sequence.split(separator)
    if len(separator) == 1 and '"' in sequence and len(sequence) < csv.field_size_limit():
        cells = next(
            csv.reader(
                [" ".join(sequence.splitlines())], delimiter=separator, skipinitialspace=True
            )
        )
    symbols = [cell.strip() or None for cell in cells]
    while symbols and symbols[-1] is None:  # a spreadsheet pads short rows
        symbols.pop()
    return list(symbols)


def _items(printed: str) -> list[Label]:
    inside = printed.strip().removeprefix("c")[1:-1].strip()
    if inside.startswith("("):
        return [(pair[2], pair[4]) for pair in _PAIR.finditer(inside)]
    items = re.findall(
        r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)"""
        if "," in inside
        else r"""'([^']*)'|"([^"]*)"|(\S+)""",
        inside,
    )
    return ["".join(item).strip() for item in items]
