"""Where a model's log and its policy go."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from langrdp.core.arrays import Floats, Ints
from langrdp.core.labels import Label
from langrdp.counting.counts import find
from langrdp.model.compiled import state_array
from langrdp.model.rdp import RDP
from langrdp.planning.plans.lookahead import Lookahead
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.policy import Policy
from langrdp.solving.mdp import INITIAL

STEP_COST = 0.05  # in nats, so that of two histories about as likely the shorter wins


def visits(rdp: RDP) -> Ints:
    """How often the log was in each state or, for an exact model, some random walks."""
    arrivals = np.bincount(rdp.mdp.target, rdp.mdp.count, rdp.n_states).astype(np.int64)
    arrivals[INITIAL] = rdp.mdp.count[rdp.mdp.leaving(INITIAL)].sum()
    return arrivals


def ending_shares(rdp: RDP) -> list[float]:
    """Of the arrivals in each state, those that end the episode. First observations count too."""
    mdp, firsts = rdp.mdp, np.arange(rdp.mdp.first_transition[1])
    steps = np.bincount(mdp.target, mdp.count * (mdp.source != INITIAL), mdp.n_states)
    unbegun = mdp.count[firsts] * mdp.endings.chance(firsts, 0)
    ended = steps * mdp.end_probability + np.bincount(mdp.target[firsts], unbegun, mdp.n_states)
    return list((ended / np.maximum(visits(rdp), 1)).tolist())


def busiest_first(rdp: RDP) -> list[int]:
    return list(np.argsort(-visits(rdp), kind="stable").tolist())


def policy_actions(policy: Policy, state: int) -> list[tuple[Label, float]]:
    """What the policy does in a state, and how often an episode does so there; the most first."""
    rdp = policy.rdp
    if not policy.traffic:
        return [] if state == INITIAL else _unvisited(policy, state)
    mdp, traffic = policy.traffic
    leaving = mdp.leaving(int(mdp.abstraction.states(state_array([state]))[0]))
    if state == INITIAL or leaving.start == leaving.stop:
        return []
    taken = np.bincount(mdp.action[leaving], traffic[leaving])
    used = [code for code in np.argsort(-taken, kind="stable") if taken[code] > 0]
    actions = [(rdp.alphabet.actions[code], float(taken[code])) for code in used]
    return actions or _unvisited(policy, state)


def _unvisited(policy: Policy, state: int) -> list[tuple[Label, float]]:
    """A policy that remembers more than the model has no one action for a state."""
    is_plain = isinstance(policy.controller, PlanTable | Lookahead)
    return [(policy.action(state, 0), 0.0)] if is_plain else []


class Routes:
    """The likeliest way to each state, by default for an episode that acts as the log's did."""

    def __init__(self, rdp: RDP, traffic: Floats | None = None) -> None:
        self._rdp = rdp
        source, target = rdp.mdp.source, rdp.mdp.target
        # A model may hold a transition that the log never took, which is then a last resort.
        flow = rdp.mdp.count if traffic is None else traffic
        flow = np.where(flow > 0, flow, 1e-9 * rdp.mdp.probability)
        costs = STEP_COST - np.log(flow / np.bincount(source, flow)[source])
        order = np.argsort(costs, kind="stable")
        pairs, firsts = np.unique((source * np.int64(rdp.n_states) + target)[order], True)
        ways = order[firsts]  # the cheapest transition between each two states
        graph = csr_array((costs[ways], (source[ways], target[ways])), (rdp.n_states,) * 2)
        before = dijkstra(graph, indices=INITIAL, return_predecessors=True)[1]
        found = find(
            pairs, np.maximum(before * np.int64(rdp.n_states) + np.arange(len(before)), -1)
        )
        self._last_transitions = np.append(ways, -1)[found]

    def last_transition(self, state: int) -> int:
        """The transition by which the way arrives, or -1 if there is none."""
        return int(self._last_transitions[state])

    def history(self, state: int) -> tuple[Any, ...]:
        """A trace that leads to the state. It is empty for the initial one."""
        steps = []
        while (transition := self.last_transition(state)) >= 0:
            steps.append(self._rdp.mdp.step(transition))
            state = int(self._rdp.mdp.source[transition])
        return (steps[-1].observation, *steps[-2::-1]) if steps else ()
