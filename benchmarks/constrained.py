"""The most that a world pays while it avoids an observation, by a linear program."""

from collections import defaultdict

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import dok_array

from langrdp.envs import END, World


def constrained_optimum(
    world: World, hazard: str, at_least: float, discount: float = 1.0
) -> float | None:
    """Over how often each action is taken in each state, at each time, with or without a hazard
    so far. The policy sees the state. None if no policy is safe enough."""
    rows: dict[object, int] = {}
    flow, earned, harmed = defaultdict[tuple[int, int], float](float), [], []
    firsts = [(rows.setdefault((0, state, False), len(rows)), p) for p, state, _ in world.start]
    queue = list(rows)
    for cell in queue:
        time, state, is_harmed = cell  # type: ignore[misc]
        for action in world.actions:
            column, outcomes = len(earned), list(world.step(state, action))
            flow[rows[cell], column] += 1
            earned.append(discount**time * sum(p * reward for p, _, _, reward in outcomes))
            harmed.append(sum(p for p, _, seen, _ in outcomes if seen == hazard and not is_harmed))
            for p, target, seen, _ in outcomes:
                if target is not END and time + 1 < world.horizon:
                    if (after := (time + 1, target, is_harmed or seen == hazard)) not in rows:
                        rows[after] = len(rows)
                        queue.append(after)
                    flow[rows[after], column] -= p
    matrix, starts = dok_array((len(rows), len(earned))), np.zeros(len(rows))
    for place, value in flow.items():
        matrix[place] = value
    for row, p in firsts:
        starts[row] += p
    result = linprog(-np.array(earned), [harmed], [1 - at_least], matrix, starts)
    return -float(result.fun) if result.success else None
