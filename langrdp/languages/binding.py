"""Giving a family's variables the labels of a log, once for each set of steps that they pick."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.languages.matching import Mask, Steps
from langrdp.languages.shapes import filled, needed_slots, shape_of
from langrdp.patterns.source import Place, error_at
from langrdp.patterns.substitution import assigned, assigned_choice
from langrdp.patterns.terms import (
    Assignment,
    Domain,
    Hole,
    Members,
    Slot,
    Step,
    Template,
    Term,
    Variable,
    rewritten,
)

MAX_LANGUAGES = 2_000_000
MAX_SHAPES = 2_000
MAX_TRIALS = 5_000_000  # of labels, for variables that share step patterns
MAX_BYTES = 2**30


@dataclass(frozen=True)
class Block:
    """Languages of one shape. Each row holds the number of the pattern in each slot."""

    shape: Term
    rows: Ints
    place: Place | None


class _Product(NamedTuple):
    """A block that is not yet built. Each factor fills some slots with one of its rows."""

    shape: Term
    factors: list[tuple[list[int], Ints]]
    place: Place | None

    @property
    def count(self) -> int:  # type: ignore[override]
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
        self._alike: list[int] = []  # for each pattern, the first with its mask
        self._families: dict[Members, list[Block]] = {}

    def term(self, shape: Term, row: Ints) -> Term:
        return filled(shape, [assigned(*self._patterns[number]) for number in row])

    def blocks(self, templates: Sequence[Template], *, keep_empty: bool = False) -> list[Block]:
        """The templates' distinct languages, counted before any is built."""
        by_shape: dict[Term, list[_Product]] = defaultdict(list)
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

    def _merged(self, products: list[_Product]) -> Block:
        rows = np.concatenate([unbuilt.rows() for unbuilt in products])
        if len(products) > 1:
            alike = np.array(self._alike, np.int32)[rows]
            order = np.lexsort([np.arange(len(rows)), *alike.T])
            repeats = (alike[order[1:]] == alike[order[:-1]]).all(axis=1)
            rows = np.delete(rows, order[1:][repeats], axis=0)
        return Block(products[0].shape, rows, products[0].place)

    def _without_empty(self, unbuilt: _Product) -> _Product:
        needed, factors = needed_slots(unbuilt.shape), []
        for slots, rows in unbuilt.factors:
            if 0 in self._first_with:
                used = rows[:, [slot in needed for slot in slots]]
                alike = np.fromiter(map(self._alike.__getitem__, used.flat), int, used.size)
                rows = rows[(alike.reshape(used.shape) != self._first_with[0]).all(axis=1)]
            factors.append((slots, rows))
        return unbuilt._replace(factors=factors)

    def _products(self, template: Template) -> Iterator[_Product]:
        """One for each choice of a shape for each hole."""
        place = place_of(template.body, template.place)
        outline, patterns = shape_of(template.body)
        holes = list(dict.fromkeys(part for part in outline.walk() if isinstance(part, Hole)))
        options = [self._members(hole.members) for hole in holes]
        check_limit(prod(map(len, options)), MAX_SHAPES, "shapes of language", place)
        own = [
            (slots, self._rows([patterns[slot] for slot in slots], template))
            for slots in _components(patterns)
        ]
        for blocks in product(*options):
            factors, inserted, n_slots = list(own), {}, len(patterns)
            for hole, block in zip(holes, blocks, strict=True):
                slots = list(range(n_slots, n_slots := n_slots + block.rows.shape[1]))
                inserted[hole] = filled(block.shape, list(map(Slot, slots)))
                factors.append((slots, block.rows))
            whole = rewritten(outline, lambda p: inserted[p] if isinstance(p, Hole) else None)  # noqa: B023
            shape, old = shape_of(whole)
            new = {slot.index: i for i, slot in enumerate(old) if isinstance(slot, Slot)}
            yield _Product(
                shape, [([new[s] for s in slots], rows) for slots, rows in factors], place
            )

    def _members(self, family: Members) -> list[Block]:
        if family not in self._families:
            self._families[family] = self.blocks(family.templates, keep_empty=True)
        return self._families[family]

    def _rows(self, patterns: list[Term], template: Template) -> Ints:
        """The distinct ways to bind patterns that share variables."""
        rows: dict[tuple[Mask, ...], list[int]] = {}
        plain = all(isinstance(pattern, Step) for pattern in patterns)
        for masks, values in self._assignments(patterns, template):
            if not plain:
                masks = tuple(self.steps.matching(assigned(p, values)) for p in patterns)
            if masks not in rows:
                pairs = zip(patterns, masks, strict=True)
                rows[masks] = [self._number(pattern, values, mask) for pattern, mask in pairs]
        return np.array(list(rows.values()), np.int32)

    def _number(self, pattern: Term, values: Assignment, mask: Mask) -> int:
        self._alike.append(self._first_with.setdefault(mask, len(self.masks)))
        self.masks.append(
            self.masks[self._alike[-1]] if self._alike[-1] < len(self.masks) else mask
        )
        self._patterns.append((pattern, values))
        return len(self.masks) - 1

    def _assignments(
        self, patterns: list[Term], template: Template
    ) -> list[tuple[tuple[Mask, ...], Assignment]]:
        """Values for the variables, one at a time, keeping only those that make a difference."""
        leaves = [part for pattern in patterns for part in pattern.walk() if isinstance(part, Step)]
        tests = [(i, kind, c) for i, leaf in enumerate(leaves) for kind, c in leaf.choices.items()]
        first = [self.steps.all] * len(leaves)
        for i, kind, choice in tests:
            if not choice.variables:
                first[i] &= self.steps.passing(kind, choice)
        found: list[tuple[tuple[Mask, ...], Assignment]] = [(tuple(first), {})]
        unset = set().union(*(pattern.variables for pattern in patterns))
        for variable in [v for v in template.variables if v in unset]:
            assert isinstance(variable.domain, Domain)
            unset.remove(variable)
            labels = self.steps.values(variable.domain)
            check_limit(
                len(found) * len(labels), MAX_TRIALS, "combinations of labels", template.place
            )
            ready = [t for t in tests if variable in t[2].variables and not t[2].variables & unset]
            open_choices = [c for _, _, c in tests if c.variables & unset]
            awaited = list({v for c in open_choices for v in c.variables} - unset)
            distinct: dict[object, tuple[tuple[Mask, ...], Assignment]] = {}
            for (before, known), label in product(found, labels):
                masks, values = list(before), {**known, variable: label}
                for i, kind, choice in ready:
                    masks[i] &= self.steps.passing(kind, assigned_choice(choice, values))
                distinct.setdefault((*masks, *map(values.get, awaited)), (tuple(masks), values))
                size = len(distinct) * len(masks) * len(self.steps) // 8
                check_limit(size, MAX_BYTES // 2, "bytes of step sets", template.place)
            found = list(distinct.values())
        return found


def place_of(term: Term, otherwise: Place | None) -> Place | None:
    """Where to point if the term is too large: its own definition, or else its largest part's."""
    named = [part for part in term.walk() if part.origin and part.origin.definition]
    largest = max(named, key=lambda part: part.size, default=None)
    return largest.origin if largest and 2 * largest.size > term.size else otherwise


def _components(patterns: list[Term]) -> list[list[int]]:
    """The patterns' indices, grouped so that no two groups share a variable."""
    groups: dict[int, list[int]] = {}
    home: dict[Variable, int] = {}
    for index, pattern in enumerate(patterns):
        linked = {home[variable] for variable in pattern.variables if variable in home}
        groups[index] = sorted([index, *(i for group in linked for i in groups.pop(group))])
        home.update({variable: index for i in groups[index] for variable in patterns[i].variables})
    return sorted(groups.values())


def check_limit(count: int, limit: int, what: str, place: Place | None) -> None:
    if count > limit:
        message = f"On this log, the family is past the limit of {limit:,} {what}."
        raise error_at(place, f"{message} Use a smaller family.", LimitError)
