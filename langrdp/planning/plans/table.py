"""A plan that lists an action for each of an MDP's states at each time."""

from functools import cached_property

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.model.compiled import LabelledMDP
from langrdp.model.rdp import RDP
from langrdp.planning.plans.plan import Plan
from langrdp.planning.returns import return_objective
from langrdp.solving.backup import Objective, Uncertainty, choice_values, solve
from langrdp.solving.mdp import INITIAL
from langrdp.solving.occupancy import occupancy
from langrdp.solving.unrolling import Unrolled


class PlanTable(Plan):
    """`by_cell` has a choice for each cell of the graph, or -1 where the log has none.

    `beyond` acts in the states that the model can predict in, but never reaches.
    """

    def __init__(
        self,
        rdp: RDP,
        mdp: LabelledMDP,
        horizon: float,
        graph: Unrolled,
        by_cell: Ints,
        beyond: Plan | None,
    ) -> None:
        super().__init__(rdp)
        self.mdp, self.horizon, self.graph = mdp, horizon, graph
        self.by_cell, self.beyond = by_cell, beyond
        self.steady_from = int(horizon) if horizon < np.inf else len(self.base) - 2
        self._known_beyond: dict[int, Floats] = {}
        self._known_layers: dict[int, Floats] = {}

    @property
    def base(self) -> Ints:
        """State `q` at time `t` is the cell `base[t] + q`."""
        return self.graph.base[1:]

    @cached_property
    def traffic(self) -> Floats:
        """How often an episode is expected to take each transition."""
        return occupancy(self.graph, self.by_cell, np.zeros(len(self.by_cell))).taken

    def action_codes(self, states: Ints, t: int) -> Ints:
        states = self.mdp.abstraction.states(states)
        times = self.times(states, t)
        planned = (states != INITIAL) & (times < len(self.base) - 1)
        choices = self.by_cell[(self.base[times * planned] + states) * planned]
        actions = np.where(
            planned & (choices >= 0), self.mdp.choice_action[choices], self._usual_actions[states]
        )
        for i in np.flatnonzero(self._is_beyond[states]):
            if (values := self._values_beyond(states[i])).max() > values[actions[i]]:
                actions[i] = values.argmax()
        return actions

    def action_values(self, states: Ints, t: int) -> Floats:
        mdp, states = self.mdp, self.mdp.abstraction.states(states)
        times, actions = self.times(states, t), np.arange(len(mdp.alphabet.actions))
        choices = mdp.choices_of(states[:, None], actions)
        values = np.full(choices.shape, -np.inf)
        for time in np.unique(times[(times >= 0) & (times < len(self.base) - 1)]).tolist():
            known = (choices >= 0) & (times == time)[:, None]
            values[known] = self._choice_values(time + 1)[choices[known]]
        for i in np.flatnonzero(self._is_beyond[states]):
            values[i] = self._values_beyond(states[i])
        return values

    @property
    def columns(self) -> set[int]:
        """Those of the observation that it reads."""
        return self.mdp.columns

    @cached_property
    def _is_beyond(self) -> Bools:
        unreached = np.full(self.mdp.n_states, self.beyond is not None)
        unreached[INITIAL] = unreached[self.mdp.target] = False
        return unreached

    def _values_beyond(self, state: int) -> Floats:
        if self.beyond and state not in self._known_beyond:
            own = self.mdp.abstraction.model_states(np.array([state]))
            self._known_beyond[state] = self.beyond.action_values(own, 0)[0]
        return self._known_beyond[state]

    def times(self, states: Ints, t: int) -> Ints:
        # Past the horizon, with no end in sight, act as if much time were left.
        t = min(t, len(self.base) - 2) if t < self.horizon else 0
        return np.full(len(states), t) if self.mdp.layers is None else self.mdp.layers[states]

    def _choice_values(self, layer: int) -> Floats:
        """Of taking each choice and then following the plan, less a standard error."""
        if layer not in self._known_layers:
            errors = np.maximum(self.mdp.choice_samples, 1) ** -0.5
            uncertainty = Uncertainty.none(self.mdp)._replace(errors=errors)
            objective, values = self._solved
            by_choice = choice_values(self.graph, objective, uncertainty, values, layer)
            self._known_layers[layer] = by_choice
        return self._known_layers[layer]

    @cached_property
    def _solved(self) -> tuple[Objective, Floats]:
        objective = return_objective(self.mdp, self.graph, self.mdp.reward)
        solution = solve(self.graph, objective, Uncertainty.none(self.mdp), self.by_cell)
        return objective, solution.values

    @cached_property
    def _usual_actions(self) -> Ints:
        """The log's most common action in each state, or overall where it has none."""
        mdp, steps = self.mdp, self.mdp.source != INITIAL
        action, order = mdp.action[steps], np.argsort(mdp.samples[steps], kind="stable")
        usual = np.full(mdp.n_states, np.bincount(action, mdp.count[steps]).argmax())
        usual[mdp.source[steps][order]] = action[order]
        return usual
