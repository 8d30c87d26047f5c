"""Giving a family's variables the labels of a log, once for each set of steps that they pick."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.languages.binding.assignments import assignments
from langrdp.languages.binding.limits import MAX_LANGUAGES, MAX_SHAPES, check_limit
from langrdp.languages.dfa.shapes import filled, needed_slots, shape_of
from langrdp.languages.steps.matching import Mask, Steps
from langrdp.patterns.source import Place
from langrdp.patterns.substitution import assigned
from langrdp.patterns.terms import (
    Assignment,
    Hole,
    Members,
    Slot,
    Step,
    Template,
    Term,
    Variable,
    rewritten,
)


@dataclass(frozen=True)
class Block:
    """Languages of one shape. Each row holds the number of the pattern in each slot."""

    shape: Term
    rows: Ints
    place: Place | None


@dataclass(frozen=True)
class _UnbuiltBlock:
    """A block that is not yet built. Each factor fills some slots with one of its rows."""

    shape: Term
    factors: list[tuple[list[int], Ints]]
    place: Place | None

    @property
    def count(self) -> int:
        return prod(len(rows) for _, rows in self.factors)

    def rows(self) -> Ints:
        n_slots = sum(len(slots) for slots, _ in self.factors)
        whole, inner = np.empty((self.count, n_slots), np.int32), self.count
        for slots, rows in self.factors:
            inner //= len(rows)
            whole[:, slots] = rows[np.arange(len(whole)) // inner % len(rows)]
        return whole


class Binder:
    """Binds templates to one log, and numbers the step patterns that come of it."""

    def __init__(self, steps: Steps) -> None:
        self.steps = steps
        self.masks: list[Mask] = []  # of each pattern
        self._patterns: list[tuple[Term, Assignment]] = []
        self._first_with: dict[Mask, int] = {}
        self._alike = array("i")  # for each pattern, the first with its mask
        self._families: dict[Members, list[Block]] = {}

    def term(self, shape: Term, row: Ints) -> Term:
        return filled(shape, [assigned(*self._patterns[number]) for number in row])

    def blocks(self, templates: Sequence[Template], *, keep_empty: bool = False) -> list[Block]:
        """The templates' distinct languages, counted before any is built."""
        by_shape: dict[Term, list[_UnbuiltBlock]] = defaultdict(list)
        count = 0
        for template in templates:
            for unbuilt in self._products(template):
                unbuilt = unbuilt if keep_empty else self._without_empty(unbuilt)
                if unbuilt.count:
                    by_shape[unbuilt.shape].append(unbuilt)
                count += unbuilt.count
                check_limit(count, MAX_LANGUAGES, "distinct languages", template.place)
                check_limit(len(by_shape), MAX_SHAPES, "shapes of language", template.place)
        return [self._merged(products) for products in by_shape.values()]

    def _merged(self, products: list[_UnbuiltBlock]) -> Block:
        rows = np.concatenate([unbuilt.rows() for unbuilt in products])
        if len(products) > 1:
            alike = np.frombuffer(self._alike, np.intc)[rows]
            order = np.lexsort([np.arange(len(rows)), *alike.T])
            repeats = (alike[order[1:]] == alike[order[:-1]]).all(axis=1)
            rows = np.delete(rows, order[1:][repeats], axis=0)
        return Block(products[0].shape, rows, products[0].place)

    def _without_empty(self, unbuilt: _UnbuiltBlock) -> _UnbuiltBlock:
        """Leaves out, before they multiply, the patterns that are needed and match nothing."""
        if 0 not in self._first_with:
            return unbuilt
        needed, factors = needed_slots(unbuilt.shape), []
        for slots, rows in unbuilt.factors:
            alike = np.frombuffer(self._alike, np.intc)[rows[:, [slot in needed for slot in slots]]]
            factors.append((slots, rows[(alike != self._first_with[0]).all(axis=1)]))
        return replace(unbuilt, factors=factors)

    def _products(self, template: Template) -> Iterator[_UnbuiltBlock]:
        """One for each choice of a shape for each hole."""
        place = template.place
        outline, patterns = shape_of(template.body, place)
        holes = list(dict.fromkeys(part for part in outline.walk() if isinstance(part, Hole)))
        options = [self._members(hole.members) for hole in holes]
        check_limit(prod(map(len, options)), MAX_SHAPES, "shapes of language", place)
        own = [
            (slots, self._rows([patterns[slot] for slot in slots], template))
            for slots in _components(patterns)
        ]
        for blocks in product(*options):
            yield _plugged(
                _UnbuiltBlock(outline, own, place), dict(zip(holes, blocks, strict=True))
            )

    def _members(self, family: Members) -> list[Block]:
        if family not in self._families:
            self._families[family] = self.blocks(family.templates, keep_empty=True)
        return self._families[family]

    def _rows(self, patterns: list[Term], template: Template) -> Ints:
        """The distinct ways to bind patterns that share variables."""
        rows: dict[tuple[Mask, ...], list[int]] = {}
        plain = all(isinstance(pattern, Step) for pattern in patterns)
        for masks, values in assignments(patterns, template, self.steps):
            if not plain:
                masks = tuple(self.steps.matching(assigned(p, values)) for p in patterns)
            if masks not in rows:
                pairs = zip(patterns, masks, strict=True)
                rows[masks] = [self._number(pattern, values, mask) for pattern, mask in pairs]
        return np.array(list(rows.values()), np.int32)

    def _number(self, pattern: Term, values: Assignment, mask: Mask) -> int:
        number = len(self.masks)
        first = self._first_with.setdefault(mask, number)
        self.masks.append(mask if first == number else self.masks[first])  # one copy of each
        self._alike.append(first)
        self._patterns.append((pattern, values))
        return number


def _plugged(outline: _UnbuiltBlock, blocks: dict[Hole, Block]) -> _UnbuiltBlock:
    """The outline with a block in each hole, and its slots numbered from left to right again."""
    factors, inserted = list(outline.factors), {}
    for hole, block in blocks.items():
        first = sum(len(slots) for slots, _ in factors)
        slots = list(range(first, first + block.rows.shape[1]))
        inserted[hole] = filled(block.shape, list(map(Slot, slots)))
        factors.append((slots, block.rows))
    whole = rewritten(outline.shape, lambda p: inserted[p] if isinstance(p, Hole) else None)
    shape, old = shape_of(whole, outline.place)
    new = {slot.index: index for index, slot in enumerate(old) if isinstance(slot, Slot)}
    factors = [([new[slot] for slot in slots], rows) for slots, rows in factors]
    return _UnbuiltBlock(shape, factors, outline.place)


def _components(patterns: list[Term]) -> list[list[int]]:
    """The patterns' indices, grouped so that no two groups share a variable."""
    groups: dict[int, list[int]] = {}
    home: dict[Variable, int] = {}
    for index, pattern in enumerate(patterns):
        linked = {home[variable] for variable in pattern.variables if variable in home}
        groups[index] = sorted([index, *(i for group in linked for i in groups.pop(group))])
        home.update({variable: index for i in groups[index] for variable in patterns[i].variables})
    return sorted(groups.values())
