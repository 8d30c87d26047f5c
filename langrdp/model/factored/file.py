"""A factored model's section of the model file."""

from __future__ import annotations

from typing import Annotated

import msgspec
import numpy as np

from langrdp.counting.counts import Counts
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.memories import check_memory, parse_memory
from langrdp.model.endings import EndingRule
from langrdp.model.factored.features import Feature, n_values
from langrdp.model.factored.forest import Forest
from langrdp.model.factored.memory import FactoredMemory
from langrdp.model.factored.moves import Moves
from langrdp.model.factored.predictor import FactoredPredictor, ending_features
from langrdp.model.factored.rows import RowFormat
from langrdp.model.factored.trees import LEAF, CountedTree, Tree
from langrdp.model.parts import Count, Memory, Predictor, Totals, require


class _Node(msgspec.Struct, omit_defaults=True):
    concentration: Annotated[float, msgspec.Meta(gt=0)]
    feature: Count | None = None
    branches: tuple[Count, ...] = ()
    counts: tuple[tuple[Count, Count], ...] = ()  # outcome, times
    means: tuple[float, ...] = ()


class _Tree(msgspec.Struct):
    column: Count
    features: list[tuple[Count | None, Count | None]]  # memory, column
    nodes: Annotated[list[_Node], msgspec.Meta(min_length=1)]

    @classmethod
    def of(cls, counted: CountedTree, memory: FactoredMemory) -> _Tree:
        tree, n = counted.tree, len(counted.tree.split)
        bounds, outcomes, times = counted.at_leaves.rows(n, counted.n_outcomes)
        branches, nodes = np.split(tree.branches, tree.first_branch[1:]), []
        for i, own in enumerate(map(slice, bounds, bounds[1:])):
            counts = tuple(zip(outcomes[own].tolist(), times[own].tolist(), strict=True))
            means = () if counted.means is None else tuple(counted.means[own].tolist())
            feature = None if tree.split[i] == LEAF else int(tree.split[i])
            weight = float(tree.concentration[i])
            nodes.append(_Node(weight, feature, tuple(branches[i].tolist()), counts, means))
        features = [
            (None if m is None else memory.terms.index(m), column) for m, column in tree.features
        ]
        return cls(tree.column, features, nodes)

    def build(self, memory: FactoredMemory, known: set[int]) -> CountedTree:
        """`known` are the columns that it may ask about."""
        form, nodes = memory.form, self.nodes
        require(self.column < form.width, "a tree predicts no column")
        for m, column in self.features:
            is_known = (m is None or m < len(memory.terms)) and column in (None, *known)
            require(is_known and (m, column) != (None, None), "a tree asks about nothing known")
        features = tuple(
            Feature(None if m is None else memory.terms[m], c) for m, c in self.features
        )
        sizes = [
            n_values(f, form, memory.reading(f.memory) if f.memory else None) for f in features
        ]
        width = form.size(self.column)
        for i, node in enumerate(nodes):
            require(node.feature is None or node.feature < len(sizes), "no such feature")
            n_branches = 0 if node.feature is None else sizes[node.feature]
            require(len(node.branches) == n_branches, "a node lacks a branch for some value")
            require(all(i < child < len(nodes) for child in node.branches), "no such node")
            require(all(o < width and times for o, times in node.counts), "a count is amiss")
            is_binned = self.column == form.reward and bool(form.alphabet.reward_bins)
            require(len(node.means) == is_binned * len(node.counts), "a bin lacks its mean")
        children = sorted(child for node in nodes for child in set(node.branches))
        require(children == list(range(1, len(nodes))), "each node must have one parent")
        tree = Tree(
            self.column,
            features,
            np.array([LEAF if node.feature is None else node.feature for node in nodes]),
            np.cumsum([0, *(len(node.branches) for node in nodes[:-1])]),
            np.array([child for node in nodes for child in node.branches], np.int64),
            np.array([node.concentration for node in nodes]),
        )
        cells = [(i * width + o, times) for i, node in enumerate(nodes) for o, times in node.counts]
        keys, times = np.array(cells, np.int64).reshape(-1, 2).T.copy()
        require((np.diff(keys) > 0).all(), "counts are out of order")
        require(len(keys) > 0 or self.column == form.ending, "a tree has no counts")
        means = np.array([mean for node in nodes for mean in node.means])
        return CountedTree(tree, width, Counts(keys, times), means if len(means) else None)


class FactoredSection(msgspec.Struct, omit_defaults=True):
    memories: list[str]
    starts: list[_Tree]
    trees: list[_Tree]  # of the observation's columns, the reward, the ending and the action
    total_reward: float
    moves: (
        list[tuple[Count, Annotated[int, msgspec.Meta(ge=-1, lt=2**53)], Count, Count]] | None
    ) = None
    endings: EndingRule | None = None
    censored: bool = False
    habits: tuple[Count, ...] = ()

    @classmethod
    def of(cls, predictor: Predictor) -> FactoredSection | None:
        if not isinstance(predictor, FactoredPredictor):
            return None
        forest, memory, moves = predictor.forest, predictor.memory, predictor.moves
        trees = [_Tree.of(each, memory) for each in forest.trees]
        rows = moves and np.transpose([moves.source, moves.action, moves.target, moves.count])
        return cls(
            list(map(str, memory.terms)),
            trees[: len(forest.starts)],
            trees[len(forest.starts) :],
            predictor.totals.reward,
            rows.tolist() if isinstance(rows, np.ndarray) else None,
            predictor.ending_rule,
            memory.form.censored,
            tuple(map(memory.terms.index, predictor.habits)),
        )

    @property
    def version(self) -> int:
        return 2

    def build(self, alphabet: Alphabet, horizon: int) -> tuple[Memory, Predictor]:
        form = RowFormat(alphabet, self.censored)
        terms = tuple(term for text in self.memories for term in parse_memory(text))
        require(horizon > 0 and len(set(terms)) == len(self.memories), "its memories are amiss")
        check_memory(terms, alphabet)
        memory, seen = FactoredMemory(form, terms), [tree.column for tree in self.starts]
        order = [*seen, form.reward, form.ending, form.action]
        require(sorted(seen) == list(form.observations), "each column must have one tree")
        require([tree.column for tree in self.trees] == order, "its trees are out of order")
        starts = tuple(tree.build(memory, set(seen[:i])) for i, tree in enumerate(self.starts))
        require(not any(each.tree.memories for each in starts), "a start depends on a memory")
        acted = {*form.actions, form.action}
        *steps, ending, behaviour = (
            tree.build(memory, set() if tree.column == form.action else {*acted, *order[:i]})
            for i, tree in enumerate(self.trees)
        )
        if self.endings:
            self.endings.check(ending_features(ending.informed))
        require(all(habit < len(terms) for habit in self.habits), "no such habit")
        predictor = FactoredPredictor(
            Forest(memory, starts, tuple(steps), ending, behaviour),
            Totals(int(starts[0].samples[0]), int(steps[-1].samples[0]), self.total_reward),
            self.endings,
            self._moves(memory),
            tuple(terms[habit] for habit in self.habits),
        )
        return memory, predictor

    def _moves(self, memory: FactoredMemory) -> Moves | None:
        if self.moves is None:
            return None
        source, action, target, count = np.array(self.moves, np.int64).reshape(-1, 4).T
        require(memory.can_be_listed and len(source) > 0, "its moves cannot be listed")
        require(max(source.max(), target.max()) < memory.n_states, "no such state")
        require(action.max() < len(memory.form.alphabet.actions), "no such action")
        return Moves(memory, source, action, target, count)
