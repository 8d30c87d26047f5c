"""What may stand among symbols and be none: padding, keys, counts and durations."""

import re
from itertools import pairwise

from langrdp.core.errors import LogError, warn
from langrdp.core.labels import Label, plain, text
from langrdp.logs.options import flag
from langrdp.logs.sequences.splitting import as_pair
from langrdp.logs.sequences.tables import Sequences, is_padding

ENOUGH = 10  # sequences, for a pattern among them to be no accident


def tidied(part: Sequences) -> Sequences:
    """Arrays of one cell as that cell, and rows of one length without the padding at their ends."""
    rows = part.symbols
    if all(isinstance(s, list | tuple) and len(s) == 1 for row in rows for s in row):
        rows = [[symbol for (symbol,) in row] for row in rows]
    if len(set(map(len, rows))) == 1:
        ends = [_length(row) for row in rows]
        marks = {text(s) for row, end in zip(rows, ends, strict=True) for s in row[end:]} - {""}
        rows_cut = [row[:end] for row, end in zip(rows, ends, strict=True)]
        if not marks or marks.isdisjoint(text(symbol) for row in rows_cut for symbol in row):
            rows = rows_cut
    return part._replace(symbols=rows)


def check_symbols(part: Sequences, is_split_as_told: bool) -> None:
    """Refuse, or warn of, a source that has a second fair reading."""
    rows, name = [row for row in part.symbols if row], part.origin.name
    if len(rows) > 1 and all(len(row) == 1 for row in part.symbols):
        warn(
            f"Every sequence of {name} has one symbol. If they are one column of a longer "
            "sequence, as hmmlearn has it, give that as [column], or as (column, lengths)."
        )
    if all(len(r) == 2 and isinstance(r[0], list | tuple) and isinstance(r[1], bool) for r in rows):
        raise LogError(f"{name} has words with labels. Give the words alone, or use `learn_dfa`.")
    if len(set(map(len, rows))) == 1 and _is_padded_with(rows, "-1"):
        warn(f"-1 only ever closes the rows of {name}. If it is padding and no symbol, remove it.")
    rows = [row for row in rows if len(row) > 1]
    if is_split_as_told or len(rows) < ENOUGH or not isinstance(rows[0][0], str):
        return
    for end, place, rest in ("begins", 0, slice(1, None)), ("ends", -1, slice(-1)):
        outer = [text(row[place]) for row in rows]
        inner = {text(symbol) for row in rows for symbol in row[rest]}
        are_counts = all(map(str.isdigit, outer)) and not any(map(str.isdigit, inner))
        if are_counts or (len(set(outer)) == len(outer) > 2 * len(inner)):
            raise LogError(
                f"Each sequence of {name} {end} with what looks like a key, a label or a count, "
                f"such as {outer[0]!r}. Remove that, or give the file a header and use "
                f"{flag('symbols')}. If it is a symbol, give {flag('separator')}."
            )


def check_pairs(parts: list[Sequences]) -> None:
    """Refuse pairs that look like states with their durations, as in `work/12-school/3`."""
    rows = [row for part in parts for row in part.symbols]
    steps = [[as_pair(symbol, strictly=True) or (symbol, "") for symbol in row] for row in rows]
    outputs = {text(output) for row in steps for _, output in row}
    changes = [one[0] != other[0] for row in steps for one, other in pairwise(row)]
    are_durations = len(outputs) > 1 and all(re.fullmatch(r"[1-9]\d*", each) for each in outputs)
    if are_durations and changes and all(changes):
        raise LogError(
            f"The symbols of {parts[0].origin.name}, such as {next(filter(None, rows))[0]!r}, may "
            "be states with durations, or inputs with outputs. Write durations as (work,12)-"
            f"(school,3), or use {flag('pairs', True)}."
        )


def _length(row: list[Label]) -> int:
    end = len(row)
    while end and all(
        map(is_padding, last if isinstance(last := plain(row[end - 1]), tuple) else [last])
    ):
        end -= 1
    return end


def _is_padded_with(rows: list[list[Label]], mark: str) -> bool:
    if not any(text(row[-1]) == mark for row in rows):
        return False
    return all(text(a) != mark or text(b) == mark for row in rows for a, b in pairwise(row))
