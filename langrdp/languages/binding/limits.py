"""How much of a family may be built for one log."""

from langrdp.core.errors import LimitError
from langrdp.patterns.source import Place, error_at

MAX_LANGUAGES = 2_000_000
MAX_SHAPES = 2_000
MAX_ALL_STATES = 100_000  # in the DFAs of all shapes
MAX_TRIALS = 2_000_000  # of labels, for variables that share step patterns
MAX_BYTES = 2**30
MAX_CLASSES = 4_096  # of steps that a shape's languages tell apart, unless the log has more steps
MAX_QUESTION_TABLES = 2_000  # tables of questions


def check_limit(count: int, limit: int, what: str, place: Place | None) -> None:
    if count > limit:
        message = f"On this log, the family is past the limit of {limit:,} {what}."
        raise error_at(place, f"{message} Use a smaller family.", LimitError)
