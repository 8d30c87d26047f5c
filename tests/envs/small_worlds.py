"""A world that ends by itself, and every episode of a small world."""

from collections import Counter

from langrdp.envs import END, World


def gamble(state, action):
    if action == "stop":
        return [(1, END, "home", state)]
    return [(0.75, state + 1, "won", 0), (0.25, END, "lost", 0)]


GAMBLE = World(actions=["bet", "stop"], start=[(1, 1, None)], step=gamble, horizon=10)


def trace_distribution(start, step, behaviour, horizon):
    """{(first observation, *steps): probability}, by following every branch."""
    traces = Counter()

    def follow(weight, state, trace):
        if state is END or len(trace) > horizon:
            traces[trace] += weight
            return
        for action in (actions := behaviour(state)):
            for p, target, seen, reward in step(state, action):
                follow(weight * p / len(actions), target, (*trace, (action, seen, reward)))

    for p, state, seen in start:
        follow(p, state, (seen,))
    return traces
