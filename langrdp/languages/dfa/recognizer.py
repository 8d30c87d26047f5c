"""A single language's DFA, over a log's kinds of step or over all conceivable ones."""

from collections.abc import Sequence

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.languages.dfa.compiler import compiled
from langrdp.languages.dfa.shapes import shape_of
from langrdp.languages.steps.matching import Steps, classes, unpacked
from langrdp.patterns.source import Place
from langrdp.patterns.terms import EMPTY, NOTHING, Domain, Start, Term, rewritten


class Recognizer:
    """The minimal DFAs for each way to pass the tests of the start, side by side in one table.

    It reads classes of steps: those that match the same ones of `patterns`.
    """

    def __init__(self, term: Term, place: Place | None, steps: Steps) -> None:
        shape, self.patterns = shape_of(term, place)
        self.tests = list(dict.fromkeys(part for part in shape.walk() if isinstance(part, Start)))
        masks = [steps.matching(pattern) for pattern in self.patterns]
        self.signatures = tuple(signature for signature, _ in classes(masks, steps.all))
        self.class_of = {signature: c for c, signature in enumerate(self.signatures)}

        self.initial: dict[tuple[bool, ...], int] = {}  # by the tests that are passed
        rows: list[list[int]] = []
        verdicts: list[tuple[bool, bool, bool]] = []
        for passed in dict.fromkeys(self._passed(steps)):
            dfa = compiled(_started(shape, self.tests, passed), self.signatures, place)
            first = self.initial[passed] = len(rows)
            rows += [[first + target for target in row] for row in dfa.next]
            verdicts += zip(dfa.accepting, dfa.dead, dfa.stuck(accepting=True), strict=True)
        self.next: Ints = np.array(rows, np.int32)
        self.accepting: Bools
        self.doomed: Bools
        self.safe: Bools
        self.accepting, self.doomed, self.safe = np.array(verdicts).T.copy()

    def classify(self, steps: Steps) -> Ints:
        """The class of each step."""
        found = np.zeros(len(steps), np.intp)
        if len(steps):
            masks = [steps.matching(pattern) for pattern in self.patterns]
            for signature, members in classes(masks, steps.all):
                found[unpacked(members, len(steps))] = self.class_of[signature]
        return found

    def starts(self, steps: Steps) -> Ints:
        """The state after each observation, as a first observation."""
        return np.array([self.initial[passed] for passed in self._passed(steps)], np.int32)

    def _passed(self, steps: Steps) -> list[tuple[bool, ...]]:
        by_test = [steps.labels_passing(Domain.O, test.observation).tolist() for test in self.tests]
        return [tuple(test[o] for test in by_test) for o in range(len(steps.observations))]


def _started(shape: Term, tests: Sequence[Start], passed: Sequence[bool]) -> Term:
    results = {test: EMPTY if ok else NOTHING for test, ok in zip(tests, passed, strict=True)}
    return rewritten(shape, lambda part: results[part] if isinstance(part, Start) else None)
