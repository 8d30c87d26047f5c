"""A planted world with a hidden state."""

import numpy as np

STAY, RIGHT, STOP = 0.95, 0.75, (0.02, 0.2)


def weather(n, seed, stop=(0, 0), steps=40, censored=False):
    """A lasting hidden state, seen through noise. Going out pays 1 in state 0, and costs 2 else."""
    rng, log = np.random.default_rng(seed), []
    for _ in range(n):
        state, trace = int(rng.integers(2)), [None]
        while len(trace) <= steps and (len(trace) == 1 or rng.random() >= stop[state]):
            action = ["in", "out"][rng.integers(2)]
            reward = (1, -2)[state] * (action == "out")
            state ^= rng.random() >= STAY
            trace.append((action, ["dry", "wet"][state ^ (rng.random() >= RIGHT)], reward))
        if censored:
            trace[-1] = (trace[-1][0], None, trace[-1][2])
        log.append(trace)
    return log
