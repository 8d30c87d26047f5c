"""Regress the log's Bellman residuals on its histories, and read the result off at a policy's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array

from langrdp.core.arrays import Floats, Ints

RIDGE = 100.0  # steps: beforehand, a feature is taken to move a residual by a tenth of its spread


class Points(NamedTuple):
    """Steps, as the regression reads them."""

    features: Floats
    action: Ints
    cell: Ints  # the model's state and action, or -1


class Balance(NamedTuple):
    """Weights on the logged steps, under which they look like a policy's own."""

    own: Floats  # those that the model gives them, by its cells
    added: Floats  # and those that even out the rest of the history
    directions: Floats  # by action and feature: the imbalance that is left, which the prior answers


@dataclass(frozen=True, eq=False)
class Regression:
    """Ridge regression for each action. The features are centred as the model's counts are.

    A cell's prediction rests on its own steps by its `leverage`, and on its action's for the rest.
    """

    log: Points  # centred and scaled
    scale: Floats
    cell_means: Floats  # times the leverage
    leverage: Floats
    action_means: Floats
    steps: Sequence[Ints]  # of each action
    factors: list[tuple[Floats, bool]]  # of each action's XᵀX + RIDGE I

    @classmethod
    def of(cls, log: Points, leverage: Floats, n_actions: int) -> Regression:
        """`leverage` has a last place for steps with no cell."""
        cells, index = np.unique(log.cell, return_inverse=True)
        leverage = leverage * np.isin(np.arange(len(leverage)), cells)
        means: Any = np.zeros((len(leverage), log.features.shape[1]), np.float32)
        means[cells] = _means(log.features, index, len(cells)) * leverage[cells, None]
        action_means = _means(log.features, log.action, n_actions)
        deviation = log.features.std(axis=0)
        scale = np.divide(1, deviation, where=deviation > 1e-6, out=0 * deviation)
        rest = (1 - leverage[log.cell, None]).astype(np.float32)
        x = log.features  # changed in place, as it is large
        x -= means[log.cell]
        x -= rest * action_means[log.action]
        x *= scale
        steps = [np.flatnonzero(log.action == action) for action in range(n_actions)]
        blocks = (x[each].astype(float) for each in steps)
        factors = [cho_factor(it.T @ it + RIDGE * np.eye(len(scale))) for it in blocks]
        return cls(log, scale, means, leverage, action_means, steps, factors)

    def balance(self, policy: Points, weights: Floats) -> Balance:
        """For a policy's simulated steps, each of which counts for so much in its return."""
        log, n_actions, weighted = self.log, len(self.steps), np.flatnonzero(weights)
        policy, weights = Points._make(each[weighted] for each in policy), weights[weighted]
        cell, logged = (each.cell % len(self.leverage) for each in (policy, log))
        rest = np.bincount(policy.action, weights * (1 - self.leverage[cell]), n_actions)
        shifts = _sums(policy.features - self.cell_means[cell], policy.action, n_actions, weights)
        shifts = (shifts - rest[:, None] * self.action_means) * self.scale
        added, directions = np.zeros(len(logged)), np.zeros(shifts.shape)
        for action in np.unique(policy.action):
            direction, steps = cho_solve(self.factors[action], shifts[action]), self.steps[action]
            added[steps] = log.features[steps] @ direction
            directions[action] = RIDGE**0.5 * direction
        visits = np.bincount(cell, weights, len(self.leverage)) * self.leverage
        own = visits[logged] / np.bincount(logged)[logged]
        own = own + rest[log.action] / np.bincount(log.action)[log.action]
        return Balance(own, added, directions)


def _sums(features: Floats, index: Ints, n: int, weights: Floats) -> Floats:
    return np.asarray(
        csr_array((weights, (index, np.arange(len(index)))), (n, len(index))) @ features
    )


def _means(features: Floats, index: Ints, n: int) -> Floats:
    return _sums(features, index, n, 1 / np.bincount(index)[index]).astype(np.float32)
