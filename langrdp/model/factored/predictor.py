"""A forest as a model's predictor."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.factored.dynamics import Dynamics
from langrdp.model.factored.forest import Forest
from langrdp.model.factored.listing import listed
from langrdp.model.factored.memory import FactoredMemory, history_readings
from langrdp.model.factored.trees import CountedTree
from langrdp.model.parts import Replay, Totals, loss_of
from langrdp.patterns.memories import MemoryTerm
from langrdp.solving.mdp import INITIAL, Endings


@dataclass(frozen=True, eq=False, repr=False)
class FactoredPredictor:
    forest: Forest
    horizon: int
    totals: Totals
    habits: tuple[MemoryTerm, ...] = ()  # the memories that only the logged behaviour speaks for

    @property
    def memory(self) -> FactoredMemory:
        return self.forest.memory

    @cached_property
    def endings(self) -> Endings:
        """Its `kind` goes by the ending tree's node, and the last is that of a start."""
        counted = self.forest.ending
        ended = np.append(counted.counts[2 * np.arange(len(counted.samples)) + 1], 0)
        at_risk = np.append(counted.samples, 1)
        return Endings.timeless(counted.informed, ended / np.maximum(at_risk, 1), ended, at_risk)

    def outcomes(self, state: int, action: Label) -> dict[tuple[Label, float], float]:
        form = self.memory.form
        if state == INITIAL or (code := form.alphabet.action_code(action)) is None:
            return {}
        _, _, found = self.forest.step(self.memory.slots_of([state]), form.of_actions[[code]])
        seen = map(form.alphabet.schema.observations.decode, found.rows[:, form.observations])
        outcomes = zip(seen, found.reward.tolist(), strict=True)
        return dict(zip(outcomes, found.probability.tolist(), strict=True))

    def end_probability(self, state: int) -> float:
        mdp = self.compile(())
        return float(mdp.end_probability[mdp.abstraction.states(state_array([state]))[0]])

    def compile(self, columns: Collection[int] | None = None) -> LabelledMDP:
        places = self.memory.form.observations
        kept = frozenset(places if columns is None else (places[column] for column in columns))
        if kept not in self._compiled:
            part = self.forest if columns is None else self.forest.bearing_on(kept)
            self._compiled[kept] = listed(self.forest, part, self.endings)
        return self._compiled[kept]

    def dynamics(self) -> Dynamics:
        return Dynamics(self.forest, self.endings)

    def replayer(self, alphabet: Alphabet) -> Callable[[Stream], Replay]:
        return partial(_replay, self.forest, self.memory.form.of_events(alphabet))

    def memoryless(self) -> FactoredPredictor:
        forest = self.forest
        steps = tuple(map(_pooled, forest.steps))
        return replace(self, forest=replace(forest, steps=steps))

    @cached_property
    def _compiled(self) -> dict[frozenset[int], LabelledMDP]:
        return {}


def _pooled(counted: CountedTree) -> CountedTree:
    """Only the root has counts, and so every leaf falls back on it."""
    root = counted.counts.where(counted.counts.keys < counted.n_outcomes)
    return CountedTree(counted.tree, counted.n_outcomes, root)


def _replay(forest: Forest, events: Ints, stream: Stream) -> Replay:
    form = forest.memory.form
    rows = form.of_stream(events, stream)
    readings = history_readings(forest.memory.compiled, rows, stream.bounds)

    def chances(counted: CountedTree) -> tuple[Ints, Ints]:
        leaves, outcomes = forest.leaves(counted, rows, readings), rows[:, counted.tree.column]
        keys = leaves * counted.n_outcomes + np.maximum(outcomes, 0)
        unseen = (counted.at_leaves[keys] == 0) | (outcomes < 0)
        return loss_of(counted.smoothed(leaves, outcomes)), unseen

    losses, unseen = zip(*map(chances, forest.steps), strict=True)
    ending = chances(forest.ending)[0] * (rows[:, form.ending] >= 0)
    return Replay(np.sum(losses, axis=0), ending, np.any(unseen, axis=0))
