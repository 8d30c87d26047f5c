"""A table whose probabilities are given, and not counted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.stream import event_rewards
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.checks import require, require_columns, require_within
from langrdp.model.compiled import LabelledMDP, ending_shares
from langrdp.model.endings import GRADE, EndingRule, Features, Node
from langrdp.model.memory import Memory
from langrdp.model.model import Totals
from langrdp.model.rdp import RDP
from langrdp.model.rows import RowFormat, Steps
from langrdp.model.tables.table import Table
from langrdp.model.tables.transitions import Transitions
from langrdp.solving.mdp import EXACT, INITIAL

WALKS, WALK_STEPS = 1e9, 200  # of the imagined log
FEWEST_TRIES = 1e6  # of any choice in it, so that its frequencies are close to the probabilities

Row = tuple[int, int, float, float]
"""A transition's event, target, probability, and chance of ending the episode."""


@dataclass(frozen=True, eq=False, repr=False)
class ExactTable(Table):
    """Its counts are those of an imagined log of random walks, which says what is usual.

    That ranks states for a picture, routes a move that cannot happen, and prices it in a score.
    """

    probability: Floats  # of each transition
    grade: Ints  # of each transition: which of the model's rates of ending it has

    @property
    def totals(self) -> Totals:
        return Totals(0, 0, 0.0)

    def features(self, steps: Steps) -> Features:
        return {GRADE: np.append(self.grade, UNKNOWN)[self.numbers(steps)]}

    def check(self, memory: Memory, known: set[int]) -> None:
        super().check(memory, known)
        require_columns(self.probability, self.grade, self.transitions.source)
        require(self.transitions.count.all(), "a count is amiss")
        _check_sums(self._choice, self.probability)

    @property
    def _estimates(self) -> tuple[Floats, Ints]:
        return self.probability, np.full(len(self.probability), EXACT)

    def _finished(self, mdp: LabelledMDP, horizon: int) -> LabelledMDP:
        columns = mdp.source, mdp.target, mdp.count.astype(float)
        return replace(mdp, end_probability=ending_shares(mdp.endings, *columns, mdp.n_states))


def exact_rdp(
    alphabet: Alphabet, horizon: int, states: Sequence[Sequence[Row]], names: Sequence[str] = ()
) -> RDP:
    """From each state's transitions, in the order of their events."""
    rows = [(source, *row) for source, rows in enumerate(states) for row in rows]
    columns = np.array(rows, np.float64).reshape(-1, 5).T
    source, event, target = columns[:3].astype(np.int64, order="C")
    form, (probability, ending) = RowFormat(alphabet), columns[3:].copy()
    require_within(target, 1, len(states), "state")
    require_within(event, 0, alphabet.end_event, "step")
    transitions = Transitions(source, event, 0 * source, event_rewards(alphabet)[event])
    choice = np.unique([source, transitions.moves(form)[0]], axis=1, return_inverse=True)[1]
    _check_sums(choice.ravel(), probability)
    tries = _tries(len(states), source, target, probability, ending, min(horizon, WALK_STEPS))
    transitions = replace(transitions, count=np.ceil(probability * tries).astype(np.int64))
    automaton = transitions.automaton(form, target, transitions.count)
    memory = Memory(form, (replace(automaton, names=tuple(names)),))
    rates, grade = np.unique(ending, return_inverse=True)
    leaves = [Node(int(rate * EXACT), EXACT, rate=rate) for rate in rates.tolist()]
    tree = Node.choosing(GRADE, [((i,), leaf) for i, leaf in enumerate(leaves)])
    return ExactTable(memory, transitions, probability, grade).model(
        horizon, EndingRule(tree, tree)
    )


def _check_sums(choice: Ints, probability: Floats) -> None:
    is_sound = (probability > 0).all() and np.allclose(np.bincount(choice, probability), 1)
    require(is_sound, "the probabilities of an action's outcomes must sum to 1")


def _tries(
    n_states: int, source: Ints, target: Ints, probability: Floats, ending: Floats, n_steps: int
) -> Floats:
    """How often the imagined log takes each transition's choice."""
    share = 1 / np.bincount(source, probability)[source]
    onward = share * probability * (1 - ending)
    present = visits = (np.arange(n_states) == INITIAL).astype(float)
    for _ in range(n_steps):
        present = np.bincount(target, present[source] * onward, n_states).astype(float)
        visits = visits + present
    return np.asarray(np.maximum(WALKS * visits[source] * share, FEWEST_TRIES))
