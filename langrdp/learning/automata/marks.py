"""Events marked with what follows them, so that the score counts endings among outcomes."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.counts import Counts, find
from langrdp.counting.runs import event_counts
from langrdp.counting.shards import Shard
from langrdp.counting.stream import CUT, Fold, stream
from langrdp.learning.fitting.endings import event_features, memoryless_endings
from langrdp.learning.part import Part
from langrdp.model.endings import EndingRule
from langrdp.model.rows import RowFormat

FATES = CUT + 1


@dataclass(frozen=True)
class Marks:
    """A *mark* is an event, its leaf in a memoryless tree of endings, and its fate.

    Where no episode ends by itself, the marks are the events.
    """

    form: RowFormat
    rule: EndingRule
    keys: Ints  # of the marks that occur, ascending
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, part: Part) -> Marks:
        events = np.arange(part.log.alphabet.n_events)
        marks = cls(part.form, memoryless_endings(part), events * FATES + CUT)
        if not marks.rule.ever_ends:
            return marks
        return cls(part.form, marks.rule, part.shards.ask(partial(marks._tally, part.fold)).keys)

    @property
    def event(self) -> Ints:
        return self.keys // (FATES * len(self.rates))

    @property
    def leaf(self) -> Ints:
        return self.keys // FATES % len(self.rates)

    @property
    def fate(self) -> Ints:
        return self.keys % FATES

    @property
    def rates(self) -> Floats:
        """By leaf."""
        return self.rule.rates if self.rule.ever_ends else np.zeros(1)

    def counts(self, automata: Ints, fold: Fold, shard: Shard) -> Counts:
        """As `event_counts`, for automata that read marks."""
        if not self.rule.ever_ends:
            return event_counts(automata, stream(shard, fold).events)
        (marks,) = shard.cached(self.name, lambda: (find(self.keys, self._keys(fold, shard)),))
        return event_counts(automata, marks)

    def _tally(self, fold: Fold, shard: Shard) -> Counts:
        return Counts.tally(self._keys(fold, shard))

    def _keys(self, fold: Fold, shard: Shard) -> Ints:
        log, alphabet = stream(shard, fold), self.form.alphabet
        is_step = log.events < alphabet.first_event
        leaves = self.rule.leaves(event_features(self.form, log.events), log.times())
        fates = np.where(is_step, log.fates(alphabet.end_event), CUT)
        return (log.events.astype(np.int64) * len(self.rates) + leaves * is_step) * FATES + fates
