"""Value iteration on a lower confidence bound, which is wary of what the log shows only thinly."""

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.compiled import LabelledMDP
from langrdp.planning.plans.hedge import hedge
from langrdp.planning.returns import return_objective
from langrdp.solving.backup import Uncertainty, solve
from langrdp.solving.mdp import MDP
from langrdp.solving.unrolling import Unrolled

CAUTION = 0.5  # standard errors, taken off each choice, against maximisation bias
IMPATIENCE = 1e-5  # of a reward, lost over the whole horizon: enough only to break ties
FEWEST_SAMPLES = 0.5  # that a choice counts for, if the model predicts it with none of its own


def pessimistic_choices(mdp: LabelledMDP, graph: Unrolled) -> Ints:
    """The choice to take in each cell."""
    reward = _standardised(mdp)
    objective = return_objective(mdp, graph, reward)._replace(
        discount=1 - IMPATIENCE / graph.n_steps
    )
    solution = solve(graph, objective, uncertainty := pessimism(mdp, reward))
    return (
        solution.plan if graph.discount < 1 else hedge(mdp, graph, objective, uncertainty, solution)
    )


def pessimism(mdp: LabelledMDP, reward: Floats) -> Uncertainty:
    samples, surprise = np.maximum(mdp.choice_samples, FEWEST_SAMPLES), _surprise(mdp)
    steps = slice(mdp.first_transition[1], None)
    return Uncertainty.none(mdp)._replace(
        unseen=surprise / (surprise + samples**2),
        dead_ends=mdp.dead_ends,
        unseen_reward=_poor_reward(reward[steps], (mdp.probability * samples[mdp.choice])[steps]),
        errors=CAUTION / np.sqrt(samples),
    )


def _standardised(mdp: MDP) -> Floats:
    """The rewards without their unit and, if no plan can change when episodes end, their origin."""
    first = mdp.first_transition[1]
    reward, rates = mdp.reward[first:], mdp.endings.rate[np.unique(mdp.endings.kind[first:])]
    if (rates == rates[0]).all():
        reward = reward - reward.min()
    return np.append(np.zeros(first), reward / (np.abs(reward).max() or 1))


def _surprise(mdp: MDP) -> float:
    """The c for which a choice logged n times has an outcome not yet seen with chance c / (c + n²).

    An outcome that was logged just once was such a surprise after its choice's other samples. A
    deterministic world has none, so there even a single sample is trusted.
    """
    once = (np.rint(mdp.probability * mdp.samples) == 1) & (mdp.samples > 1)
    n = mdp.choice_samples[mdp.choice_samples > 1].astype(float)
    return min(float((once.sum() + 1) / (np.sum(n / (1 + (n - 1) ** 2)) + 1)), 1)


def _poor_reward(reward: Floats, weight: Floats) -> float:
    """One standard deviation below the log's mean, since the worst reward may be very rare."""
    mean = np.average(reward, weights=weight)
    deviation = np.sqrt(np.average((reward - mean) ** 2, weights=weight))
    return float(max(mean - deviation, reward.min()))
