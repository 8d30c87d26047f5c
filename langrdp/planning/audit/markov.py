"""The Markov policy that takes each action in each state as often as some other policy does."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.compiled import LabelledMDP
from langrdp.planning.returns import return_objective
from langrdp.solving.backup import NO_CHOICE, Uncertainty, solve
from langrdp.solving.unrolling import Unrolled


@dataclass(frozen=True, eq=False)
class ValuesByTime:
    """For a model whose states cannot be listed: what is still to come at each time, on average."""

    to_come: Floats

    def of_states(self, states: Ints, times: Ints) -> Floats:
        return np.append(self.to_come, 0)[np.minimum(times, len(self.to_come))]

    of_choices = of_states

    def averaged(self, weights: Floats) -> Floats:
        """For the one state that there then is."""
        times = np.arange(len(weights))
        return np.array([weights @ self.of_states(times, times + 1) / (weights.sum() or 1)])


@dataclass(frozen=True, eq=False)
class MarkovValues:
    """Its values stand in for the other policy's, and are known for every state and choice.

    In its graph each state's node is followed by an arm for each of its choices.
    """

    mdp: LabelledMDP
    graph: Unrolled
    plan: Ints

    @classmethod
    def of(cls, mdp: LabelledMDP, states: Unrolled, weights: Floats) -> MarkovValues:
        """From how often each choice is taken. Where none is, they are as likely as in the log."""
        logged = np.bincount(mdp.choice, mdp.count) + 1e-9
        is_visited = np.bincount(mdp.choice_state, weights)[mdp.choice_state] > 0
        weights = np.where(is_visited, weights, logged)
        node, choices = mdp.first_choice + np.arange(mdp.n_states + 1), np.arange(mdp.n_choices)
        arm = choices + mdp.choice_state + 1
        (low, high, arms), share = np.zeros((3, node[-1]), np.int64), np.ones(node[-1])
        low[arm], high[arm], arms[node[:-1]] = choices, choices + 1, np.diff(mdp.first_choice)
        share[arm] = weights / np.bincount(mdp.choice_state, weights)[mdp.choice_state]
        first, last = node[states.first], node[states.last]
        base = np.cumsum(last - first) - last
        if states.is_endless:
            base[-1] = base[-2]
        by_node = low, high, mdp.first_transition[low], node[mdp.target]
        graph = Unrolled.of(mdp, (first, last, base), *by_node, states.discount, (arms, share))
        choice = np.where(low < high, low, NO_CHOICE).astype(np.int32)
        plan = np.concatenate([choice[a:b] for a, b in zip(first, last, strict=True)])
        return cls(mdp, graph, plan[: graph.n_cells])

    def of_states(self, states: Ints, times: Ints) -> Floats:
        """What is still to come, after so many steps."""
        return self._at(self.mdp.first_choice[states] + states, times)

    def of_choices(self, choices: Ints, times: Ints) -> Floats:
        return self._at(choices + self.mdp.choice_state[choices] + 1, times)

    def averaged(self, weights: Floats) -> Floats:
        """By state: its value after a step, if that is taken at each time with these weights."""
        states = np.arange(self.mdp.n_states)
        if self.mdp.layers is not None:
            return self.of_states(states, self.mdp.layers)
        shares, total = weights / (weights.sum() or 1), np.zeros(len(states))
        for time in np.flatnonzero(shares)[:, None]:
            total += shares[time] * self.of_states(states, time + 1)
        return total

    def _at(self, nodes: Ints, times: Ints) -> Floats:
        graph = self.graph
        layer = np.minimum(times + 1, len(graph.base) - 1)
        is_there = (nodes >= graph.first[layer]) & (nodes < graph.last[layer])
        return np.asarray(self._values[(graph.base[layer] + nodes) * is_there] * is_there)

    @cached_property
    def _values(self) -> Floats:
        objective = return_objective(self.mdp, self.graph, self.mdp.reward)
        return solve(self.graph, objective, Uncertainty.none(self.mdp), self.plan).values
