"""Count a whole log at the leaves of some trees."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.counts import Counts, Tables
from langrdp.counting.shards import Shard
from langrdp.counting.stream import CUT, Fold, Stream, reward_unit, stream
from langrdp.learning.fitting.endings import fit_endings
from langrdp.learning.part import Part
from langrdp.learning.search.merging import NONE
from langrdp.model.dynamics.traffic import StateTraffic, move_keys
from langrdp.model.endings import Hazard
from langrdp.model.memory import Memory
from langrdp.model.model import Totals
from langrdp.model.rdp import RDP
from langrdp.model.rows import Steps
from langrdp.model.trees.features import FeatureValues
from langrdp.model.trees.tree import CountedTree, Tree


@dataclass(frozen=True, eq=False)
class Trees:
    """All of a factored model but its counts. A model of the chooser has only the action's."""

    memory: Memory
    first: tuple[Tree, ...]
    later: tuple[Tree, ...]  # of the observation's columns, the reward, the ending and the action

    def fit(self, part: Part) -> RDP:
        memory, form = self.memory, self.memory.form
        *counts, surplus, moved = part.shards.ask(partial(_count, self, part.fold)).each
        counted = list(map(partial(CountedTree, memory), (*self.first, *self.later), counts))
        first, (*later, action) = tuple(counted[: len(self.first)]), counted[len(self.first) :]
        model = RDP(
            horizon=part.log.horizon,
            totals=Totals(part.log.n_episodes, int(action.samples[0]), 0.0),
            memory=memory,
            action=action,
            traffic=StateTraffic.of(memory, moved) if memory.can_be_listed else None,
        )
        if not later:
            return model
        *columns, rewards, ending = later
        keys, times = rewards.at_leaves.keys, rewards.at_leaves.counts
        means = np.array(form.alphabet.rewards)[keys % rewards.n_outcomes]
        if form.alphabet.reward_bins:
            means += surplus[keys] * reward_unit(form.alphabet) / times
            rewards = replace(rewards, means=means)
        rule = fit_endings(part, partial(_leaves, ending), lambda leaves: {"leaf": leaves})
        return replace(
            model,
            totals=Totals(int(first[0].samples[0]), int(times.sum()), float(times @ means)),
            first=first,
            outcomes=(*columns, rewards),
            ending=Hazard(rule, ending),
        )


def _history(memory: Memory, log: Stream) -> Steps:
    return memory.history(memory.form.of_events(memory.form.alphabet), log)


def _leaves(ending: CountedTree, log: Stream) -> Ints:
    return np.asarray(ending.contexts(_history(ending.memory, log))[0] * (log.times() > 0))


def _count(trees: Trees, fold: Fold, shard: Shard) -> Tables:
    """Each tree's counts by leaf and outcome, then the rewards' summed surplus, and the moves."""
    log, memory, form = stream(shard, fold), trees.memory, trees.memory.form
    steps, fates = _history(memory, log), log.fates(form.alphabet.end_event)
    is_step = log.events < form.alphabet.first_event

    def keys(tree: Tree, steps: Steps) -> Ints:
        leaves = tree.leaves(FeatureValues(tree.features, form, memory.readings)(steps))
        outcomes = steps.column(tree.column)
        if tree.column == form.ending:
            outcomes = np.where(fates == CUT, NONE, fates)
        return np.where(outcomes < 0, -1, leaves * form.size(tree.column) + outcomes)

    found = [Counts.tally(keys(tree, steps[log.bounds[:-1]])) for tree in trees.first]
    surplus = moved = Counts.sum([])
    for tree in trees.later:
        cells = np.where(is_step, keys(tree, steps), -1)
        found.append(Counts.tally(cells))
        if tree.column == form.reward and len(log.surplus):
            surplus = Counts.tally(cells, log.surplus.astype(np.int64))
    if steps.states is not None:
        ends = steps.states * is_step, steps.column(form.action), np.roll(steps.states, -1)
        moved = Counts.tally(np.delete(move_keys(memory, *ends), log.bounds[1:] - 1))
    return Tables([*found, surplus, moved])
