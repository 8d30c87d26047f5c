"""A policy for collecting: it goes where more steps would take most from the doubt.

A choice is worth its standard error, weighed by how much the plan's value hangs on it. The explorer
plans for that worth as for a reward, on counts that it keeps up as it goes.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.errors import ArgumentError, LimitError, whole_number
from langrdp.core.labels import Label
from langrdp.model.agent import Agent, StateController
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.policies.controller import Choices
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.chart import Chart
from langrdp.planning.horizon import Horizon
from langrdp.planning.pessimism import choose
from langrdp.planning.returns import earning
from langrdp.solving.backup import Doubt, Objective, choice_values, solve
from langrdp.solving.mdp import INITIAL
from langrdp.solving.occupancy import occupancy
from langrdp.solving.unrolling import unroll

DEPTH, DISCOUNT = 20, 0.9  # of its look ahead: each step changes the worths, so further is idle
STEP_WORK = 200_000  # transitions backed up for a step; in a larger model it plans less often
WHIM = 0.15  # the share of random actions, lest a learner take one for not being on offer
# A memory that the model lacks shows only if one state is reached by many histories. Fresh starts
# see to that in short episodes. A long one must keep moving, so it shuns where it has lately been.
LONG, FADING = 100, 0.97  # the horizon at which it does so fully; what a step leaves of a visit
STAKE = 0.25  # of the mean choice: about its impurity, so that the plan gets half of the steps
ROUNDING = 1e-9


def explore(rdp: RDP, horizon: int | None = None, *, seed: int = 0) -> Agent:
    """An agent for logging more episodes, which seeks what the model is least sure of.

    It counts its own steps, so that over many episodes it moves on from what it has seen enough of.
    """
    check_model("rdp", rdp)
    if rdp.is_exact:
        raise ArgumentError("This model is exact, so there is nothing to explore.")
    horizon = rdp.horizon if horizon is None else whole_number("horizon", horizon)
    return Agent(_Explorer(rdp, horizon), seed)


class _Explorer(StateController):
    """Its note is its place on its chart."""

    is_live, steady_from = True, 2**62

    def __init__(self, rdp: RDP, horizon: int) -> None:
        super().__init__(rdp)
        try:
            mdp = rdp.predictor.compile()  # what seems not to bear on the reward may yet do so
        except LimitError:
            mdp = rdp.predictor.compile(())
        self._abstraction, self._horizon = mdp.abstraction, horizon
        self._chart = Chart(mdp, _stakes(mdp, horizon))
        self._worths: Floats = np.zeros(0)  # by place and action
        self._due = 0  # the time of its next plan

    def first_note(self, observation: Label) -> int:
        self._chart.lately[:], self._due = 0, 0
        return self._place(INITIAL, None, observation)

    def next_note(self, memory: Any, action: Label, observation: Label, reward: Any) -> int:
        state, source = memory
        target = self._place(state, action, observation)
        if (code := self.rdp.alphabet.action_code(action)) is not None:
            self._chart.add(source, code, target)
        self._chart.lately *= FADING
        self._chart.lately[target] += 1
        return target

    def choices(self, memory: Any, t: int) -> Choices:
        return self.among(memory, t, list(self.rdp.alphabet.actions))

    def among(self, memory: Any, t: int, allowed: list[Label]) -> Choices:
        place, codes = memory[1], list(map(self.rdp.alphabet.action_code, allowed))
        known = [code for code in codes if code is not None]
        self._chart.is_offered[place] = False
        self._chart.is_offered[place, known] = True
        if t >= self._due:
            self._plan(t)
        best = np.ones(len(allowed), bool)
        if place < len(self._worths):
            worths = self._worths[place]
            top = worths[known].max(initial=0) * (1 - ROUNDING)
            best = np.array([code is None or worths[code] >= top for code in codes])
        chances = WHIM / len(allowed) + (1 - WHIM) * best / best.sum()
        return list(zip(allowed, chances.tolist(), strict=True))

    def _plan(self, t: int) -> None:
        chart = self._chart
        mdp, tries = chart.mdp(), chart.tries.ravel() + 1
        # Gini's impurity is the variance of where a choice leads. The rest allows for a surprise.
        impurity = 1 - np.bincount(mdp.choice, mdp.probability**2) + 1 / tries
        gains = np.sqrt((impurity + chart.stakes.ravel()) / tries) * chart.is_offered.ravel()
        freshness = (1 + chart.lately) ** (-2 * min(self._horizon / LONG, 1))
        reward, left = gains[mdp.choice] * freshness[mdp.target], self._horizon - t
        graph = unroll(mdp, left if 0 < left < DEPTH else DEPTH, DISCOUNT)
        objective = Objective.of_return(reward, np.zeros(mdp.n_states, bool), np.zeros(1))
        none = Doubt.none(mdp)
        worths = choice_values(graph, objective, none, solve(graph, objective, none).values, 1)
        self._worths = worths.reshape(chart.tries.shape)
        self._due = t + math.ceil(graph.n_steps * len(reward) / STEP_WORK)

    def _place(self, state: int, action: Label, observation: Label) -> int:
        state, is_logged = self.rdp.follow(state, action, observation)
        if not is_logged and self.rdp.alphabet.observation_code(observation) is None:
            return self._chart.place_of(observation)
        return int(self._abstraction.states(state_array([state]))[0])


def _stakes(mdp: LabelledMDP, horizon: int) -> Floats:
    """How much the plan's value hangs on each choice.

    Half is its share of the value's variance, had each choice one sample. Half is its share of the
    plan's steps, since an outcome that seems certain may not be.
    """
    if not np.ptp(mdp.reward[mdp.source != INITIAL]):  # then any plan is as good as another
        return np.zeros(mdp.n_choices)
    graph = Horizon(horizon, 1.0).unroll(mdp)
    plan = choose(mdp, graph)
    values = solve(graph, earning(mdp, graph, mdp.reward), Doubt.none(mdp), plan).values
    flow = occupancy(graph, plan, values)
    taken = np.bincount(mdp.choice, flow.taken)
    slope = flow.by_probability + taken[mdp.choice] * mdp.reward
    mean = np.bincount(mdp.choice, mdp.probability * slope)
    variance = np.bincount(mdp.choice, mdp.probability * (slope - mean[mdp.choice]) ** 2)
    variance[variance < (ROUNDING * mean) ** 2] = 0  # mere rounding, which must not be scaled up
    taken[0] = variance[0] = 0  # no explorer can choose where an episode starts
    shares = variance / (variance.mean() or 1) + taken / (taken.mean() or 1)
    return np.asarray(STAKE * shares / 2)
