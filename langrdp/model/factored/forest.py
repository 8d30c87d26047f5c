"""A predictor with a tree for each column, which asks only about what that column depends on."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.model.factored.features import Features
from langrdp.model.factored.memory import FactoredMemory
from langrdp.model.factored.trees import CountedTree, Tree
from langrdp.solving.mdp import spans

MAX_TRANSITIONS = 2**23
WITHHELD = 0.02  # of its usual share: an action never taken, and this unlikely, is not offered


class Expansion(NamedTuple):
    """Every way in which some rows can be completed. The last two go by the given rows."""

    origin: Ints
    rows: Ints
    probability: Floats
    reward: Floats
    samples: Floats  # that a row's prediction rests on: its trees' shortages add up
    entries: list[Ints]  # for each tree: the entry of its `outcomes` that was taken


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """A tree may ask about the memories, the action, and the columns of the trees before it."""

    memory: FactoredMemory
    starts: tuple[CountedTree, ...]  # of the first observation's columns
    steps: tuple[CountedTree, ...]  # of a later observation's columns, and last of the reward
    ending: CountedTree
    behaviour: CountedTree  # of the logged action

    @property
    def trees(self) -> list[CountedTree]:
        return [*self.starts, *self.steps, self.ending, self.behaviour]

    def leaves(self, counted: CountedTree, rows: Ints, readings: Ints) -> Ints:
        return counted.tree.leaves(self.values(counted, rows, readings))

    def values(self, counted: CountedTree, rows: Ints, readings: Ints) -> Ints:
        """Of a tree's features, by feature and row."""
        return self._features[counted.tree](rows, readings)

    def start(self) -> Expansion:
        none = np.zeros((len(self.memory.terms) + 1, 1), np.int32)
        return self._expand(self.starts, self.memory.form.blank(1), none)

    def step(self, slots: Ints, actions: Ints) -> tuple[Ints, Ints, Expansion]:
        """The choice, the memories' values and the outcomes of each action that a state offers.

        A choice is numbered `place of the state * len(actions) + place of the action`.
        """
        rows, slots = np.tile(actions, (len(slots), 1)), np.repeat(slots, len(actions), axis=0)
        readings = self.memory.read(slots, rows)
        choices = np.flatnonzero(self.offers(rows, readings))
        found = self._expand(self.steps, rows[choices], readings[:, choices])
        taken = choices[found.origin]
        return taken, readings[:, taken], found

    def offers(self, rows: Ints, readings: Ints) -> Bools:
        """Whether each row's action can be taken."""
        if self._offers_all:
            return np.ones(len(rows), bool)
        leaf = self.leaves(self.behaviour, rows, readings)
        return np.asarray(self._offered[leaf, rows[:, self.memory.form.action]], bool)

    def bearing_on(self, columns: Collection[int], *, offers: bool = True) -> Forest:
        """Only what these columns, the reward, the ending and the actions on offer depend on."""
        always = [self.ending, *[self.behaviour] * (offers and not self._offers_all)]
        trees = [each.tree for each in self.steps], [each.tree for each in always]
        needed, memory = dependencies(self.memory, *trees, {*columns, self.memory.form.reward})
        steps = tuple(each for each in self.steps if each.tree.column in needed)
        for each in reversed(self.starts):
            needed |= _columns_asked([each.tree] * (each.tree.column in needed))
        starts = tuple(each for each in self.starts if each.tree.column in needed)
        return replace(self, memory=memory, starts=starts, steps=steps)

    def paying(self) -> Forest:
        """Only the trees that the reward of one step depends on."""
        needed, steps = {self.memory.form.reward}, list[CountedTree]()
        for each in reversed(self.steps):
            if each.tree.column in needed:
                needed, steps = needed | _columns_asked([each.tree]), [each, *steps]
        return replace(self, steps=tuple(steps))

    @cached_property
    def actions_matter_later(self) -> bool:
        """Whether an action can bear on anything but its own step's reward."""
        core = self.bearing_on((), offers=False)
        return steers(core.memory, [each.tree for each in (*core.steps, core.ending)])

    def irrelevant_columns(self) -> list[str]:
        """The observation's columns that make no difference to the reward."""
        kept = {each.tree.column for each in self.bearing_on((), offers=False).steps}
        return [self.memory.form.names[c] for c in self.memory.form.observations if c not in kept]

    def _expand(self, trees: Sequence[CountedTree], rows: Ints, readings: Ints) -> Expansion:
        n, form = len(rows), self.memory.form
        origin, probability, shortage = np.arange(n), np.ones(n), np.zeros(n)
        entries: list[Ints] = []
        for counted in trees:
            leaf = self.leaves(counted, rows, readings[:, origin])
            node, (bounds, outcomes, counts) = counted.informed[leaf], counted.outcomes
            shortage += np.bincount(origin, probability / np.maximum(counted.samples[leaf], 0.5), n)
            # A choice that mostly leads where the log never came is one that the log never made.
            known = np.bincount(origin, probability * (node != leaf), n)[origin] < 0.5
            starts, sizes = bounds[node], (bounds[node + 1] - bounds[node]) * known
            check_transitions(int(sizes.sum()))
            entry, source = spans(starts, starts + sizes), np.repeat(np.arange(len(rows)), sizes)
            origin, rows, entries = origin[source], rows[source], [e[source] for e in entries]
            probability = probability[source] * counts[entry] / counted.samples[node[source]]
            rows[:, counted.tree.column] = outcomes[entry]
            entries.append(entry)
        has_reward = bool(trees) and trees[-1].tree.column == form.reward
        reward = self.rewards[entries[-1]] if has_reward else np.zeros(len(rows))
        samples = 1 / np.maximum(shortage, 1 / self.steps[-1].samples[0])
        return Expansion(origin, rows, probability, reward, samples, entries)

    @cached_property
    def rewards(self) -> Floats:
        """The mean of each entry of the reward tree's `outcomes`."""
        return self.steps[-1].mean_values(np.array(self.memory.form.alphabet.rewards))

    @cached_property
    def _offered(self) -> Ints:
        """By the behaviour's node and action."""
        counted = self.behaviour
        nodes, actions = np.indices((len(counted.samples), counted.n_outcomes)).reshape(2, -1)
        shares = counted.smoothed(counted.informed[nodes], actions).reshape(-1, counted.n_outcomes)
        taken = counted.counts[counted.informed[nodes] * counted.n_outcomes + actions] > 0
        return np.asarray(taken.reshape(shares.shape) | (shares >= WITHHELD * shares[0]))

    @cached_property
    def _offers_all(self) -> bool:
        return bool(self._offered.all())

    @cached_property
    def _features(self) -> dict[Tree, Features]:
        form, terms, readings = self.memory.form, self.memory.terms, self.memory.compiled.readings
        return {
            each.tree: Features(each.tree.features, form, terms, readings)
            for each in self.trees
            if set(each.tree.memories) <= set(terms)
        }


