"""How long work reports on itself."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], object]
"""Called with the name of a stage, how much of it is done, and how much there is."""


def quietly(stage: str, done: int, total: int) -> None:
    """Report nothing."""
