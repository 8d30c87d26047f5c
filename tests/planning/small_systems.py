"""Small worlds, and what a policy does in them by a plain recursion."""

from dataclasses import replace

import numpy as np

from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.envs import END, World
from langrdp.learning.part import Part
from langrdp.learning.selection.baselines import LAST_OBSERVATION
from langrdp.verification.problem import checked_model


def random_world(seed, n_states=4, horizon=4, ending=0.1):
    """Its state is its observation."""
    rng = np.random.default_rng(seed)
    table = {}
    for state in range(n_states):
        for action in "ab":
            targets = rng.choice(n_states, 2, replace=False).tolist()
            chances = rng.dirichlet([2, 2]) * (1 - ending)
            table[state, action] = [
                (p, to, to, int(rng.integers(-1, 3)))
                for p, to in zip(chances, targets, strict=True)
            ] + [(ending, END, "end", 0)]
    return World(
        actions=["a", "b"], start=[(1, 0, 0)], step=lambda *move: table[move], horizon=horizon
    )


def exact(world):
    return checked_model("world", world, None)


def episodes_of(world, choices):
    """(probability, steps) of every episode, if `choices(observations)` gives the actions."""

    def extend(chance, state, seen, steps):
        if state is END or len(steps) == world.horizon:
            yield chance, steps
            return
        for action, share in choices(seen).items():
            for p, target, observation, reward in world.step(state, action):
                step = action, observation, reward
                yield from extend(chance * share * p, target, [*seen, observation], [*steps, step])

    return [e for p, state, first in world.start for e in extend(p, state, [first], [])]


def mean_return(episodes, discount=1.0):
    return sum(p * discount**t * step[2] for p, steps in episodes for t, step in enumerate(steps))


def learned_as_seen(log):
    """The model whose state is the last observation, with no search."""
    with open_shards(log) as shards:
        whole = Part(log, shards, EVERYTHING)
        return replace(LAST_OBSERVATION.search(whole).fit(whole), log=log)
