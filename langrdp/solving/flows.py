"""Where a policy's episodes go in an MDP, at a bounded cost however much it remembers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.solving.batched import BatchedController
from langrdp.solving.mdp import MDP, spans

FEWEST_EDGES = 2_000  # that a step is given, however long the horizon


class Flow(NamedTuple):
    """The transitions that episodes take after `time` steps. The arrays go by edge."""

    time: int  # -1 for the first observation
    stuck: float  # the probability of an action now that the MDP does not know there
    transition: Ints
    mass: Floats  # the probability of taking it
    going_on: Floats  # and then of not ending
    memory: Ints  # the controller's, before it and after it
    next_memory: Ints


def flows(mdp: MDP, controller: BatchedController, horizon: int, work: float) -> Iterator[Flow]:
    """Exact while the edges of all steps fit in `work`, and else a seeded, unbiased sample."""
    rng, most = np.random.default_rng(0), max(work / horizon, FEWEST_EDGES)
    choice: Ints = np.zeros(1, np.int64)
    memory: Ints = np.zeros(1, np.int64)
    mass, stuck = np.ones(1), 0.0
    for time in range(-1, horizon):
        starts, stops = mdp.first_transition[choice], mdp.first_transition[choice + 1]
        place: Ints = np.repeat(np.arange(len(choice)), stops - starts)
        taken = spans(starts, stops)
        kept, mass = _thinned(mass[place] * mdp.probability[taken], most, rng)
        taken, memory = taken[kept], memory[place[kept]]
        seen, after = mdp.observation[taken], memory
        if time < 0:
            after = controller.start(seen)
        elif len(taken):
            after = controller.step(memory, mdp.action[taken], seen, mdp.reward[taken])
        going_on = 1 - mdp.endings.chance(taken, time + 1)
        yield Flow(time, stuck, taken, mass, going_on, memory, after)

        live = np.flatnonzero(going_on)
        if not len(live) or time + 1 == horizon:
            return
        keys, index = np.unique((after * mdp.n_states + mdp.target[taken])[live], False, True)
        memory, state = keys // mdp.n_states, keys % mdp.n_states
        distributions, action, which = controller.choices(state, memory, time + 1)
        place, entry = distributions.spread(which)
        mass = np.bincount(index, (mass * going_on)[live])[place] * distributions.probability[entry]
        choice = mdp.choices_of(state[place], action[entry])
        known = choice >= 0
        stuck, choice, memory, mass = (
            mass[~known].sum(),
            choice[known],
            memory[place][known],
            mass[known],
        )


def _thinned(mass: Floats, most: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The places and masses of at most so many. Light ones are resampled, systematically."""
    if len(mass) <= most:
        return np.arange(len(mass)), mass
    unit = mass.sum() / most
    marks = np.floor(np.cumsum(np.minimum(mass / unit, 1)) + (offset := rng.random()))
    kept = np.flatnonzero((np.diff(marks, prepend=np.floor(offset)) > 0) | (mass >= unit))
    return kept, np.maximum(mass[kept], unit)
