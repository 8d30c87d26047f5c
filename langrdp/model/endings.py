"""The ending's conditional: a tree of rates over the time and the features of a step."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, TypeAlias

import msgspec
import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.dirichlet import smoothed
from langrdp.model.checks import Count, require
from langrdp.model.conditional import Conditional
from langrdp.model.memory import Memory
from langrdp.model.rows import Steps
from langrdp.solving.mdp import EXACT, Endings

Features: TypeAlias = Mapping[str, Ints]
"""By name, a code for each of some transitions, such as its action or the state that it leaves."""

TIME = "time"  # the feature that numbers an episode's steps from 1
GRADE = "grade"  # one that is higher where a model of its own makes an ending likelier
Code = Annotated[int, msgspec.Meta(ge=-2, lt=2**53)]


class Node(msgspec.Struct, frozen=True, omit_defaults=True):
    """The counts of some transitions and, unless it is a leaf, a test that divides them."""

    ended: Count
    at_risk: Count
    feature: str | None = None
    values: tuple[Code, ...] = ()  # that pass; for the time, the first one that does
    branches: tuple[Node, Node] | None = None  # for those that fail, and those that pass
    rate: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None  # where it is given, not counted

    @classmethod
    def choosing(cls, feature: str, cases: Sequence[tuple[tuple[int, ...], Node]]) -> Node:
        """A balanced tree that leads some values to each node, and any other to the first."""
        if len(cases) == 1:
            return cases[0][1]
        halves = cases[: len(cases) // 2], cases[len(cases) // 2 :]
        no, yes = (cls.choosing(feature, half) for half in halves)
        passing = tuple(value for values, _ in halves[1] for value in values)
        sums = min(no.ended + yes.ended, EXACT), min(no.at_risk + yes.at_risk, EXACT)
        return cls(*sums, feature, passing, (no, yes))

    def passes(self, features: Features) -> Bools:
        codes = features[self.feature or ""]
        return codes >= self.values[0] if self.feature == TIME else np.isin(codes, self.values)

    def nodes(self) -> Iterator[Node]:
        yield self
        for branch in self.branches or ():
            yield from branch.nodes()


@dataclass(frozen=True)
class EndingRule:
    """A transition ends its episode as often as the log's did in its leaf."""

    first: Node  # for first observations, after which an episode may end with no step at all
    steps: Node

    @classmethod
    def never(cls, episodes: int, steps: int) -> EndingRule:
        return cls(Node(0, episodes), Node(0, steps))

    @property
    def ever_ends(self) -> bool:
        return bool(self.first.ended or self.steps.ended)

    @cached_property
    def nodes(self) -> list[Node]:
        return [*self.first.nodes(), *self.steps.nodes()]

    @cached_property
    def counts(self) -> Ints:
        """Two rows, `ended` and `at_risk`, by node."""
        return np.array([(node.ended, node.at_risk) for node in self.nodes]).T

    @cached_property
    def rates(self) -> Floats:
        """By node."""
        return np.array([node.rate or node.ended / max(node.at_risk, 1) for node in self.nodes])

    @cached_property
    def periods(self) -> Ints:
        """The times from which the rates may be others."""
        changes = (n.values[0] for n in self.steps.nodes() if n.branches and n.feature == TIME)
        return np.unique([0, *(max(change, 0) for change in changes)])

    @cached_property
    def asked(self) -> set[str | None]:
        """The features that it tests, but for the time."""
        return {node.feature for node in self.nodes if node.branches} - {TIME}

    def leaves(self, features: Features, times: Ints) -> Ints:
        """The number of each transition's leaf among `nodes`. Time 0 is a first observation's."""
        found, number = np.empty(len(times), np.int64), 0
        everything = {**features, TIME: times}
        pending = [(self.steps, np.flatnonzero(times)), (self.first, np.flatnonzero(times == 0))]
        while pending:
            node, rows = pending.pop()
            found[rows], number = number, number + 1
            if node.branches and node.feature:
                passes = node.passes({node.feature: everything[node.feature][rows]})
                pending += [(node.branches[1], rows[passes]), (node.branches[0], rows[~passes])]
        return found

    def compile(self, features: Features, is_step: Bools) -> Endings:
        """For an MDP whose transitions have these features."""
        kind, columns = np.zeros(len(is_step), np.int64), []
        for period in self.periods:
            columns.append(self.leaves(features, is_step * max(period, 1)).astype(np.int32))
            keys = kind * len(self.nodes) + columns[-1]
            _, examples, kind = np.unique(keys, return_index=True, return_inverse=True)
        leaves = np.transpose([column[examples] for column in columns])
        return Endings(kind, self.periods, self.rates[leaves], *self.counts[:, leaves])


@dataclass(frozen=True, eq=False)
class Hazard:
    """The chance that a step is its episode's last. Unlike other targets, it may go by the time."""

    rule: EndingRule
    describer: Conditional | None = None  # whose `features` the rule tests

    def features(self, steps: Steps) -> Features:
        return self.describer.features(steps) if self.describer and self.rule.asked else {}

    def rates(self, steps: Steps, time: int) -> Floats:
        """As they were counted."""
        return self.rule.rates[self.rule.leaves(self.features(steps), np.full(len(steps), time))]

    def chances_of(self, fates: Ints, steps: Steps, times: Ints) -> Floats:
        """Smoothed, of what followed each step. A cut says nothing either way."""
        ended, at_risk = self.rule.counts
        rates = smoothed(ended, at_risk, 0.5, 1.0)
        by_fate = np.transpose([1 - rates, rates, np.ones(len(rates))])
        chances = np.maximum(by_fate, 1 / EXACT)  # so many samples round the smoothing away
        return np.asarray(chances[self.rule.leaves(self.features(steps), times), fates])

    def check(self, memory: Memory, known: set[int]) -> None:
        names: Collection[str] = ()
        if self.describer:
            self.describer.check(memory, known)
            names = self.describer.features(memory.read(memory.slots_of([]), memory.form.blank(0)))
        for node in self.rule.nodes:
            require(node.ended <= node.at_risk, "more episodes end than could")
            is_test = node.feature in (*names, TIME) and bool(node.values)
            require(is_test or not node.branches, "an ending depends on no known feature")


NEVER = Hazard(EndingRule.never(0, 0))
