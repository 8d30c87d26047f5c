"""The worst mean within a Kullback-Leibler ball."""

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.kernels import subkernel

BISECTIONS = 10


@subkernel
def least_mean(values: Floats, weights: Floats, radius: float, surprises: bool) -> float:
    """The least mean of `values` under any p with KL(weights, p) <= radius.

    With `surprises`, p may also weigh an outcome of value 0. By duality the answer is the most
    of `pole + exp(E log(value - pole) - radius)` over the poles below all outcomes. Every pole
    gives a lower bound, so an inexact search errs on the safe side.
    """
    weight, total, floor, ceiling = 0.0, 0.0, 0.0 if surprises else 1.0, 0.0
    for i in range(len(values)):
        weight, total = weight + weights[i], total + weights[i] * values[i]
        floor, ceiling = min(floor, values[i]), max(ceiling, values[i])
    spread = ceiling - floor
    if radius == 0 or spread == 0:
        return total / weight
    near, far, bound = 1e-9, 1 + 1 / np.sqrt(radius), 0.0  # the pole's depth, in spreads
    for _ in range(BISECTIONS):
        depth, logs, inverses = np.sqrt(near * far), 0.0, 0.0
        for i in range(len(values)):
            height = (values[i] - floor) / spread + depth
            logs, inverses = logs + weights[i] * np.log(height), inverses + weights[i] / height
        level = np.exp(logs / weight - radius)
        bound = max(bound, level - depth)
        near, far = (depth, far) if level * inverses > weight else (near, depth)
    return floor + spread * bound
