"""Which of a family's languages say nothing, or nothing new, about one log."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.dfa.compiler import compiled
from langrdp.languages.dfa.shapes import shape_of
from langrdp.languages.dfa.transitions import Transitions
from langrdp.languages.families import Family
from langrdp.languages.single import Language
from langrdp.languages.steps.matching import Mask, Steps, classes


@dataclass(frozen=True)
class Entry:
    """A language, judged over all sequences of the kinds of step that the log holds."""

    number: int  # from 1
    language: Language
    states: int
    empty: bool
    universal: bool
    equal_to: int | None  # the number of the first language that it equals


def entries(family: Family, alphabet: Alphabet) -> Iterator[Entry]:
    """An entry for each language as written, of a family that can be bound to the alphabet."""
    family.bind(alphabet)
    steps, first = Steps.logged(alphabet), dict[Hashable, int]()
    for number, language in enumerate(family.languages(alphabet), 1):
        shape, patterns = shape_of(language.term, language.place)
        split = classes([steps.matching(pattern) for pattern in patterns], steps.all)
        signatures, members = zip(*sorted(split, key=_first_step), strict=True)
        dfa = compiled(shape, signatures, language.place)
        twin = first.setdefault(_canonical(dfa, members), number)
        empty, universal = not any(dfa.accepting), all(dfa.accepting)
        yield Entry(
            number, language, len(dfa.next), empty, universal, twin if twin < number else None
        )


def _first_step(signed: tuple[int, Mask]) -> int:
    return signed[1] & -signed[1]


def _canonical(dfa: Transitions, members: tuple[Mask, ...]) -> Hashable:
    """Equal for equal languages: classes in the order of their first steps number states alike."""
    arcs: dict[tuple[int, int], Mask] = defaultdict(int)
    for source, row in enumerate(dfa.next):
        for target, steps in zip(row, members, strict=True):
            arcs[source, target] |= steps
    return tuple(dfa.accepting), frozenset(arcs.items())
