"""How much a plan's value owes to its having been picked for looking best."""

from dataclasses import replace

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.compiled import LabelledMDP
from langrdp.planning.pessimism import choose
from langrdp.planning.returns import earning
from langrdp.solving.backup import Doubt, solve
from langrdp.solving.unrolling import Unrolled

DRAWS, WORK = 8, 10**8  # the latter in transitions × steps, over all draws
# Among equal choices the log's own noise already ranks them, and so a second helping wins only
# this much less than the first did.
SECOND_HELPING = 2**-0.5


def luck(mdp: LabelledMDP, graph: Unrolled, plan: Ints) -> float:
    """By the bootstrap: plan on redrawn frequencies, and value that plan on the logged ones."""
    work = len(mdp.source) * (graph.n_steps + 1 if mdp.layers is None else 1)
    if mdp.is_exact or not (draws := min(DRAWS, WORK // work)):
        return 0.0
    rng, objective, sure = (
        np.random.default_rng(0),
        earning(mdp, graph, mdp.reward),
        Doubt.none(mdp),
    )

    def flattery(redrawn: Unrolled, choices: Ints) -> float:
        return (
            solve(redrawn, objective, sure, choices).value
            - solve(graph, objective, sure, choices).value
        )

    total = 0.0
    for _ in range(draws):
        redrawn = graph._replace(probability=_redrawn(mdp, rng))
        picked = choose(replace(mdp, probability=redrawn.probability), redrawn)
        # The plan that was not picked on this draw is flattered by mere noise, which cancels.
        total += flattery(redrawn, picked) - flattery(redrawn, plan)
    return max(total / draws, 0.0) / SECOND_HELPING


def _redrawn(mdp: LabelledMDP, rng: np.random.Generator) -> Floats:
    """Each transition's probability, with its frequencies drawn from their Dirichlet posteriors."""
    transition, parameter, distribution, share, samples, _ = mdp.parameters
    drawn = np.maximum(rng.gamma(share * np.maximum(samples, 1)), 1e-12)
    logs = np.log(drawn / np.bincount(distribution, drawn)[distribution] / share)
    return np.asarray(
        mdp.probability * np.exp(np.bincount(transition, logs[parameter], len(mdp.source)))
    )
