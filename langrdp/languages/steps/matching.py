"""Which of some steps a one-step pattern matches, as a bit mask."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import product
from math import prod
from operator import and_, or_
from typing import TypeAlias

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.errors import LimitError, did_you_mean
from langrdp.core.labels import quoted, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.steps.rewards import bins_passing, telling_rewards
from langrdp.patterns import terms
from langrdp.patterns.source import error_at
from langrdp.patterns.terms import Choice, Comparison, Domain, Literal, Span, Term

MAX_KINDS_OF_STEP = 2_000_000

Mask: TypeAlias = int
"""Bit `s` says whether step `s` is in the set."""


@dataclass(frozen=True)
class Steps:
    """Numbered steps: those of a log or a trace, or one of each kind that patterns tell apart."""

    actions: tuple[str, ...]
    observations: tuple[str, ...]
    rewards: tuple[Span, ...]
    triples: tuple[tuple[int, int, int], ...]
    _known: dict[tuple[Domain, Choice], Mask] = field(default_factory=dict, compare=False)

    @classmethod
    def logged(cls, alphabet: Alphabet) -> Steps:
        bins = alphabet.reward_bins or zip(alphabet.rewards, alphabet.rewards, strict=True)
        return cls(
            tuple(map(text, alphabet.actions)),
            tuple(map(text, alphabet.observations)),
            tuple(Span(float(low), float(high)) for low, high in bins),
            alphabet.steps,
        )

    @classmethod
    def conceivable(cls, patterns: Iterable[Term]) -> Steps:
        """Steps such that the patterns treat every step, logged or not, like one of them."""
        named: dict[Domain, set[str]] = {Domain.A: set(), Domain.O: set()}
        comparisons = []
        for kind, option in options_in(patterns):
            if isinstance(option, Literal):
                named[kind].add(option.text)
            elif isinstance(option, Comparison):
                comparisons.append(option)
        actions, observations = (_with_another(labels) for labels in named.values())
        rewards = tuple(Span(reward, reward) for reward in telling_rewards(comparisons))
        return cls(actions, observations, rewards, ()).completed()

    def completed(self) -> Steps:
        """Every combination of the same labels."""
        sizes = len(self.actions), len(self.observations), len(self.rewards)
        if prod(sizes) > MAX_KINDS_OF_STEP:
            raise LimitError(
                f"These labels combine into {prod(sizes):,} kinds of step, past the limit of "
                f"{MAX_KINDS_OF_STEP:,}. Use fewer labels."
            )
        triples = tuple(product(range(sizes[0]), range(sizes[1]), range(sizes[2])))
        return Steps(self.actions, self.observations, self.rewards, triples)

    def __len__(self) -> int:
        return len(self.triples)

    @cached_property
    def all(self) -> Mask:
        return (1 << len(self)) - 1

    def values(self, kind: Domain) -> Sequence[Literal | Span]:
        """What a variable of this kind ranges over."""
        return self.rewards if kind is Domain.R else list(map(Literal, self._codes[kind]))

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
            case terms.Automaton():
                direct = {(pattern.initial, state) for state in pattern.accepting}
                masks = [m for m, arc in zip(masks, pattern.arcs, strict=True) if arc in direct]
        return reduce(or_, masks, 0)

    def passing(self, kind: Domain, choice: Choice) -> Mask:
        """The steps whose action, observation or reward passes."""
        if choice == terms.EVERY:
            return self.all
        if (kind, choice) not in self._known:
            passes = self.labels_passing(kind, choice)[self._columns[kind]]
            packed = np.packbits(passes, bitorder="little")
            self._known[kind, choice] = int.from_bytes(packed.tobytes(), "little")
        return self._known[kind, choice]

    def labels_passing(self, kind: Domain, choice: Choice) -> Bools:
        if kind is Domain.R:
            comparisons = [option for option in choice.options if isinstance(option, Comparison)]
            passes = bins_passing(comparisons, self._bins)
        else:
            codes = self._codes[kind]
            named = [option.text for option in choice.options if isinstance(option, Literal)]
            passes = np.zeros(len(codes), bool)
            passes[[codes[label] for label in named if label in codes]] = True
        return passes ^ choice.negated

    def check_labels(self, patterns: Iterable[Term]) -> None:
        """Refuse a label that the user wrote and the log lacks."""
        for kind, option in options_in(patterns):
            if (
                isinstance(option, Literal)
                and option.place
                and option.text not in self._codes[kind]
            ):
                raise error_at(option.place, self._unknown(kind, option.text))

    def _unknown(self, kind: Domain, label: str) -> str:
        known, other = list(self._codes[kind]), Domain.O if kind is Domain.A else Domain.A
        hint = did_you_mean(label, known)
        if label in self._codes[other]:
            hint = f" It is an {other.value}, and a step is [action observation/reward]."
        listed = ", ".join(map(quoted, known[:10])) + ", ..." * (len(known) > 10)
        return f"The log has no {kind.value} {quoted(label)}.{hint} It has {listed}."

    @cached_property
    def _codes(self) -> dict[Domain, dict[str, int]]:
        labels = {Domain.A: self.actions, Domain.O: self.observations}
        return {kind: {x: code for code, x in enumerate(xs)} for kind, xs in labels.items()}

    @cached_property
    def _bins(self) -> Floats:
        return np.array(self.rewards, float).reshape(-1, 2)

    @cached_property
    def _columns(self) -> dict[Domain, Ints]:
        return dict(zip(Domain, np.array(self.triples, np.intp).reshape(-1, 3).T, strict=True))


def nullable(term: Term) -> bool:
    """Whether the language holds the trace with no steps."""
    match term:
        case terms.Concatenation() | terms.Intersection():
            return all(map(nullable, term.parts))
        case terms.Complement():
            return not nullable(term.parts[0])
        case terms.Repeat(least=0):
            return True
        case terms.Automaton():
            return term.initial in term.accepting
    return any(map(nullable, term.parts))


def options_in(patterns: Iterable[Term]) -> Iterator[tuple[Domain, terms.Option]]:
    for pattern in patterns:
        for term in pattern.walk():
            if isinstance(term, terms.Step | terms.Start):
                for kind, choice in term.choices.items():
                    yield from ((kind, option) for option in choice.options)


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


def _with_another(labels: set[str]) -> tuple[str, ...]:
    other = "other"
    while other in labels:
        other += "'"
    return (*sorted(labels), other)
