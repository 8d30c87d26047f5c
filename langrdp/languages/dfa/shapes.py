"""A language's shape: the language with a numbered slot for each of its one-step patterns."""

from collections.abc import Sequence

from langrdp.core.errors import LimitError
from langrdp.patterns import terms
from langrdp.patterns.source import Place, error_at
from langrdp.patterns.terms import Hole, Slot, Term, rewritten

MAX_SLOTS = 1_000


def shape_of(term: Term, place: Place | None) -> tuple[Term, list[Term]]:
    """The shape, and what was in each slot. Holes and tests of the start stay in the shape."""
    patterns: dict[Term, int] = {}

    def slot(part: Term) -> Term | None:
        if part.width != 1 or part.has_start or part == terms.ANY:
            return None
        if isinstance(part, Slot) or not any(isinstance(p, Hole | Slot) for p in part.walk()):
            return Slot(patterns.setdefault(part, len(patterns)))
        return None

    shape = rewritten(term, slot)
    if len(patterns) > MAX_SLOTS:
        message = f"This language is past the limit of {MAX_SLOTS:,} different step patterns."
        raise error_at(term.origin or place, f"{message} Split it into a family.", LimitError)
    return shape, list(patterns)


def filled(shape: Term, patterns: Sequence[Term]) -> Term:
    return rewritten(shape, lambda part: patterns[part.index] if isinstance(part, Slot) else None)


def needed_slots(shape: Term) -> set[int]:
    """Slots without which the language is plainly empty."""
    match shape:
        case Slot():
            return {shape.index}
        case terms.Concatenation() | terms.Intersection():
            return set().union(*map(needed_slots, shape.parts))
        case terms.Repeat() if shape.least:
            return needed_slots(shape.parts[0])
    return set()
