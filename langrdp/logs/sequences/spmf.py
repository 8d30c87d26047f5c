"""SPMF's sequence databases, in which -1 closes an itemset and -2 a sequence."""

import re
from dataclasses import replace

from langrdp.core.errors import LogError
from langrdp.core.labels import Label
from langrdp.logs.columns.chunks import Origin
from langrdp.logs.options import flag
from langrdp.logs.sequences.tables import Sequences

_CLOSED = re.compile(r"\s-1\s+(-2(\s*$|\s+\D\D)|#SUP)")


def from_spmf(lines: list[str], origin: Origin) -> Sequences | None:
    """The file's sequences, or None if it is of another form. An itemset is one symbol."""
    rows = {n: line for n, line in enumerate(lines, 1) if line.strip()[:1] not in "#%@"}
    if 2 * sum(bool(_CLOSED.search(line)) for line in rows.values()) <= len(rows):
        return None
    names = dict(re.findall(r"^@ITEM=(\d+)=(.*?)\s*$", "".join(lines), re.MULTILINE))
    sequences: list[list[Label]] = []
    for number, line in rows.items():
        *words, last = line.split()
        if last != "-2" or not all(re.fullmatch(r"-1|\w+", word) for word in words):
            raise LogError(
                f"{origin.name}, line {number} is SPMF's, but has counts, times or utilities, or "
                f"does not end in -2. Keep only the items or, if every word is a symbol, use "
                f"{flag('separator', ' ')}."
            )
        itemsets = filter(None, map(str.split, " ".join(words).split("-1")))
        sequences.append([" ".join(sorted(map(names.get, each, each))) for each in itemsets])
    return Sequences(sequences, {}, replace(origin, number=list(rows).__getitem__))
