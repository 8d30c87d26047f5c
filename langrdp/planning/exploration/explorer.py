"""A policy for collecting: it goes where more steps would most reduce the model's uncertainty.

A choice is worth its standard error, weighed by how much the plan's value hangs on it. The explorer
plans for that worth as for a reward, on counts that it keeps up as it goes.
"""

from __future__ import annotations

import math

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.errors import ArgumentError, LimitError, whole_number
from langrdp.core.labels import Label
from langrdp.model.agent import Agent
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.policies.controller import Choices, ModelController
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.exploration.counts import ExplorationCounts
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.pessimism import pessimistic_choices
from langrdp.planning.returns import return_objective
from langrdp.solving.backup import Objective, Uncertainty, choice_values, solve
from langrdp.solving.mdp import INITIAL
from langrdp.solving.occupancy import occupancy
from langrdp.solving.unrolling import unroll

DEPTH, DISCOUNT = 20, 0.9  # of its look ahead, which is short since each step changes the counts
STEP_WORK = 200_000  # transitions backed up for a step; in a larger model it plans less often
RANDOM_SHARE = 0.15  # of its actions, so that a learner does not take any for unavailable
# A memory that the model lacks shows only if one state is reached by many histories. Fresh starts
# see to that in short episodes. In a long one the explorer avoids the states of its recent steps.
LONG, FADING = 100, 0.97  # the horizon at which it does so fully; a visit's decay at each step
STAKE = 0.25  # of the mean choice: about its impurity, so that the plan gets half of the steps
ROUNDING = 1e-9


def explore(rdp: RDP, horizon: int | None = None, *, seed: int = 0) -> Agent:
    """Make an agent for logging more episodes, which seeks what the model is least sure of.

    It tries every action everywhere, so let it act only where that is harmless. It counts its own
    steps across episodes, so make a new one for each round of collecting.

    Args:
        rdp: A model that was learned from the episodes so far.
        horizon: The number of steps in each episode to come; by default the log's.
        seed: Makes its random actions repeatable.

    Returns:
        An agent, to drive yourself or to give as `behaviour=` to `World.sample` or `gym.collect`.
    """
    check_model("rdp", rdp)
    if rdp.is_exact:
        raise ArgumentError("This model is exact, so there is nothing to explore.")
    horizon = rdp.horizon if horizon is None else whole_number("horizon", horizon)
    return Agent(rdp, _Explorer(rdp, horizon), seed)


class _Explorer(ModelController):
    """Its memory is the model's state, and its place in the counts."""

    is_live, steady_from = True, 2**62

    def __init__(self, rdp: RDP, horizon: int) -> None:
        super().__init__(rdp)
        try:
            mdp = rdp.compile()  # what seems not to bear on the reward may yet do so
        except LimitError:
            mdp = rdp.compile(())
        self._abstraction, self._horizon = mdp.abstraction, horizon
        self._counts = ExplorationCounts(mdp, _stakes(mdp, horizon))
        self._worths: Floats = np.zeros(0)  # by place and action
        self._due = 0  # the time of its next plan

    def start(self, observation: Label) -> tuple[int, int]:
        self._counts.recent_visits[:], self._due = 0, 0
        return self._after(INITIAL, None, observation)

    def step(
        self, memory: tuple[int, int], action: Label, observation: Label, reward: float | None
    ) -> tuple[int, int]:
        state, source = memory
        state, target = self._after(state, action, observation)
        if (code := self.rdp.alphabet.action_code(action)) is not None:
            self._counts.add(source, code, target)
        self._counts.recent_visits *= FADING
        self._counts.recent_visits[target] += 1
        return state, target

    def choices(self, memory: tuple[int, int], t: int) -> Choices:
        return self.choices_among(memory, t, list(self.rdp.alphabet.actions))

    def choices_among(self, memory: tuple[int, int], t: int, allowed: list[Label]) -> Choices:
        place, codes = memory[1], list(map(self.rdp.alphabet.action_code, allowed))
        known = [code for code in codes if code is not None]
        self._counts.is_offered[place] = False
        self._counts.is_offered[place, known] = True
        if t >= self._due:
            self._plan(t)
        best = np.ones(len(allowed), bool)
        if place < len(self._worths):
            worths = self._worths[place]
            top = worths[known].max(initial=0) * (1 - ROUNDING)
            best = np.array([code is None or worths[code] >= top for code in codes])
        chances = RANDOM_SHARE / len(allowed) + (1 - RANDOM_SHARE) * best / best.sum()
        return list(zip(allowed, chances.tolist(), strict=True))

    def _plan(self, t: int) -> None:
        counts = self._counts
        mdp, tries = counts.mdp(), counts.tries.ravel() + 1
        # Gini's impurity is the variance of where a choice leads. The rest allows for a surprise.
        impurity = 1 - np.bincount(mdp.choice, mdp.probability**2) + 1 / tries
        gains = np.sqrt((impurity + counts.stakes.ravel()) / tries) * counts.is_offered.ravel()
        freshness = (1 + counts.recent_visits) ** (-2 * min(self._horizon / LONG, 1))
        reward, left = gains[mdp.choice] * freshness[mdp.target], self._horizon - t
        graph = unroll(mdp, left if 0 < left < DEPTH else DEPTH, DISCOUNT)
        objective = Objective.of_return(reward, np.zeros(mdp.n_states, bool), np.zeros(1))
        none = Uncertainty.none(mdp)
        worths = choice_values(graph, objective, none, solve(graph, objective, none).values, 1)
        self._worths = worths.reshape(counts.tries.shape)
        self._due = t + math.ceil(graph.n_steps * len(reward) / STEP_WORK)

    def _after(self, state: int, action: Label, observation: Label) -> tuple[int, int]:
        state, is_logged = self.rdp.follow(state, action, observation)
        if not is_logged and self.rdp.alphabet.observation_code(observation) is None:
            return state, self._counts.place_of(observation)
        return state, int(self._abstraction.states(state_array([state]))[0])


def _stakes(mdp: LabelledMDP, horizon: int) -> Floats:
    """How much the plan's value hangs on each choice.

    Half is its share of the value's variance, had each choice one sample. Half is its share of the
    plan's steps, since an outcome that seems certain may not be.
    """
    if not np.ptp(mdp.reward[mdp.source != INITIAL]):  # then any plan is as good as another
        return np.zeros(mdp.n_choices)
    graph = Horizon(horizon, 1.0).unroll(mdp)
    plan = pessimistic_choices(mdp, graph)
    values = solve(
        graph, return_objective(mdp, graph, mdp.reward), Uncertainty.none(mdp), plan
    ).values
    flow = occupancy(graph, plan, values)
    taken = np.bincount(mdp.choice, flow.taken)
    slope = flow.by_probability + taken[mdp.choice] * mdp.reward
    mean = np.bincount(mdp.choice, mdp.probability * slope)
    variance = np.bincount(mdp.choice, mdp.probability * (slope - mean[mdp.choice]) ** 2)
    variance[variance < (ROUNDING * mean) ** 2] = 0  # mere rounding, which must not be scaled up
    taken[0] = variance[0] = 0  # no explorer can choose where an episode starts
    shares = variance / (variance.mean() or 1) + taken / (taken.mean() or 1)
    return np.asarray(STAKE * shares / 2)
