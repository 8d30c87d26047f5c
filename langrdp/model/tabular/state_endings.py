"""Rates of ending by state alone, which is what a table of format 1 means."""

import numpy as np

from langrdp.core.arrays import Floats, Ints

# The nats of evidence that a state needs for a rate of its own. A planner chases any noise in
# the rates, and real logs' lengths are seldom independent, so this is strict.
OWN_RATE_COST = 12.0


def ending_rates(ended: Ints, at_risk: Ints) -> Floats:
    """One rate that all states share, but for those with strong evidence against it."""
    own = ended / np.maximum(at_risk, 1)

    def likelihood(rate: Floats | float) -> Floats:
        rate = np.clip(rate, 1e-12, 1 - 1e-12)
        return np.asarray(ended * np.log(rate) + (at_risk - ended) * np.log1p(-rate))

    def settle(shared: float) -> tuple[float, Floats]:
        alone = likelihood(own) - OWN_RATE_COST
        for _ in range(20):
            sharing = likelihood(shared) >= alone
            shared = ended[sharing].sum() / max(int(at_risk[sharing].sum()), 1)
        return np.maximum(likelihood(shared), alone).sum(), np.where(sharing, shared, own)

    if not ended.any():
        return own
    # Where a few states end every episode, the pooled rate fits no state, so start from 0 too.
    fits = [settle(ended.sum() / at_risk.sum()), settle(0.0)]
    return max(fits, key=lambda fit: fit[0])[1]
