"""Cross-model evaluation: one model's plan, acting in another model of the same log."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.compiled import LabelledMDP
from langrdp.model.factored.memory import FactoredMemory
from langrdp.model.policies.following import Model
from langrdp.model.tabular.automaton import Automaton
from langrdp.planning.plans.table import PlanTable
from langrdp.solving.batched import BatchedController, Draws
from langrdp.solving.mdp import INITIAL, START


class CrossModelPlan(BatchedController):
    """Its memory is its own model's state. It steps all episodes in arrays, and so is quick."""

    def __init__(self, plan: PlanTable, host: Model, columns: Collection[int] = ()) -> None:
        self._memory, self._plan, self.steady_from = plan.rdp.memory, plan, plan.steady_from
        self._alphabet = plan.rdp.alphabet
        # A column that the plan ignores has only one label in its MDP.
        codes = plan.mdp.alphabet.schema.observations.codes[np.unique(plan.mdp.observation)]
        read = np.flatnonzero(np.ptp(codes, axis=0)).tolist()
        self.mdp: LabelledMDP = host.predictor.compile({*read, *columns})

    def start(self, observations: Ints) -> Ints:
        zeros = 0 * observations
        return self.step(zeros + INITIAL, zeros + START, observations, np.zeros(len(zeros)))

    def choices(self, states: Ints, memories: Ints, time: int) -> Draws:
        distinct, which = np.unique(memories, return_inverse=True)
        return Draws.certain(self._plan.action_codes(distinct, time))._replace(which=which)

    def step(self, memories: Ints, actions: Ints, observations: Ints, rewards: Floats) -> Ints:
        memory = self._memory
        if isinstance(memory, Automaton):
            return memory.targets(memories, actions, self._whole[observations])
        assert isinstance(memory, FactoredMemory)
        form = memory.form
        rows = np.vstack([form.of_actions, form.blank(1)])[actions]
        rows[:, form.observations] = self._columns[observations]
        return np.array(memory.states_of(memory.advance(memory.slots_of(memories), rows)), np.int64)

    @cached_property
    def _whole(self) -> Ints:
        codes = map(self._alphabet.observation_code, self.mdp.alphabet.observations)
        return np.array([UNKNOWN if code is None else code for code in codes])

    @cached_property
    def _columns(self) -> Ints:
        encode = self._alphabet.schema.observations.encode
        return np.array(list(map(encode, self.mdp.alphabet.observations)))
