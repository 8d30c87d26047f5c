"""A forest as a model's predictor."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.labels import Label
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.endings import EndingRule, Features, Node
from langrdp.model.factored.dynamics import Dynamics
from langrdp.model.factored.forest import Forest
from langrdp.model.factored.listing import listed
from langrdp.model.factored.memory import FactoredMemory, history_readings
from langrdp.model.factored.moves import Moves
from langrdp.model.factored.outline import Outline
from langrdp.model.factored.rows import NONE
from langrdp.model.factored.trees import CountedTree
from langrdp.model.parts import Replay, Resumed, Totals, loss_of
from langrdp.patterns.memories import MemoryTerm
from langrdp.solving.mdp import INITIAL, Endings


@dataclass(frozen=True, eq=False, repr=False)
class FactoredPredictor:
    forest: Forest
    totals: Totals
    ending_rule: EndingRule | None  # over the time and the leaves of the forest's tree of endings
    moves: Moves | None  # if its states can be listed
    habits: tuple[MemoryTerm, ...] = ()  # the memories that only the logged behaviour speaks for
    forgets: bool = False  # whether it replays as though it knew no memory's value

    @property
    def memory(self) -> FactoredMemory:
        return self.forest.memory

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self.forest, self.habits)

    @cached_property
    def _endings(self) -> Endings:
        """Its `kind` goes by the ending tree's node, and the last is that of a start."""
        nodes = np.append(self.forest.ending.informed, 0)
        rule = self.ending_rule or EndingRule(Node(0, 1), Node(0, 1))
        return rule.compile(ending_features(nodes), np.arange(len(nodes)) < len(nodes) - 1)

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
        part, kept = self.forest, None
        if columns is not None:
            part = part.bearing_on([places[column] for column in columns])
            kept = frozenset(each.tree.column for each in part.steps)
        if kept not in self._compiled:
            self._compiled[kept] = listed(self.forest, part, self._endings, self.moves)
        return self._compiled[kept]

    def dynamics(self) -> Dynamics:
        return Dynamics(self.forest, self._endings)

    def replayer(self, alphabet: Alphabet) -> Callable[[Stream], Replay]:
        events = self.memory.form.of_events(alphabet)
        return partial(_replay, self.forest, self.ending_rule, self.forgets, events)

    def memoryless(self) -> FactoredPredictor:
        return replace(self, forgets=True)

    @cached_property
    def _compiled(self) -> dict[frozenset[int] | None, LabelledMDP]:
        return {}


def ending_features(leaves: Ints) -> Features:
    return {"leaf": leaves}


def ending_leaves(forest: Forest, events: Ints, stream: Stream) -> Ints:
    """For each position of a stream, given `RowFormat.of_events`."""
    rows = forest.memory.form.of_stream(events, stream)
    return _ending_leaves(
        forest, rows, history_readings(forest.memory.compiled, rows, stream.bounds)
    )


def _ending_leaves(forest: Forest, rows: Ints, readings: Ints) -> Ints:
    is_step = rows[:, forest.memory.form.action] != NONE
    return np.asarray(
        forest.ending.informed[forest.leaves(forest.ending, rows, readings)] * is_step
    )


def _replay(
    forest: Forest, rule: EndingRule | None, forgets: bool, events: Ints, stream: Stream
) -> Replay:
    form = forest.memory.form
    rows = form.of_stream(events, stream)
    if isinstance(stream, Resumed):
        readings = forest.memory.read(forest.memory.slots_of([stream.state] * len(rows)), rows)
    else:
        readings = history_readings(forest.memory.compiled, rows, stream.bounds)

    def chances(counted: CountedTree, at: Ints | slice = slice(None)) -> tuple[Ints, Bools]:
        values = forest.values(counted, rows[at], readings[:, at])
        leaves, outcomes = counted.tree.leaves(values), rows[at, counted.tree.column]
        chance = (
            counted.without_memory(values, outcomes)
            if forgets
            else counted.smoothed(leaves, outcomes)
        )
        keys = leaves * counted.n_outcomes + np.maximum(outcomes, 0)
        unseen, known = (counted.at_leaves[keys] == 0) | (outcomes < 0), outcomes != NONE
        return loss_of(chance) * known, unseen & known

    losses, unseen = zip(*map(chances, forest.steps), strict=True)
    loss, firsts = np.sum(losses, axis=0), stream.bounds[:-1]
    loss[firsts] = sum(chances(counted, firsts)[0] for counted in forest.starts)
    rule = rule or EndingRule(Node(0, 2**20), Node(0, int(forest.steps[-1].samples[0])))
    features, end_event = ending_features(_ending_leaves(forest, rows, readings)), len(events) - 2
    ending = rule.losses(features, stream.times(), stream.fates(end_event))
    states = readings[-1] if forest.memory.can_be_listed else None
    return Replay(loss, ending, np.any(unseen, axis=0), states)
