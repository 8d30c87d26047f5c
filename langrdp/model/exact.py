"""A predictor whose probabilities are given, and not counted."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import msgspec
import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.labels import Label
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.compiled import LabelledMDP
from langrdp.model.parts import Memory, Predictor, Replay, Totals, require
from langrdp.model.tabular.table import Table, Transitions
from langrdp.solving.mdp import EXACT, INITIAL, START, Endings

WALKS, WALK_STEPS = 1e9, 200  # of the imagined log
FEWEST_TRIES = 1e6  # of any choice in it, so that its frequencies are close to the probabilities

_Code = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_Chance = Annotated[float, msgspec.Meta(ge=0, le=1)]
Row = tuple[_Code, _Code, _Chance, _Chance]
"""A transition's event, target, probability, and chance of ending the episode."""


@dataclass(frozen=True, eq=False, repr=False)
class Exact:
    """Its table counts an imagined log of random walks, which says what is usual.

    That ranks states for a picture, routes a move that cannot happen, and prices it in a score.
    """

    table: Table
    probability: Floats  # of each of the table's transitions
    ending: Floats  # the chance that it is its episode's last

    @classmethod
    def of(cls, alphabet: Alphabet, horizon: int, states: list[list[Row]]) -> Exact:
        rows = [(source, *row) for source, rows in enumerate(states) for row in rows]
        columns = np.array(rows, np.float64).reshape(-1, 5).T
        source, event, target = columns[:3].astype(np.int64, order="C")
        probability, ending = columns[3:].copy()
        require((target < len(states)).all(), "no such state")
        require((event < alphabet.end_event).all(), "no such step")
        firsts = np.zeros(len(alphabet.observations), np.int64)
        action = np.append(alphabet.step_action, firsts + START)[event]
        reward = np.append(np.array(alphabet.rewards)[alphabet.step_reward], firsts)[event]
        choice = np.unique([source, action], axis=1, return_inverse=True)[1].ravel()
        is_sound = (probability > 0).all() and np.allclose(np.bincount(choice, probability), 1)
        require(is_sound, "the probabilities of an action's outcomes must sum to 1")
        tries = _tries(len(states), source, target, probability, ending, min(horizon, WALK_STEPS))
        count = np.ceil(probability * tries).astype(np.int64)
        ended = np.bincount(target, count * ending, len(states)).astype(np.int64)
        transitions = Transitions(source, event, target, count, reward)
        return cls(Table.of(alphabet, horizon, transitions, ended, 0 * ended), probability, ending)

    @property
    def totals(self) -> Totals:
        return Totals(0, 0, 0.0)

    def outcomes(self, state: int, action: Label) -> dict[tuple[Label, float], float]:
        return self._mdp.predictions(state, action)

    def end_probability(self, state: int) -> float:
        return float(self._mdp.end_probability[state])

    def compile(self, columns: Collection[int] | None = None) -> LabelledMDP:
        return self._mdp

    def replayer(self, alphabet: Alphabet) -> Callable[[Stream], Replay]:
        return self.table.replayer(alphabet)

    def memoryless(self) -> Predictor:
        return self.table.memoryless()

    @cached_property
    def _mdp(self) -> LabelledMDP:
        mdp = self.table.compile()
        rates, kind = np.unique(self.ending, return_inverse=True)
        ended, at_risk = (rates * EXACT).astype(np.int64), np.full(len(rates), EXACT)
        steps = mdp.count * (mdp.source != INITIAL)
        last, arrivals = (
            np.bincount(mdp.target, n, mdp.n_states) for n in (steps * self.ending, steps)
        )
        return replace(
            mdp,
            probability=self.probability,
            samples=np.full(len(kind), EXACT),
            endings=Endings.timeless(kind, rates, ended, at_risk),
            end_probability=last / np.maximum(arrivals, 1),
        )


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


class ExactSection(msgspec.Struct):
    """Its section of the model file."""

    states: Annotated[list[list[Row]], msgspec.Meta(min_length=2)]

    @classmethod
    def of(cls, predictor: Predictor) -> ExactSection | None:
        if not isinstance(predictor, Exact):
            return None
        mdp = predictor.compile()
        columns = mdp.event, mdp.target, mdp.probability, predictor.ending
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        return cls([rows[mdp.leaving(state)] for state in range(mdp.n_states)])

    @property
    def version(self) -> int:
        return 2

    def build(self, alphabet: Alphabet, horizon: int) -> tuple[Memory, Predictor]:
        exact = Exact.of(alphabet, horizon, self.states)
        return exact.table.memory, exact
