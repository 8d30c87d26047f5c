"""Numbers for the states that a search finds."""

from collections.abc import Hashable
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


class Numbering(dict[Item, int]):
    """Numbers each item when it is first looked up. A loop over `found` is breadth first."""

    def __init__(self, *first: Item) -> None:
        super().__init__((item, number) for number, item in enumerate(first))
        self.found = list(first)

    def __missing__(self, item: Item) -> int:
        self[item] = number = len(self.found)
        self.found.append(item)
        return number
