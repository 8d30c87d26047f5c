"""The exact return of an actor in a world."""

from dataclasses import replace

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.envs.actors import Actor, RuleActor
from langrdp.envs.tables import ENDED, Tables
from langrdp.solving.backup import Doubt, Objective, solve
from langrdp.solving.mdp import INITIAL, MDP, START, Endings
from langrdp.solving.product import product
from langrdp.solving.unrolling import Unrolled, unroll


def expected_return(tables: Tables, actor: Actor, horizon: int) -> float:
    mdp = _as_mdp(tables)
    if isinstance(actor, RuleActor):  # it has no memory, and may draw its action by lot
        chances = np.append(np.ones(mdp.first_transition[1]), actor.chances(tables))
        mdp = replace(mdp, action=np.minimum(mdp.action, 0), probability=mdp.probability * chances)
        graph = unroll(mdp, horizon, forget=True)
    else:
        graph = _with_memory(tables, mdp, actor, horizon)
    nowhere = np.zeros(len(graph.low), bool)
    objective = Objective.of_return(mdp.reward, nowhere, np.array([-np.inf]))
    return solve(graph, objective, Doubt.none(mdp)).value


def _as_mdp(tables: Tables) -> MDP:
    """State 1 follows an ending, and the world's own come after it."""
    starts = np.ones(len(tables.start_state), np.int64)
    target = np.append(tables.start_state, tables.target)
    certain = np.array([0, 1])
    return MDP(
        n_states=len(tables.states) + 2,
        source=np.append(INITIAL * starts, tables.source + 2),
        action=np.append(START * starts, tables.action),
        target=target + 2,
        probability=np.append(tables.starts.probability, tables.outcomes.probability),
        reward=np.append(0.0 * starts, tables.reward),
        samples=np.ones(len(target), np.int64),
        endings=Endings.timeless((target == ENDED) * 1, certain * 1.0, certain, certain),
    )


def _with_memory(tables: Tables, mdp: MDP, actor: Actor, horizon: int) -> Unrolled:
    n_starts = len(tables.start_state)

    def advance(memories: Ints, transitions: Ints) -> Ints:
        if (transitions < n_starts).any():
            return actor.begin(tables.start_observation[transitions])
        return actor.remember(memories, transitions - n_starts)

    def choose(states: Ints, memories: Ints, time: int) -> Ints:
        return mdp.choices_of(states, actor.action[actor.choose(states - 2, memories, time)])

    return product(mdp, horizon, advance, choose=choose).graph
