"""What a saved model keeps in its log's place, so that it gives the same default plan."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.counts import Counts
from langrdp.model.checks import require, require_columns, require_within
from langrdp.model.memory import Memory
from langrdp.model.registers.registers import Registers
from langrdp.model.trees.tree import CountedTree, Tree

ENDED = -1  # in place of the context that follows a step
GREEDY, REGULARISED, LIKELIEST, LOGGED = KINDS = "greedy", "regularised", "likeliest", "logged"


@dataclass(frozen=True, eq=False)
class Behaviour:
    """The logging policy: a tree that asks about the model's memory, and about more registers."""

    registers: Registers
    tree: Tree
    at_leaves: Counts

    def conditional(self, memory: Memory) -> CountedTree:
        """Over the model's memory and the registers together."""
        joint = Memory(memory.form, (*memory.parts, self.registers))
        return CountedTree(joint if self.registers.terms else memory, self.tree, self.at_leaves)


class LoggedMoves(NamedTuple):
    """The log's steps, summed by the state and by the *context*, a leaf of the logging policy."""

    state: Ints
    context: Ints
    action: Ints
    next_state: Ints
    next_context: Ints
    times: Ints
    reward: Floats  # the mean


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Claim:
    """What is said of a policy's return."""

    value: float
    value_interval: tuple[float, float]
    gain_interval: tuple[float, float] | None
    thin_share: float
    warning: str | None
    rival_values: dict[str, float]

    def as_fields(self, **changes: Any) -> dict[str, Any]:
        """To make a `Policy` or an `Evaluation` of."""
        return {field.name: getattr(self, field.name) for field in fields(Claim)} | changes


@dataclass(frozen=True, eq=False)
class PlanRecord:
    behaviour: Behaviour
    kind: str  # which of the `KINDS` of plan was chosen
    claim: Claim
    misfit: float  # the largest correction that the audit made, in standard errors
    weight: float = 0.0  # of a regularised plan: its λ, and the sums that it is made from
    moves: LoggedMoves | None = None

    def check(self, memory: Memory) -> None:
        self.behaviour.registers.check()
        action = self.behaviour.conditional(memory)
        action.check(action.memory, set())
        is_sound = action.targets == [memory.form.action] and self.kind in KINDS
        has_sums = self.moves is not None and self.weight > 0
        require(is_sound and has_sums == (self.kind == REGULARISED), "its plan is amiss")
        if moves := self.moves:
            require_columns(*moves)
            require_within(moves.times, 1, 2**53, "count")
            require_within(moves.action, 0, len(memory.form.alphabet.actions), "action")
            for least, contexts in (0, moves.context), (ENDED, moves.next_context):
                require_within(contexts, least, len(action.samples), "node")
            for states in moves.state, moves.next_state:
                require_within(states, 1, memory.n_states, "state")
