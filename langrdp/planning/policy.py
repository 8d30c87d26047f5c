"""A planned policy, and an agent that follows it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.display import Drawable
from langrdp.core.errors import LimitError, whole_number
from langrdp.core.labels import Label
from langrdp.model.agent import Agent, StateController
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.policies.controller import Choices
from langrdp.model.rdp import RDP
from langrdp.planning.horizon import Horizon
from langrdp.planning.returns import earning
from langrdp.solving.actor import Actor, Draws, Forgetful
from langrdp.solving.backup import Doubt, Objective, choice_values, solve
from langrdp.solving.mdp import INITIAL
from langrdp.solving.occupancy import occupancy
from langrdp.solving.unrolling import Unrolled


class Plan(Protocol):
    @property
    def steady_from(self) -> int:
        """The time from which its actions no longer depend on the time."""

    def action_codes(self, states: Ints, t: int) -> Ints:
        """For some of a model's states, after `t` steps."""

    def ranked(self, state: int, t: int) -> Floats:
        """By action, a number that is larger for a better one."""


@dataclass(frozen=True, eq=False)
class PlanTable:
    """An action for each of an MDP's states at each time."""

    mdp: LabelledMDP
    horizon: float
    graph: Unrolled
    choices: Ints  # by cell; -1 where the log has none
    beyond: Plan | None = None  # for the states that a model can predict in, and never reaches

    @property
    def base(self) -> Ints:
        """State `q` at time `t` is the cell `base[t] + q`."""
        return self.graph.base[1:]

    @cached_property
    def traffic(self) -> Floats:
        """How often an episode is expected to take each transition."""
        return occupancy(self.graph, self.choices, np.zeros(len(self.choices))).taken

    @property
    def steady_from(self) -> int:
        return int(self.horizon) if self.horizon < np.inf else len(self.base) - 2

    def action_codes(self, states: Ints, t: int) -> Ints:
        states = self.mdp.abstraction.states(states)
        times = self._times(states, t)
        planned = (states != INITIAL) & (times < len(self.base) - 1)
        choices = self.choices[(self.base[times * planned] + states) * planned]
        actions = np.where(
            planned & (choices >= 0), self.mdp.choice_action[choices], self._usual_actions[states]
        )
        for i in np.flatnonzero(self._is_beyond[states]):
            if (worths := self._worths_beyond(states[i])).max() > worths[actions[i]]:
                actions[i] = worths.argmax()
        return actions

    def ranked(self, state: int, t: int) -> Floats:
        mdp, states = self.mdp, self.mdp.abstraction.states(state_array([state]))
        if self._is_beyond[states[0]]:
            return self._worths_beyond(states[0])
        (time,), choices = self._times(states, t), mdp.choices(states[0])
        worths = np.full(len(mdp.alphabet.actions), -np.inf)
        if 0 <= time < len(self.base) - 1:
            worths[mdp.choice_action[choices]] = self._choice_values(int(time) + 1)[choices]
        return worths

    @cached_property
    def _is_beyond(self) -> Bools:
        unreached = np.full(self.mdp.n_states, self.beyond is not None)
        unreached[INITIAL] = unreached[self.mdp.target] = False
        return unreached

    def _worths_beyond(self, state: int) -> Floats:
        if self.beyond and state not in self._known_beyond:
            self._known_beyond[state] = self.beyond.ranked(self.mdp.model_state(state), 0)
        return self._known_beyond[state]

    @cached_property
    def _known_beyond(self) -> dict[int, Floats]:
        return {}

    def _times(self, states: Ints, t: int) -> Ints:
        # Past the horizon, with no end in sight, act as if much time were left.
        t = min(t, len(self.base) - 2) if t < self.horizon else 0
        return np.full(len(states), t) if self.mdp.layers is None else self.mdp.layers[states]

    def _choice_values(self, layer: int) -> Floats:
        """Of taking each choice and then following the plan, less a standard error."""
        objective, values, known = self._solved
        if layer not in known:
            errors = np.maximum(self.mdp.choice_samples, 1) ** -0.5
            doubt = Doubt.none(self.mdp)._replace(errors=errors)
            known[layer] = choice_values(self.graph, objective, doubt, values, layer)
        return known[layer]

    @cached_property
    def _solved(self) -> tuple[Objective, Floats, dict[int, Floats]]:
        objective = earning(self.mdp, self.graph, self.mdp.reward)
        return (
            objective,
            solve(self.graph, objective, Doubt.none(self.mdp), self.choices).values,
            {},
        )

    @cached_property
    def _usual_actions(self) -> Ints:
        """The log's most common action in each state, or overall where it has none."""
        mdp, steps = self.mdp, self.mdp.source != INITIAL
        action, order = mdp.action[steps], np.argsort(mdp.samples[steps], kind="stable")
        usual = np.full(mdp.n_states, np.bincount(action, mdp.count[steps]).argmax())
        usual[mdp.source[steps][order]] = action[order]
        return usual


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Drawable):
    """An action for each state and time, with what the model says that it earns."""

    rdp: RDP
    horizon: Any  # a whole number, or `math.inf`
    value: float
    value_interval: tuple[float, float]
    thin_share: float  # of its steps, those that the log took only a few times
    warning: str | None
    plan: Plan
    discount: float = 1.0
    rival_values: dict[str, float] = field(default_factory=dict)  # by the names of `rdp.rivals`

    def action(self, state: int, t: int) -> Label:
        """The action in a state after `t` steps. It is always one of the log's."""
        state, t = self.rdp.checked(state), whole_number("t", t, least=0)
        return self.rdp.alphabet.actions[self.plan.action_codes(state_array([state]), t)[0]]

    @property
    def table(self) -> PlanTable:
        if not isinstance(self.plan, PlanTable):
            self.plan.action_codes(state_array([1]), 0)  # one that has no table at all says why
            raise LimitError(
                "This needs the policy's states listed, and it has too many. Learn with "
                "max_states= (--max-states) at its default."
            )
        return self.plan

    @property
    def controller(self) -> StateController:
        return PlanController(self.rdp, self.plan)

    def agent(self, seed: int | None = None) -> PolicyAgent:
        return PolicyAgent(self, seed)

    def __repr__(self) -> str:
        low, high = self.value_interval
        horizon = Horizon(self.horizon, self.discount)
        return f"<Policy: return {self.value:.4g} ({low:.4g} to {high:.4g}) {horizon}>"


