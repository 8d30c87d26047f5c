"""AdaCT-H and its three tests, as published."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np

from langrdp.core.errors import ArgumentError, LimitError, fraction, whole_number
from langrdp.counting.counts import Counts, find
from langrdp.counting.layers import Layer
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages import family
from langrdp.learning.adact import thresholds
from langrdp.learning.adact.frequencies import FrequencyStates, SketchStates, Threshold
from langrdp.learning.adact.states import States
from langrdp.metric.membership import Matcher, language_counts
from langrdp.metric.prefixes import CountMin, prefix_counts, prefix_width

MAX_SKETCH_BYTES = 2**32


@dataclass(frozen=True, kw_only=True)
class Test(ABC):
    """Tells two samples of suffixes apart, with confidence `1 - delta` or at a `threshold`."""

    __test__ = False  # pytest would collect it

    delta: float = 0.05
    threshold: float | None = None

    def __post_init__(self) -> None:
        fraction("delta", self.delta)
        if self.threshold is not None:
            fraction("threshold", self.threshold)

    @abstractmethod
    def comparer(self, alphabet: Alphabet) -> Callable[[Layer], States]:
        """What compares each layer's candidates, in a log with these labels."""

    def _threshold(self, radius: float) -> Threshold:
        return (
            Threshold(0.0, radius)
            if self.threshold is None
            else Threshold(float(self.threshold), 0.0)
        )


@dataclass(frozen=True)
class LanguageTest(Test):
    """Distinct when some language of the family holds very different shares of the two."""

    family: Any = "X(3, 1)"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "family", family(self.family))
        self.family.refuse_memories("The language test")

    def comparer(self, alphabet: Alphabet) -> Callable[[Layer], States]:
        bound = self.family.bind(alphabet)
        if bound.questions or not bound.size:
            raise ArgumentError(
                f"The language test needs a family of plain languages, and {self.family} is not "
                "one. Questions go to `learn`."
            )
        threshold = self._threshold(thresholds.language_radius(self.delta, bound.size))
        name = cache(lambda index: str(bound.language(index)))

        def compare(layer: Layer) -> States:
            counts = layer.ask(partial(language_counts, Matcher.of(bound)))
            rows = counts.rows(len(layer.sizes), bound.n_languages)
            return FrequencyStates(layer.sizes, rows, bound.n_languages, threshold, name)

        return compare


@dataclass(frozen=True, kw_only=True)
class PrefixTest(Test):
    """Distinct when some prefix begins very different shares of the two."""

    def comparer(self, alphabet: Alphabet) -> Callable[[Layer], States]:
        def compare(layer: Layer) -> States:
            sizes, width = layer.sizes, prefix_width(len(layer.sizes))
            radius = thresholds.prefix_radius(self.delta, _aro(alphabet), layer.remaining)
            threshold = self._threshold(radius)
            counts = layer.ask(partial(prefix_counts, len(alphabet.steps)))
            candidate, prefix = np.divmod(counts.keys, width)
            # A prefix that is rare after every candidate cannot open a gap between any of them.
            least = threshold.least(sizes) * (1 - 1e-9)
            heavy = np.unique(prefix[counts.counts >= least * sizes[candidate]])
            column = find(heavy, prefix)
            kept = Counts(candidate * len(heavy) + column, counts.counts).where(column >= 0)
            return FrequencyStates(sizes, kept.rows(len(sizes), len(heavy)), len(heavy), threshold)

        return compare


@dataclass(frozen=True, kw_only=True)
class SketchTest(Test):
    """The prefix test on Count-Min sketches, whose size does not depend on the log's.

    A frequency is read too high by more than `error` with probability at most `delta`.
    """

    error: float = 0.02
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        fraction("error", self.error)
        whole_number("seed", self.seed, least=0)

    def comparer(self, alphabet: Alphabet) -> Callable[[Layer], States]:
        def compare(layer: Layer) -> States:
            sizes, n_steps = layer.sizes, len(alphabet.steps)
            radius = thresholds.sketch_radius(self.delta, _aro(alphabet), layer.remaining)
            threshold = self._threshold(radius)
            # Each suffix adds one prefix for each of its steps to the sketch's total.
            error = self.error / max(layer.remaining, 1)
            kind = CountMin.within(error, self.delta, self.seed % 2**64)
            if 4 * len(sizes) * len(kind.salts) * kind.width > MAX_SKETCH_BYTES:
                raise LimitError(
                    f"The sketches of {len(sizes):,} candidates would take more than "
                    f"{MAX_SKETCH_BYTES // 2**30} GiB. Allow an error above {self.error}."
                )
            sketches = layer.ask(partial(kind.sketch, n_steps))
            heavy = layer.ask(
                partial(kind.heavy, n_steps, sketches, threshold.least(sizes) * sizes.astype(float))
            )
            return SketchStates(sizes, sketches, kind.cells(heavy.keys), threshold)

        return compare


def _aro(alphabet: Alphabet) -> int:
    return prod(map(len, (alphabet.actions, alphabet.rewards, alphabet.observations)))
