"""The product of a model and a property's DFA, up to a horizon."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import LimitError
from langrdp.languages import CodedDFA
from langrdp.model.compiled import LabelledMDP
from langrdp.model.policies.controller import Controller
from langrdp.model.policies.following import batched_in
from langrdp.model.rdp import RDP
from langrdp.solving.backup import Objective, Solution, Uncertainty, solve
from langrdp.solving.batched import BatchedController
from langrdp.solving.endless import Loop
from langrdp.solving.product import Product, product

MAX_EDGES = 2**25
MAX_HORIZON = 100_000


@dataclass(frozen=True, eq=False)
class Monitored:
    rdp: RDP
    mdp: LabelledMDP
    dfa: CodedDFA
    product: Product
    policy: Controller | None
    more_actions: tuple[str, ...] = ()  # that the system may have, beside the log's

    @property
    def has_policy(self) -> bool:
        return self.policy is not None

    @cached_property
    def accepting(self) -> Bools:
        """Of each cell."""
        return self.dfa.accepting[self.product.memory]

    @cached_property
    def unlogged(self) -> Bools:
        """The cells where an action may be taken that the log never took there."""
        n_actions = len(self.mdp.alphabet.actions) + len(self.more_actions)
        cells, open_actions = self.product, 1 if self.has_policy else n_actions
        is_short = (cells.graph.high - cells.graph.low < open_actions) & (cells.graph.arms == 0)
        return np.asarray(~cells.final & is_short & (cells.time >= 0))

    @property
    def may_never_satisfy(self) -> bool:
        """Whether an episode can go on for ever among cells that do not accept."""
        if not self.product.graph.is_endless:
            return False
        loop = Loop.of(self.product.graph)
        return bool(loop.end_components(~self.accepting[loop.nodes][loop.node])[1].any())

    def extremes(self) -> tuple[float, float]:
        """The least and the greatest probability that a policy has in the model."""
        return self.exact(maximise=False).value, self.exact(maximise=True).value

    def exact(self, maximise: bool) -> Solution:
        """The model's own probability. An episode that cannot go on is judged as it stands."""
        nowhere = np.zeros_like(self.accepting)
        objective = Objective.of_probability(self.mdp, self.accepting, nowhere, maximise)
        return solve(self.product.graph, objective, Uncertainty.none(self.mdp))


def monitor(
    rdp: RDP,
    mdp: LabelledMDP,
    dfa: CodedDFA,
    horizon: float,
    policy: Controller | None,
    actor: BatchedController | None = None,
    most_edges: int | None = None,
) -> Monitored:
    """`actor` is the policy in the MDP, if the caller has it already."""
    if mdp.layers is None and MAX_HORIZON < horizon < np.inf:
        raise LimitError(f"horizon={horizon:,} is past the limit of {MAX_HORIZON:,} steps.")

    def advance(memories: Ints, transitions: Ints) -> Ints:
        events, first = mdp.event[transitions], mdp.alphabet.first_event
        return dfa.start[events - first] if (events >= first).any() else dfa.next[memories, events]

    cells = product(
        mdp,
        horizon,
        advance,
        controller=actor or (batched_in(rdp, mdp, policy) if policy else None),
        settled=dfa.doomed | dfa.safe,
        most_edges=most_edges or MAX_EDGES,
    )
    return Monitored(rdp, mdp, dfa, cells, policy)
