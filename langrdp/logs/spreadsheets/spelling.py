"""Names and labels as cells spell them. Writing a label and reading it back gives the same text."""

import re
import unicodedata

from langrdp.core.labels import Label, text

ERROR_CELL = re.compile(
    r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!|WERT!|NV|BEZUG!|#{3,})|Err:\d+"
)
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?(e-?[0-9]+)?")
_GUARD = "'"  # after which a spreadsheet takes a cell as text


def label_of(cell: str) -> str | None:
    """The label in a cell: without spaces around it, `12` for `12.0`, and None for a blank."""
    if cell.startswith(_GUARD) and _needs_guard(cell[1:]):
        return cell[1:]
    return text(cell.strip()) or None


def cell_of(label: Label) -> str | None:
    """A cell that holds the label, and that no spreadsheet takes for a formula."""
    spelling = text(label)
    is_number = isinstance(label, int | float) or _NEGATIVE.fullmatch(spelling)
    return _GUARD + spelling if _needs_guard(spelling) and not is_number else spelling or None


def likeness(spelling: str) -> str:
    """What labels share that differ only in case, spacing, a full stop or their Unicode form."""
    words = unicodedata.normalize("NFKC", spelling).casefold().split()
    visible = "".join(filter(str.isprintable, " ".join(words)))
    return re.sub(r"(?<=\w)\.$", "", visible) or spelling


def folded(name: object) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name)).casefold() or str(name).strip()


def _needs_guard(spelling: str) -> bool:
    bare = spelling.lstrip(_GUARD)
    altered = bare != bare.strip() or ERROR_CELL.fullmatch(bare)
    return bool(altered) or bare.startswith(("=", "+", "-", "@"))
