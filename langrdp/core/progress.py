"""How long work reports on itself."""

from collections.abc import Callable
from typing import TypeAlias

from langrdp.core.errors import ArgumentError

Progress: TypeAlias = Callable[[str, int, int], object]
"""Called with the name of a stage, how much of it is done, and how much there is."""


def quietly(stage: str, done: int, total: int) -> None:
    """Report nothing."""


def checked_progress(progress: Progress | None) -> Progress:
    if progress is not None and not callable(progress):
        raise ArgumentError(f"progress={progress!r} must be a function of a stage and two counts.")
    return progress or quietly
