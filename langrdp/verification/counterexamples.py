"""The shortest trace of a product that breaks its property."""

from typing import Any, NamedTuple

import numpy as np

from langrdp.verification.product import Product


class Counterexample(NamedTuple):
    trace: list[Any]
    counts: list[int]  # how often the log took each item of the trace, in that state
    is_prefix: bool  # nothing that follows can repair it


def shortest_counterexample(product: Product) -> Counterexample | None:
    """The shortest prefix that nothing can repair, else the shortest whole episode that fails."""
    doomed = product.table.doomed[product.memory] & (product.time >= 0)
    failed = ~product.accepting & (product.ending(product.rdp.end_rates) > 0)
    culprits = np.flatnonzero(doomed if doomed.any() else failed)
    if not len(culprits):
        return None
    rdp = product.rdp
    arrows = _path_to(product, int(culprits[0]))
    first, *steps = map(rdp.arrow_step, arrows)
    trace = [first.observation, *steps]
    return Counterexample(trace, rdp.arrows.times[arrows].tolist(), bool(doomed.any()))


def _path_to(product: Product, cell: int) -> list[int]:
    """Arrows from cell 0, found backward by the best-logged way into each cell."""
    path, first_edge = [], product.first_edge
    while cell:
        before = product.at(product.time[cell] - 1)
        start, stop = first_edge[before.start], first_edge[before.stop]
        edges = start + np.flatnonzero(product.target[start:stop] == cell)
        sources = np.searchsorted(first_edge, edges, side="right") - 1
        arrows = product.choices.arrows[product.low[sources]] + edges - first_edge[sources]
        best = product.rdp.arrows.times[arrows].argmax()
        path.append(int(arrows[best]))
        cell = int(sources[best])
    return path[::-1]
