"""How probable an automaton of stages is before its gain is counted."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from math import lgamma, log

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.learning.factored.events import Events
from langrdp.learning.factored.stages.edits import Arcs, n_stages

ANOTHER = 0.7  # the chance of one more event, and of one more arc for an event


@dataclass(frozen=True, eq=False)
class StagePrior:
    """Its events are named one by one, and then the arcs of each.

    An event that *marks* the unsure steps, as the desk marks those that may pay, is likely to be
    one of them. The others are likely to be about the same columns as it, or as each other.
    """

    events: Events
    positions: Ints  # of the unsure steps
    _namings: dict[tuple[int, ...], float] = field(default_factory=dict)

    def cost(self, arcs: Arcs) -> float:
        """In nats."""
        n, used = n_stages(arcs), sorted({event for _, event, _ in arcs})
        if (naming := self._namings.get(key := tuple(used))) is None:
            naming = self._namings[key] = self._naming(used)
        onward = sum(target > 0 for _, _, target in arcs)  # half of them lead back to the start
        ends = (n > 2) * (len(arcs) * log(2) + onward * log(max(n - 1, 1)))
        return naming - lgamma(n) + len(arcs) * log(n / ANOTHER) + ends

    def _naming(self, events: list[int]) -> float:
        total, named = -lgamma(len(events) + 1), Counter[int]()  # any order will do
        for i, event in enumerate(events):
            columns, mark, usual, each = self._by_event[event]
            total -= log(mark + each * (named[columns] + usual) / (i + 1))
            named[columns] += 1
        return total

    @property
    def marks(self) -> list[int]:
        return list(np.flatnonzero(self._marks).tolist())

    @cached_property
    def event_costs(self) -> Floats:
        """Of each as the only event."""
        return np.array([self._naming([event]) for event in range(len(self.events))])

    @cached_property
    def _by_event(self) -> list[tuple[int, float, float, float]]:
        """Its set of columns, its chance as a mark, its set's share, and its share of that."""
        sets = self.events.column_set
        parts = (
            sets,
            self._marks,
            self._set_shares[sets],
            (1 - self._marked) / self._set_sizes[sets],
        )
        return list(zip(*(part.tolist() for part in parts), strict=True))

    @cached_property
    def _marks(self) -> Floats:
        """The narrowest events that happen at most of the unsure steps, and seldom otherwise."""
        everywhere = self.events.shares(np.arange(len(self.events.sample.rows)))
        here = self.events.shares(self.positions)
        marks = (here > 0.5) & (here > 4 * everywhere)
        marks &= here >= here[marks].max(initial=0)
        marks &= everywhere <= everywhere[marks].min(initial=1)
        marks &= self._widths == self._widths[marks].min(initial=99)
        return np.asarray(marks / (3 * max(marks.sum(), 1)))

    @cached_property
    def _marked(self) -> float:
        return float(self._marks.sum())

    @cached_property
    def _widths(self) -> Ints:
        return np.array(list(map(len, self.events.tests)))

    @cached_property
    def _set_sizes(self) -> Ints:
        return np.bincount(self.events.column_set)

    @cached_property
    def _set_shares(self) -> Floats:
        """One column is likelier than two together, and so on."""
        sets, widths = self.events.column_set, np.zeros(len(self._set_sizes), int)
        widths[sets] = self._widths
        plain = (widths > 0) * 4.0**-widths / np.bincount(widths)[widths]
        marked = np.bincount(sets, self._marks)
        return np.asarray((plain / plain.sum() + 3 * marked) / (1 + 3 * self._marked))
