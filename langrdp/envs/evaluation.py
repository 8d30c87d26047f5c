"""A policy in a world: its episodes, and its return."""

from dataclasses import replace

import numpy as np

from langrdp.core.errors import LimitError, warn
from langrdp.envs.rules import batched_rule, rule_table
from langrdp.envs.tables import Tables
from langrdp.episodes.episodes import Episodes
from langrdp.model.policies.adapters import AnyPolicy, controller_of, is_function
from langrdp.model.policies.batching import Batched, Labels
from langrdp.model.policies.following import play
from langrdp.solving.backup import Objective, Uncertainty, solve
from langrdp.solving.mdp import MDP
from langrdp.solving.product import product
from langrdp.solving.simulation import MDPSimulator, Rollouts, returns, roll_out, simulation_size
from langrdp.solving.unrolling import Unrolled, unroll

MAX_EDGES = 2**26
MAX_CALLS = 5_000_000


def episodes(tables: Tables, policy: AnyPolicy, n: int, horizon: int, seed: int) -> Episodes:
    played = _played(tables, policy, n, horizon, seed)
    return Episodes.from_codes(
        np.ascontiguousarray(played.action.T),
        np.column_stack([played.first, played.observation.T]),
        np.ascontiguousarray(played.reward.T),
        action_labels=tables.actions,
        observation_labels=tables.observations,
        lengths=played.lengths,
        horizon=horizon,
    )


def expected_return(tables: Tables, policy: AnyPolicy, horizon: float, discount: float) -> float:
    try:
        mdp, graph = _listed(tables, policy, horizon, discount)
    except LimitError as error:
        n, steps = simulation_size(horizon, discount)
        earned = returns(_played(tables, policy, n, steps, 0), discount)
        warn(
            f"The return is the mean of {n:,} episodes, with standard error "
            f"{earned.std(ddof=1) / n**0.5:.2g}, as it cannot be worked out exactly. {error}"
        )
        return float(earned.mean())
    nowhere = np.zeros(len(graph.low), bool)
    objective = Objective.of_return(mdp.reward, nowhere, np.array([-np.inf]))
    return solve(graph, objective, Uncertainty.none(mdp)).value


def _listed(
    tables: Tables, policy: AnyPolicy, horizon: float, discount: float
) -> tuple[MDP, Unrolled]:
    mdp = tables.mdp
    if is_function(policy):  # it has no memory, so the world becomes a Markov chain
        chances = rule_table(tables, policy)[tables.source, tables.action]
        chances = np.append(np.ones(mdp.first_transition[1]), chances)
        mdp = replace(mdp, action=np.minimum(mdp.action, 0), probability=mdp.probability * chances)
        return mdp, unroll(mdp, horizon, discount, forget=horizon < np.inf)
    batched = Batched(controller_of(policy), _labels(tables), MAX_CALLS)
    cells = product(mdp, horizon, controller=batched, discount=discount, most_edges=MAX_EDGES)
    return mdp, cells.graph


def _played(tables: Tables, policy: AnyPolicy, n: int, horizon: int, seed: int) -> Rollouts:
    system = MDPSimulator(tables.mdp)
    if is_function(policy):
        rng = np.random.default_rng(seed)
        return roll_out(system, batched_rule(tables, policy), n, horizon, rng)
    return play(system, _labels(tables), controller_of(policy), n, horizon, seed)


def _labels(tables: Tables) -> Labels:
    return Labels(tables.actions, tables.observations, tables.action_code)