class PolicyAgent(Agent):
    def __init__(self, policy: Policy, seed: int | None = None) -> None:
        super().__init__(policy.controller, seed)
        self.policy = policy


class PlanController(StateController):
    rdp: RDP

    def __init__(self, rdp: RDP, plan: Plan) -> None:
        super().__init__(rdp)
        self.plan, self.steady_from = plan, plan.steady_from

    def choices(self, memory: tuple[int, None], t: int) -> Choices:
        code = self.plan.action_codes(state_array([memory[0]]), t)[0]
        return [(self.rdp.alphabet.actions[code], 1.0)]

    def second_best(self, memory: tuple[int, None], t: int, allowed: list[Label]) -> Label:
        worths, codes = self.plan.ranked(memory[0], t), map(self.rdp.alphabet.action_code, allowed)
        return allowed[np.argmax([-np.inf if code is None else worths[code] for code in codes])]

    def columns_in(self, model: object) -> tuple[()] | None:
        return () if model is self.rdp else None

    def own_actor(self, model: object, mdp: LabelledMDP) -> Actor | None:
        return _PlanActor(self.plan, mdp) if model is self.rdp else None


class _PlanActor(Forgetful):
    def __init__(self, plan: Plan, mdp: LabelledMDP) -> None:
        self._plan, self._mdp, self.steady_from = plan, mdp, plan.steady_from

    def choose(self, states: Ints, minds: Ints, time: int) -> Draws:
        states = self._mdp.abstraction.model_states(states)
        return Draws.certain(self._plan.action_codes(states, time))
