"""From a sequence's text to its symbols, and from symbols to inputs and outputs."""

import csv
import re
from collections.abc import Sequence
from typing import Any

from langrdp.core.errors import LogError
from langrdp.core.labels import Label, plain
from langrdp.logs.columns.chunks import Origin
from langrdp.logs.options import flag

# The first that occurs is taken. Symbols often hold the later ones.
SEPARATORS = "\t", ",", ";", "|", " -> ", " → ", " > ", " - ", " ", "->", "→", ">", "-"
SAMPLE = 1000  # sequences on which separators are compared
MOST_SPELL = 100_000  # steps in one of TraMineR's spells

_LIST = re.compile(r"\[(.*)\]|c\((.*)\)|(?:array|tensor)\(\[(.*)\](?:,[^\[\]]*)?\)", re.DOTALL)
_PAIR = re.compile(r"""\(\s*(['"]?)(.*?)\1\s*,\s*(['"]?)(.*?)\3\s*\)""")
_NUMPY_SCALAR = re.compile(r"""np\.\w+\(('[^']*'|"[^"]*"|[^()]*)\)""")
_SPELL = re.compile(r"\(([^(),]+),([1-9][0-9]{0,17})\)")


def symbols_of(cells: Sequence[Any], separator: str | None, origin: Origin) -> list[list[Label]]:
    """Each cell's symbols, whether it is a list or text. A blank cell has none."""
    values = [cell if isinstance(cell, list) else plain(cell) for cell in cells]
    texts = [value.strip() for value in values if isinstance(value, str) and value.strip()]
    are_lists = separator is None and all(map(_LIST.fullmatch, texts))
    are_spells = separator is None and not any(_SPELL.sub("", each).strip("-") for each in texts)
    if separator is None and not (are_lists or are_spells):
        separator = _find_separator(texts, origin.name)

    def split(row: int, value: Any) -> list[Label]:
        if isinstance(value, str) and separator is not None:
            return _split(value, separator)
        if isinstance(value, str):
            return (_items if are_lists else _spells)(value, origin, row)
        if isinstance(value, list | tuple):
            return list(value)
        return [] if value is None or value != value else [value]

    return [split(row, value) for row, value in enumerate(values)]


def as_pair(symbol: Label, *, strictly: bool) -> tuple[Label, Label] | None:
    """A symbol's input and output, if it is a pair or is written as `input/output`."""
    if isinstance(symbol, str):
        given, slash, answer = symbol.partition("/")
        is_plain = bool(answer) and "/" not in answer
        return (given, answer) if given and slash and (is_plain or not strictly) else None
    parts = plain(symbol)
    is_pair = isinstance(parts, tuple) and len(parts) == 2 and not isinstance(symbol, dict)
    return parts if is_pair else None


def _find_separator(texts: list[str], source: str) -> str:
    """The first that occurs, or none. If another reading needs fewer symbols, it is refused."""
    whole = "\n".join(texts)
    between = (s for s in SEPARATORS if s in whole)
    found = [s for s in between if s.strip("->→") or re.search(rf"\w{s}\w", whole)]
    if not found:
        return ""
    sample = [each for each in texts if found[0] in each][:1] + texts[:SAMPLE]

    def alphabet(separator: str) -> set[Label]:
        return {symbol for each in sample for symbol in _split(each, separator)}

    # Lines that lack the separator are single symbols, and those should recur.
    are_words = len({each for each in sample if found[0] not in each}) > len(sample) / 2
    for other in [*found[1:], *[""] * are_words]:
        if len(alphabet(other)) < len(alphabet(found[0])):
            rival = f"at {other!r}" if other else "into characters"
            raise LogError(
                f"{source} can be split at {found[0]!r} or {rival}. Say which with "
                f"{flag('separator', other)} or {flag('separator', found[0])}. If a line also has "
                f"a key, a label or a count, give the file a header and use {flag('symbols')}."
            )
    return found[0]


def _split(sequence: str, separator: str) -> list[Label]:
    if separator in ("", " "):
        return list(sequence.split() if separator else sequence)
    cells = sequence.split(separator)
    if len(separator) == 1 and '"' in sequence and len(sequence) < csv.field_size_limit():
        line = " ".join(sequence.splitlines())
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    symbols = [cell.strip() or None for cell in cells]
    while symbols and symbols[-1] is None:  # a spreadsheet pads short rows
        symbols.pop()
    return list(symbols)


def _items(printed: str, origin: Origin, row: int) -> list[Label]:
    """Of a list as Python, numpy or R prints it."""
    found = _LIST.fullmatch(printed.strip())
    inside = _NUMPY_SCALAR.sub(r"\1", "".join(found.groups("")) if found else "").strip()
    if re.search(r"(^|[\s,])\.\.\.($|[\s,])", inside):
        raise LogError(
            f"{origin.place(row)} is an array that was shortened with '...' as it was printed, so "
            "symbols are lost. Save it again as a list, with .tolist(), or as Parquet."
        )
    if inside.startswith(("(", "[")):
        pairs = inside if inside[0] == "(" else inside.replace("[", "(").replace("]", ")")
        if _PAIR.sub("", pairs).strip(", \n"):
            raise LogError(
                f"{origin.place(row)} is a nested list whose items are not all pairs. Save it as "
                "JSON Lines or Parquet, which keep its shape."
            )
        return [(pair[2], pair[4]) for pair in _PAIR.finditer(pairs)]
    unquoted = r"[^,\s][^,]*" if "," in re.sub(r"""'[^']*'|"[^"]*\"""", "", inside) else r"\S+"
    items = re.findall(rf"""'([^']*)'|"([^"]*)"|({unquoted})""", inside)
    return ["".join(item).strip() for item in items]


def _spells(printed: str, origin: Origin, row: int) -> list[Label]:
    """Of TraMineR's `(state,duration)-(state,duration)`."""
    spells = [(state, int(times)) for state, times in _SPELL.findall(printed)]
    if sum(times for _, times in spells) > MOST_SPELL:
        raise LogError(
            f"{origin.place(row)} has durations that add up to more than {MOST_SPELL:,} steps. "
            "Measure them in a larger unit."
        )
    return [state for state, times in spells for _ in range(times)]
