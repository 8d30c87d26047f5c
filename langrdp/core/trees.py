"""The one grower of decision trees. Each use brings its own way of choosing a split."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from langrdp.core.arrays import Ints

Test = TypeVar("Test")


class Division(NamedTuple, Generic[Test]):
    test: Test
    gain: float  # which may be negative, if the splits below it should make up for that
    parts: Sequence[Ints]  # the examples of each child


@dataclass(eq=False)
class Subtree(Generic[Test]):
    examples: Ints
    test: Test | None = None  # None for a leaf
    gain: float = 0.0
    children: list[Subtree[Test]] = field(default_factory=list)

    def walk(self) -> Iterator[Subtree[Test]]:
        """Each node before its children."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)


def grow_tree(
    examples: Ints,
    best_division: Callable[[Ints, tuple[Test, ...]], Division[Test] | None],
    above: tuple[Test, ...] = (),
) -> Subtree[Test]:
    """Split greedily, and keep each subtree whose splits gain something in all.

    `best_division` is given a node's examples and the tests above it.
    """
    if (division := best_division(examples, above)) is None:
        return Subtree(examples)
    test, gain, parts = division
    children = [grow_tree(part, best_division, (*above, test)) for part in parts]
    tree = Subtree(examples, test, gain, children)
    return tree if sum(node.gain for node in tree.walk()) > 0 else Subtree(examples)
