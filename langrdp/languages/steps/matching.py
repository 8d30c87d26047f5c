"""Which of some steps a one-step pattern matches, as a bit mask."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, reduce
from itertools import product
from math import prod
from operator import and_, or_
from typing import TypeAlias

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.steps.comparisons import bins_passing, representative_numbers
from langrdp.languages.steps.labels import Labels, check_combinations
from langrdp.patterns import terms
from langrdp.patterns.terms import (
    Catalog,
    Choice,
    Column,
    Comparison,
    Domain,
    Literal,
    Span,
    Term,
    nullable,
)

Mask: TypeAlias = int
"""Bit `s` says whether step `s` is in the set."""


class Matcher(ABC):
    """Some numbered steps, of which one-step patterns pick subsets."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def passing(self, kind: Domain, choice: Choice) -> Mask:
        """The steps whose action, observation or reward passes."""

    @cached_property
    def all(self) -> Mask:
        return (1 << len(self)) - 1

    def matching(self, pattern: Term, slots: Sequence[Mask] = ()) -> Mask:
        """The steps that the pattern holds of, each as a trace of one step."""
        if isinstance(pattern, terms.Slot):
            return slots[pattern.index]
        if isinstance(pattern, terms.Step):
            return reduce(and_, map(self.passing, Domain, pattern.choices.values()))
        masks = [self.matching(part, slots) for part in pattern.parts]
        match pattern:
            case terms.Intersection():
                return reduce(and_, masks)
            case terms.Complement():
                return self.all ^ masks[0]
            case terms.Concatenation():
                needed = [m for m, p in zip(masks, pattern.parts, strict=True) if not nullable(p)]
                masks = [] if len(needed) > 1 else needed or masks
            case terms.Repeat() if pattern.most == 0 or (
                pattern.least > 1 and not nullable(pattern)
            ):
                masks = []
            case terms.Until():
                return masks[1]
            case terms.Automaton():
                direct = {(pattern.initial, state) for state in pattern.accepting}
                masks = [m for m, arc in zip(masks, pattern.arcs, strict=True) if arc in direct]
        return reduce(or_, masks, 0)


@dataclass(frozen=True)
class Steps(Matcher):
    """The steps of a log or of a trace, or one of each kind that some patterns tell apart."""

    actions: Labels
    observations: Labels
    rewards: tuple[Span, ...]
    triples: tuple[tuple[int, int, int], ...]
    _known: dict[tuple[Domain, Choice], Mask] = field(default_factory=dict, compare=False)

    @classmethod
    def logged(cls, alphabet: Alphabet) -> Steps:
        return replace(_logged(_Same(id(alphabet), alphabet)), _known={})

    @classmethod
    def conceivable(cls, patterns: Iterable[Term]) -> Steps:
        """Steps such that the patterns treat every step, logged or not, like one of them."""
        options = options_by_kind(patterns)
        actions, observations = (Labels.conceivable(k, options[k]) for k in (Domain.A, Domain.O))
        comparisons = [option for option in options[Domain.R] if isinstance(option, Comparison)]
        rewards = tuple(Span(reward, reward) for reward in representative_numbers(comparisons))
        return cls(actions, observations, rewards, ()).completed()

    def completed(self) -> Steps:
        """Every combination of the same labels."""
        sizes = len(self.actions), len(self.observations), len(self.rewards)
        check_combinations(prod(sizes))
        triples = tuple(product(range(sizes[0]), range(sizes[1]), range(sizes[2])))
        return Steps(self.actions, self.observations, self.rewards, triples)

    def __len__(self) -> int:
        return len(self.triples)

    def labels(self, kind: Domain) -> Labels:
        return self.actions if kind is Domain.A else self.observations

    def values(self, domain: Domain | Column | Catalog) -> Sequence[Literal | Span]:
        """What a variable over labels ranges over."""
        assert not isinstance(domain, Catalog)
        if isinstance(domain, Column):
            cells = self.labels(domain.kind).column(domain.name, domain.place)
            return list(map(Literal, cells.texts))
        return self.rewards if domain is Domain.R else list(map(Literal, self.labels(domain).texts))

    def passing(self, kind: Domain, choice: Choice) -> Mask:
        if choice == terms.EVERY:
            return self.all
        if (kind, choice) not in self._known:
            self._known[kind, choice] = packed(self.labels_passing(kind, choice)[self._codes[kind]])
        return self._known[kind, choice]

    def labels_passing(self, kind: Domain, choice: Choice) -> Bools:
        if kind is not Domain.R:
            return self.labels(kind).passing(choice)
        comparisons = [option for option in choice.options if isinstance(option, Comparison)]
        return bins_passing(comparisons, self._bins) ^ choice.negated

    @cached_property
    def _bins(self) -> Floats:
        return np.array(self.rewards, float).reshape(-1, 2)

    @cached_property
    def _codes(self) -> dict[Domain, Ints]:
        return dict(zip(Domain, np.array(self.triples, np.intp).reshape(-1, 3).T, strict=True))


@dataclass(frozen=True)
class _Same:
    """An alphabet as a key by identity. Equality is slow, and takes the label True for 1."""

    identity: int
    alphabet: Alphabet = field(compare=False)


@lru_cache(maxsize=4)
def _logged(key: _Same) -> Steps:
    alphabet = key.alphabet
    bins = alphabet.reward_bins or zip(alphabet.rewards, alphabet.rewards, strict=True)
    return Steps(
        Labels.logged(Domain.A, alphabet.actions, alphabet.schema.actions),
        Labels.logged(Domain.O, alphabet.observations, alphabet.schema.observations),
        tuple(Span(float(low), float(high)) for low, high in bins),
        alphabet.steps,
    )


def options_in(patterns: Iterable[Term]) -> Iterator[tuple[Domain, terms.Option]]:
    for pattern in patterns:
        for term in pattern.walk():
            if isinstance(term, terms.Step | terms.Start):
                for kind, choice in term.choices.items():
                    yield from ((kind, option) for option in choice.options)


def options_by_kind(patterns: Iterable[Term]) -> dict[Domain, list[terms.Option]]:
    found = list(options_in(patterns))
    return {kind: [option for own, option in found if own is kind] for kind in Domain}


def classes(masks: Sequence[Mask], everything: Mask) -> Iterator[tuple[int, Mask]]:
    """Split a set by the masks. Each class comes after its signature: bit i for being in mask i."""
    pending = [(0, 0, everything)]
    while pending:
        index, signature, members = pending.pop()
        if index == len(masks):
            yield signature, members
            continue
        if inside := members & masks[index]:
            pending.append((index + 1, signature | 1 << index, inside))
        if inside != members:
            pending.append((index + 1, signature, members ^ inside))


def unpacked(mask: Mask, length: int) -> Bools:
    packed = np.frombuffer(mask.to_bytes(-(-length // 8), "little"), np.uint8)
    return np.unpackbits(packed, count=length, bitorder="little").view(bool)


def packed(members: Bools) -> Mask:
    return int.from_bytes(np.packbits(members, bitorder="little").tobytes(), "little")
