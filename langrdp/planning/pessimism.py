"""Value iteration on a lower confidence bound, which is wary of what the log shows only thinly."""

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.compiled import LabelledMDP
from langrdp.planning.hedge import hedge
from langrdp.planning.returns import earning
from langrdp.solving.backup import Doubt, solve
from langrdp.solving.mdp import MDP
from langrdp.solving.unrolling import Unrolled

CAUTION = 0.5  # standard errors, lest the luckiest choice look best
SURPRISE = 1.0  # the most that `_surprise` can be: a choice logged once is then half doubted
IMPATIENCE = 1e-5  # of a reward, lost over the whole horizon: enough only to break ties
FEWEST_SAMPLES = 0.5  # that a choice counts for, if the model predicts it with none of its own


def choose(mdp: LabelledMDP, graph: Unrolled) -> Ints:
    """The choice to take in each cell."""
    reward, steps = _standardised(mdp), slice(mdp.first_transition[1], None)
    objective = earning(mdp, graph, reward)._replace(discount=1 - IMPATIENCE / graph.n_steps)
    samples, surprise = np.maximum(mdp.choice_samples, FEWEST_SAMPLES), _surprise(mdp)
    doubt = Doubt.none(mdp)._replace(
        unseen=surprise / (surprise + samples**2),
        dead_ends=mdp.dead_ends,
        unseen_reward=_poor(reward[steps], (mdp.probability * samples[mdp.choice])[steps]),
        errors=CAUTION / np.sqrt(samples),
    )
    solution = solve(graph, objective, doubt)
    return solution.plan if graph.discount < 1 else hedge(mdp, graph, objective, doubt, solution)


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
    return min(float((once.sum() + 1) / (np.sum(n / (1 + (n - 1) ** 2)) + 1)), 1) * SURPRISE


def _poor(reward: Floats, weight: Floats) -> float:
    """A standard deviation below the log's mean. A rare disaster is not feared everywhere."""
    mean = np.average(reward, weights=weight)
    deviation = np.sqrt(np.average((reward - mean) ** 2, weights=weight))
    return float(max(mean - deviation, reward.min()))
