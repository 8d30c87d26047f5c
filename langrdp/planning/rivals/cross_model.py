"""Cross-model evaluation: one model's plan, acting in another model of the same log."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.compiled import LabelledMDP
from langrdp.model.model import Model
from langrdp.planning.plans.table import PlanTable
from langrdp.solving.batched import BatchedController, Draws
from langrdp.solving.mdp import INITIAL, START


class CrossModelPlan(BatchedController):
    """Its memory is its own model's state. It steps all episodes in arrays, and so is quick."""

    def __init__(self, plan: PlanTable, host: Model, columns: Collection[int] = ()) -> None:
        self._memory, self._plan, self.steady_from = plan.rdp.memory, plan, plan.steady_from

        # A column that the plan ignores has only one label in its MDP.
        codes = plan.mdp.alphabet.schema.observations.codes[np.unique(plan.mdp.observation)]
        read = np.flatnonzero(np.ptp(codes, axis=0)).tolist()
        self.mdp: LabelledMDP = host.compile({*read, *columns})

    def start(self, observations: Ints) -> Ints:
        zeros = 0 * observations
        return self.step(zeros + INITIAL, zeros + START, observations, np.zeros(len(zeros)))

    def choices(self, states: Ints, memories: Ints, time: int) -> Draws:
        distinct, which = np.unique(memories, return_inverse=True)
        return Draws.certain(self._plan.action_codes(distinct, time))._replace(which=which)

    def step(self, memories: Ints, actions: Ints, observations: Ints, rewards: Floats) -> Ints:
        memory, form = self._memory, self._memory.form
        rows, acted = self._seen[observations], [*form.actions, form.action]
        rows[:, acted] = np.vstack([form.of_actions, form.blank(1)])[:, acted][actions]
        return memory.states_of(memory.advance(memory.slots_of(memories), rows))

    @cached_property
    def _seen(self) -> Ints:
        """A row for each of the host's observations."""
        theirs = self.mdp.alphabet
        return self._memory.form.of_events(theirs)[theirs.first_event : theirs.end_event]
