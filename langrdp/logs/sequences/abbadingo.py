"""The files of the Abbadingo and PAutomaC contests, which FlexFringe reads too.

The first line gives the number of sequences and of symbols. Each other line has a label, which
PAutomaC leaves out, then a length, and then so many symbols.
"""

import logging
import re
from dataclasses import replace
from pathlib import Path

from langrdp.core.errors import LogError
from langrdp.logs.columns.chunks import Origin
from langrdp.logs.options import flag
from langrdp.logs.sequences.tables import Sequences
from langrdp.logs.sources.text_files import open_text

LABEL = "label"

_HEADER = re.compile(r"([0-9]{1,18})(?::\S*)? [1-9][0-9]*(?P<attributes>:\S*)?")


def from_abbadingo(lines: list[str], origin: Origin) -> Sequences | None:
    """The file's sequences, or None if it is of another form."""
    rows = {n: words for n, line in enumerate(lines, 1) if (words := line.split())}
    if not (header := _HEADER.fullmatch(" ".join(rows.pop(top := min(rows))))):
        return None
    misfits = [[n for n, words in rows.items() if not _fits(words, place)] for place in (0, 1)]
    place = int(len(misfits[1]) <= len(misfits[0]))  # of the length on each line
    if 2 * len(misfits[place]) >= len(rows):
        return None
    cure = f"Correct it or, if each line is a bare sequence, use {flag('separator', ' ')}."
    if misfits[place]:
        raise LogError(
            f"{origin.name}, line {misfits[place][0]}: the length is not the number of symbols "
            f"that follow it, as it is on the other lines. {cure}"
        )
    if len(rows) != int(header[1]):
        raise LogError(
            f"{origin.name}, line {top} promises {int(header[1]):,} sequences, and the file has "
            f"{len(rows):,}. {cure}"
        )
    labels = {LABEL: [words[0] for words in rows.values()]} if place else {}
    if header["attributes"] not in (None, ":0"):  # as in symbol:1.5,0.2/output
        rows = {n: [re.sub(":[^/]*", "", word) for word in words] for n, words in rows.items()}
        logging.getLogger("langrdp").info("the attributes of the symbols are left out")
    origin = replace(origin, unit="line", number=list(rows).__getitem__)
    return Sequences([list(words[place + 1 :]) for words in rows.values()], labels, origin)


def labelled_words(path: Path, encoding: str) -> tuple[list[list[str]], list[list[str]]]:
    """A file's accepted words, and its rejected ones. Those labelled -1 are left out."""
    with open_text(path, str(path), encoding) as file:
        lines = list(file)
    found = from_abbadingo(lines, Origin(str(path))) if "".join(lines).strip() else None
    if not found or LABEL not in found.columns:
        raise LogError(
            f"{path} is no Abbadingo file of labelled words. Its first line must give the number "
            "of words and of symbols, and each other a label, a length and the symbols."
        )
    words: dict[str, list[list[str]]] = {"1": [], "0": [], "-1": []}
    for row, (label, word) in enumerate(zip(found.columns[LABEL], found.symbols, strict=True)):
        if label not in words:
            raise LogError(
                f"{path}, line {found.origin.number(row)}: the label is {label!r}. "
                "Write 1 for accepted, 0 for rejected or -1 for unknown."
            )
        words[label].append(list(map(str, word)))
    return words["1"], words["0"]


def _fits(words: list[str], place: int) -> bool:
    return len(words) > place and words[place].partition(":")[0] == str(len(words) - place - 1)
