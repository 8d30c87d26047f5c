"""Sorting inside kernels."""

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import subkernel


@subkernel
def stable_order(keys: Floats) -> Ints:
    """A merge sort, since numba's own sorts take seconds to compile."""
    n, width = len(keys), 1
    order, merged = np.arange(n), np.arange(n)
    while width < n:
        for start in range(0, n, 2 * width):
            middle, stop = min(start + width, n), min(start + 2 * width, n)
            left, right = start, middle
            for place in range(start, stop):
                if right == stop or (left < middle and keys[order[left]] <= keys[order[right]]):
                    merged[place], left = order[left], left + 1
                else:
                    merged[place], right = order[right], right + 1
        order, merged, width = merged, order, 2 * width
    return order
