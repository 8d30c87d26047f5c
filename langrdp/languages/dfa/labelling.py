"""A language's DFA with each arc's steps in words."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import and_

from langrdp.core.errors import LimitError
from langrdp.languages.dfa.recognizer import Recognizer
from langrdp.patterns.printing import factor_text, language_text

MAX_ARCS = 400


@dataclass(frozen=True)
class LabelledDFA:
    accepting: list[bool]
    starts: dict[int, str]  # each initial state, and the tests of the start that lead to it
    arcs: dict[tuple[int, int], str]


def labelled(dfa: Recognizer) -> LabelledDFA:
    taking: dict[tuple[int, int], int] = defaultdict(int)  # a bit for each class of steps
    for source, row in enumerate(dfa.next.tolist()):
        for c, target in enumerate(row):
            taking[source, target] |= 1 << c
    if len(taking) > MAX_ARCS:
        raise LimitError(
            f"This language's DFA has {len(taking):,} arcs, and the limit for a drawing is "
            f"{MAX_ARCS}. Draw a part of the pattern."
        )
    tests = {
        factor_text(pattern): sum((s >> slot & 1) << c for c, s in enumerate(dfa.signatures))
        for slot, pattern in enumerate(dfa.patterns)
    }
    everything = (1 << len(dfa.signatures)) - 1
    tests = {f"!{words}": everything ^ classes for words, classes in tests.items()} | tests
    names = list(map(language_text, dfa.tests))
    starts = {
        state: " & ".join("!" * (not ok) + name for name, ok in zip(names, passed, strict=True))
        for passed, state in dfa.initial.items()
    }
    arcs = {arc: _in_words(classes, tests, everything) for arc, classes in taking.items()}
    return LabelledDFA(dfa.accepting.tolist(), starts, arcs)


def _in_words(classes: int, tests: dict[str, int], everything: int) -> str:
    """A short union of intersections of tests. Earlier tests are dropped first."""
    alternatives, left = [], classes
    while left:
        needed = {words: mask for words, mask in tests.items() if mask & left & -left}
        for words in list(needed):
            others = (mask for other, mask in needed.items() if other != words)
            if not reduce(and_, others, everything) & ~classes:
                del needed[words]
        alternatives.append(" & ".join(needed) or ".")
        left &= ~reduce(and_, needed.values(), everything)
    return " | ".join(alternatives)
