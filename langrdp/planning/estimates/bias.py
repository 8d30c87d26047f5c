"""Maximisation bias: a plan that was chosen for its high estimate is worth less than that."""

from dataclasses import replace

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.compiled import LabelledMDP
from langrdp.planning.plans.pessimism import pessimistic_choices
from langrdp.planning.returns import return_objective
from langrdp.solving.backup import Uncertainty, solve
from langrdp.solving.unrolling import Unrolled

DRAWS = 8
WORK = 10**8  # transitions × steps, over all draws
# The bootstrap underestimates maximisation bias by √2, since the log's own noise has already ranked
# equal choices.
BOOTSTRAP_SHORTFALL = 2**-0.5


def maximisation_bias(mdp: LabelledMDP, graph: Unrolled, plan: Ints) -> float:
    """By the bootstrap: plan on redrawn frequencies, and value that plan on the logged ones."""
    work = len(mdp.source) * (graph.n_steps + 1 if mdp.layers is None else 1)
    if mdp.is_exact or not (draws := min(DRAWS, WORK // work)):
        return 0.0
    rng, nominal = np.random.default_rng(0), Uncertainty.none(mdp)
    objective = return_objective(mdp, graph, mdp.reward)

    def overestimate(redrawn: Unrolled, choices: Ints) -> float:
        there, here = (solve(each, objective, nominal, choices) for each in (redrawn, graph))
        return there.value - here.value

    total = 0.0
    for _ in range(draws):
        redrawn = graph._replace(probability=_redrawn(mdp, rng))
        picked = pessimistic_choices(replace(mdp, probability=redrawn.probability), redrawn)
        # The fixed plan is a control variate: its overestimate is noise with mean 0.
        total += overestimate(redrawn, picked) - overestimate(redrawn, plan)
    return max(total / draws, 0.0) / BOOTSTRAP_SHORTFALL


def _redrawn(mdp: LabelledMDP, rng: np.random.Generator) -> Floats:
    """Each transition's probability, with its frequencies drawn from their Dirichlet posteriors."""
    transition, parameter, distribution, share, samples, _ = mdp.parameters
    drawn = np.maximum(rng.gamma(share * np.maximum(samples, 1)), 1e-12)
    logs = np.log(drawn / np.bincount(distribution, drawn)[distribution] / share)
    return np.asarray(
        mdp.probability * np.exp(np.bincount(transition, logs[parameter], len(mdp.source)))
    )
