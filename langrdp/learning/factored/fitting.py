"""Count a whole log at the leaves of some trees."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.counts import Counts
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, reward_unit, stream
from langrdp.learning.endings import fit_endings
from langrdp.learning.learner import Part
from langrdp.model.factored.features import Features
from langrdp.model.factored.forest import Forest
from langrdp.model.factored.memory import FactoredMemory, history_readings
from langrdp.model.factored.moves import Moves, move_keys
from langrdp.model.factored.predictor import FactoredPredictor, ending_features, ending_leaves
from langrdp.model.factored.trees import CountedTree, Tree
from langrdp.model.parts import Totals
from langrdp.model.rdp import RDP
from langrdp.patterns.memories import MemoryTerm


@dataclass(frozen=True, eq=False)
class Trees:
    """All of a factored model but its counts."""

    memory: FactoredMemory
    starts: tuple[Tree, ...]
    steps: tuple[Tree, ...]  # of the observation's columns, the reward, the ending and the action
    habits: tuple[MemoryTerm, ...] = ()  # the memories that only the logged behaviour speaks for

    def fit(self, part: Part) -> RDP:
        form, alphabet = self.memory.form, part.log.alphabet
        events = form.of_events(alphabet)
        *counts, surplus, moved = part.shards.ask(partial(_count, self, events, part.fold)).each
        trees = zip((*self.starts, *self.steps), counts, strict=True)
        *columns, rewards, ending, behaviour = (
            CountedTree(tree, form.size(tree.column), each) for tree, each in trees
        )
        keys, times = rewards.at_leaves.keys, rewards.at_leaves.counts
        means = np.array(alphabet.rewards)[keys % rewards.n_outcomes]
        if alphabet.reward_bins:
            means += surplus[keys] * reward_unit(alphabet) / times
            rewards = CountedTree(rewards.tree, rewards.n_outcomes, rewards.at_leaves, means)
        starts, steps = columns[: len(self.starts)], columns[len(self.starts) :]
        forest = Forest(self.memory, tuple(starts), (*steps, rewards), ending, behaviour)
        totals = Totals(int(starts[0].samples[0]), int(times.sum()), float(times @ means))
        rule = fit_endings(part, partial(ending_leaves, forest, events), ending_features)
        moves = Moves.of(self.memory, moved) if self.memory.can_be_listed else None
        predictor = FactoredPredictor(forest, totals, rule, moves, self.habits)
        return RDP(alphabet, part.log.horizon, self.memory, predictor)


@dataclass(frozen=True)
class _Tallies:
    each: list[Counts]

    def __add__(self, other: _Tallies) -> _Tallies:
        return _Tallies([ours + theirs for ours, theirs in zip(self.each, other.each, strict=True)])


def _count(trees: Trees, events: Ints, fold: Fold, shard: Shard) -> _Tallies:
    """Each tree's counts by leaf and outcome, then the rewards' summed surplus, and the moves."""
    log, memory, form = stream(shard, fold), trees.memory, trees.memory.form
    rows = form.of_stream(events, log)
    readings = history_readings(memory.compiled, rows, log.bounds)
    is_step, firsts = rows[:, form.action] >= 0, log.bounds[:-1]

    def keys(tree: Tree, rows: Ints, readings: Ints) -> Ints:
        features = Features(tree.features, form, memory.terms, memory.compiled.readings)
        leaves, outcomes = tree.leaves(features(rows, readings)), rows[:, tree.column]
        return np.where(outcomes < 0, -1, leaves * form.size(tree.column) + outcomes)

    found = [Counts.tally(keys(tree, rows[firsts], readings[:, firsts])) for tree in trees.starts]
    surplus = Counts.sum([])
    for tree in trees.steps:
        cells = np.where(is_step, keys(tree, rows, readings), -1)
        found.append(Counts.tally(cells))
        if tree.column == form.reward and len(log.surplus):
            surplus = Counts.tally(cells, log.surplus.astype(np.int64))
    source, target = readings[-1] * is_step, np.roll(readings[-1], -1)
    moved = Counts.sum([])
    if memory.can_be_listed:
        moves = move_keys(memory, source, rows[:, form.action], target)
        moved = Counts.tally(np.delete(moves, log.bounds[1:] - 1))
    return _Tallies([*found, surplus, moved])