def dependencies(
    memory: FactoredMemory, trees: Sequence[Tree], always: Sequence[Tree], columns: set[int]
) -> tuple[set[int], FactoredMemory]:
    """The columns and the part of the memory that some columns need, and the trees in `always`."""
    while True:
        used = [*always, *(tree for tree in trees if tree.column in columns)]
        asked = {term for tree in used for term in tree.memories}
        part = FactoredMemory(memory.form, tuple(filter(asked.__contains__, memory.terms)))
        needed = columns | part.compiled.columns | _columns_asked(used)
        if needed == columns:
            return columns, part
        columns = needed


def steers(memory: FactoredMemory, trees: Sequence[Tree]) -> bool:
    """Whether an action can change a memory or the ending, given the trees in their order."""
    form = memory.form
    read = memory.compiled.columns | {form.ending}
    for tree in reversed(trees):
        read |= _columns_asked([tree] * (tree.column in read))
    return bool(read & {*form.actions, form.action})


def _columns_asked(trees: Iterable[Tree]) -> set[int]:
    return {f.column for tree in trees for f in tree.features if f.column is not None}


def check_transitions(count: int) -> None:
    if count > MAX_TRANSITIONS:
        raise LimitError(
            f"This needs the model's transitions listed, and they are past the limit of "
            f"{MAX_TRANSITIONS:,}. Learn with a smaller max_states, or from fewer columns."
        )
