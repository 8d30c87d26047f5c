"""Kinds of world, for trying a learner on ones that it was not tuned on. A seed picks one."""

from dataclasses import replace
from itertools import product

import numpy as np

from langrdp.core.errors import whole_number
from langrdp.envs.mazes import COMPASS, maze
from langrdp.envs.tables import Outcome
from langrdp.envs.tabulation import check_size
from langrdp.envs.world import World


def random_rdp(
    *, states: int = 20, actions: int = 3, observations: int = 3, horizon: int = 10, seed: int = 0
) -> World:
    """A random automaton, with random chances of each observation and of a reward of 1."""
    rng = _rng(seed)
    shape = (
        whole_number("states", states),
        whole_number("actions", actions),
        whole_number("observations", observations),
    )
    check_size(states, 2 * states * actions * observations)
    targets = rng.integers(states, size=shape)
    unused = list(product([0], range(actions), range(observations)))
    for state in range(1, states):  # an edge from an earlier state, so that each can be reached
        targets[unused.pop(rng.integers(len(unused)))] = state
        unused += product([state], range(actions), range(observations))
    sights = rng.dirichlet(np.ones(observations), size=shape[:2])
    payoffs = rng.beta(0.5, 0.5, size=shape[:2])
    codes = {f"a{code}": code for code in range(actions)}

    def step(state: int, action: str) -> list[Outcome]:
        row = state, codes[action]
        return [
            (sights[row][o] * chance, int(targets[row][o]), f"o{o}", reward)
            for o in range(observations)
            for reward, chance in enumerate([1 - payoffs[row], payoffs[row]])
        ]

    start = [(1, 0, "start")]
    return World(name="random_rdp", actions=list(codes), start=start, step=step, horizon=horizon)


def memoryless(
    *, actions: int = 3, observations: int = 3, horizon: int = 10, seed: int = 0
) -> World:
    """A world in which only the last action matters."""
    bandit = random_rdp(states=1, actions=actions, observations=observations, seed=seed)
    return replace(bandit, name="memoryless", horizon=horizon)


def random_maze(*, height: int = 2, width: int = 3, horizon: int = 10, seed: int = 0) -> World:
    """A maze of `height` by `width` rooms, with one way between any two, and a goal in one."""
    rng = _rng(seed)
    check_size(2 * whole_number("height", height) * whole_number("width", width, least=2))
    grid = np.full((2 * height - 1, 2 * width - 1), "#")
    goal = 2 * int(rng.integers(height)), 2 * int(rng.integers(width))
    grid[goal], path = "G", [goal]
    while path:
        y, x = path[-1]
        rooms = [(y + 2 * down, x + 2 * right) for down, right in COMPASS.values()]
        inside = [(v, u) for v, u in rooms if 0 <= v < grid.shape[0] and 0 <= u < grid.shape[1]]
        if closed := [room for room in inside if grid[room] == "#"]:
            v, u = closed[rng.integers(len(closed))]
            grid[v, u] = grid[(y + v) // 2, (x + u) // 2] = "."
            path.append((v, u))
        else:
            path.pop()
    return maze(["".join(row) for row in grid], horizon=horizon, name="random_maze")


def delayed_cue(*, cues: int = 3, noises: int = 2, horizon: int = 15, seed: int = 0) -> World:
    """A cue, noise for a random time, then a question. The cue's own answer pays 1."""
    rng = _rng(seed)
    cues, noises = whole_number("cues", cues, least=2), whole_number("noises", noises)
    check_size(2 * cues, cues**2 * (cues + noises))
    answers = [f"answer{code}" for code in range(cues)]
    right, asking = rng.permutation(cues), rng.uniform(0.2, 0.4)
    start = [(1 / cues, (cue, False), f"cue{cue}") for cue in range(cues)]

    def step(state: tuple[int, bool], action: str) -> list[Outcome]:
        cue, asked = state
        if asked:
            return [(*again, int(action == answers[right[cue]])) for again in start]
        waits = [((1 - asking) / noises, state, f"noise{code}", 0) for code in range(noises)]
        return [(asking, (cue, True), "question", 0), *waits]

    return World(name="delayed_cue", actions=answers, start=start, step=step, horizon=horizon)


def key_door(*, rooms: int = 4, keys: int = 2, horizon: int = 15, seed: int = 0) -> World:
    """A ring of rooms. Take the keys in order, unseen, and the door pays 1 and takes them back."""
    rng = _rng(seed)
    keys = whole_number("keys", keys)
    check_size(whole_number("rooms", rooms, least=keys + 1) * (keys + 1))
    errands = rng.permutation(rooms)[: keys + 1].tolist()  # each key's room, then the door's
    strides = {"left": -1, "right": 1, "use": 0}

    def step(state: tuple[int, int], action: str) -> list[Outcome]:
        room, held = (state[0] + strides[action]) % rooms, state[1]
        if action == "use" and room == errands[held]:
            if held == keys:
                return [(1, (room, 0), "open", 1)]
            held += 1
        return [(1, (room, held), f"room{room}", 0)]

    start = [(1 / rooms, (room, 0), f"room{room}") for room in range(rooms)]
    return World(name="key_door", actions=list(strides), start=start, step=step, horizon=horizon)


def hazards(*, places: int = 6, horizon: int = 8, seed: int = 0) -> World:
    """Places that are seen in full. A faster way on pays more, and is likelier to show "hazard".

    A hazard costs no reward and leads back to the first place, so only a property forbids it.
    """
    rng = _rng(seed)
    check_size(whole_number("places", places, least=2))
    risks = rng.uniform([0, 0.005, 0.03], [0, 0.03, 0.15], (places, 3))
    payoffs = rng.uniform([0, 0.3, 0.6], [0.3, 0.6, 1], (places, 3))
    onward, actions = rng.integers(places, size=(places, 3, 2)), ["creep", "walk", "run"]

    def step(place: int, action: str) -> list[Outcome]:
        row = place, actions.index(action)
        return [(risks[row], 0, "hazard", 0)] + [
            ((1 - risks[row]) * chance / 2, to, f"place{to}", reward)
            for to in onward[row].tolist()
            for reward, chance in enumerate([1 - payoffs[row], payoffs[row]])
        ]

    start = [(1, 0, "place0")]
    return World(name="hazards", actions=actions, start=start, step=step, horizon=horizon)


def parity(*, horizon: int = 6) -> World:
    """Watch coin flips, and at the last step say whether the heads were even or odd.

    While a flip remains, no single step is likelier after an even count than after an odd one.
    """
    answers = ["even", "odd"]

    def step(state: tuple[int, int], action: str) -> list[Outcome]:
        flips, odd = state
        if flips == 0:
            return [(1, state, "end", int(action == answers[odd]))]
        return [(0.5, (flips - 1, 1 - odd), "heads", 0), (0.5, (flips - 1, odd), "tails", 0)]

    return World(
        name="parity",
        actions=["watch", *answers],
        start=[(1, (whole_number("horizon", horizon) - 1, 0), "start")],
        step=step,
        horizon=horizon,
        behaviour=lambda state: ["watch"] if state[0] else answers,
    )


def _rng(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed, least=0))
