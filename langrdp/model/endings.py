"""When episodes end by themselves: a tree over the time and the features of a transition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import msgspec
import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.model.parts import Count, loss_of, require
from langrdp.solving.mdp import Endings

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

    @property
    def nodes(self) -> list[Node]:
        return [*self.first.nodes(), *self.steps.nodes()]

    @property
    def counts(self) -> Ints:
        """Two rows, `ended` and `at_risk`, by node."""
        return np.array([(node.ended, node.at_risk) for node in self.nodes]).T

    def check(self, features: Features) -> None:
        for node in self.nodes:
            require(node.ended <= node.at_risk, "more episodes end than could")
            is_test = node.feature in (*features, TIME) and bool(node.values)
            require(is_test or not node.branches, "an ending depends on no known feature")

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
        changes = (n.values[0] for n in self.steps.nodes() if n.branches and n.feature == TIME)
        periods = np.unique([0, *(max(change, 0) for change in changes)])
        kind, columns = np.zeros(len(is_step), np.int64), []
        for period in periods:
            columns.append(self.leaves(features, is_step * max(period, 1)).astype(np.int32))
            keys = kind * len(self.nodes) + columns[-1]
            _, examples, kind = np.unique(keys, return_index=True, return_inverse=True)
        ended, at_risk = self.counts[:, np.transpose([column[examples] for column in columns])]
        return Endings(kind, periods, ended / np.maximum(at_risk, 1), ended, at_risk)

    def losses(self, features: Features, times: Ints, fates: Ints) -> Ints:
        """A `Replay.ending_loss`, from the features, times and fates of a stream's positions."""
        ended, at_risk = self.counts
        table = ending_losses((ended + 0.5) / (at_risk + 1))
        return table[self.leaves(features, times), fates]


def ending_losses(rates: Floats) -> Ints:
    """By rate and fate."""
    return loss_of(np.transpose([1 - rates, rates, np.ones(len(rates))]))
