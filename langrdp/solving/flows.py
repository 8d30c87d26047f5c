"""Where a policy's episodes go in an MDP, at a bounded cost however much it remembers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, eye_array
from scipy.sparse.linalg import spsolve

from langrdp.core.arrays import Floats, Ints, spans
from langrdp.solving.batched import BatchedController
from langrdp.solving.mdp import INITIAL, MDP
from langrdp.solving.simulation import simulation_size

WORK = 1_000_000  # edges, over all steps
FEWEST_EDGES = 2_000  # that a step is given, however long the horizon
SUMMED_FROM = 100  # the time from which an endless episode's steps are summed by a linear system


class Flow(NamedTuple):
    """The transitions that episodes take after `time` steps. The arrays go by edge."""

    time: int  # -1 for the first observation
    acting: float  # the probability of an action now
    stuck: float  # and of one that the MDP does not know there
    transition: Ints
    mass: Floats  # the probability of taking it
    going_on: Floats  # and then of not ending
    memory: Ints  # the controller's, after it


def flows(
    mdp: MDP, controller: BatchedController, horizon: float, discount: float
) -> Iterator[Flow]:
    """Exact while the edges of all steps fit in `WORK`, and else a seeded, unbiased sample.

    With no horizon, the last flow may hold all later steps too, discounted back to its time.
    """
    steps, walk = simulation_size(horizon, discount)[1], _Walk(mdp, controller)
    rng, most = np.random.default_rng(0), max(WORK / steps, FEWEST_EDGES)
    steady_from = max(SUMMED_FROM, controller.steady_from, mdp.endings.periods[-1])
    cells: Ints = np.full(1, INITIAL)
    mass: Floats = np.ones(1)
    for time in range(-1, steps):
        is_steady = horizon == np.inf and time == steady_from
        if is_steady and (rest := walk.remainder(cells, mass, time, discount)):
            yield rest
            return
        cell, taken, chance, unknown = walk.leave(cells, time)
        kept, flowing = _thinned(mass[cell] * chance, most, rng)
        flow = walk.flow(cells[cell[kept]], taken[kept], flowing, float(mass @ unknown), time)
        yield flow
        if not len(live := np.flatnonzero(flow.going_on)):
            return
        cells, index = np.unique(walk.targets(flow)[live], return_inverse=True)
        mass = np.asarray(np.bincount(index, (flow.mass * flow.going_on)[live]), float)


class _Walk(NamedTuple):
    """A *cell* is the controller's memory and the MDP's state, as one number."""

    mdp: MDP
    controller: BatchedController

    def leave(self, cells: Ints, time: int) -> tuple[Ints, Ints, Floats, Floats]:
        """By edge, its cell's index, transition and chance; by cell, that of an unknown action."""
        mdp, (memory, state) = self.mdp, np.divmod(cells, self.mdp.n_states)
        cell, choice, share = 0 * cells, 0 * cells, np.ones(1)
        if time >= 0:
            distributions, action, which = self.controller.choices(state, memory, time)
            cell, entry = distributions.spread(which)
            choice = mdp.choices_of(state[cell], action[entry])
            share = distributions.probability[entry]
        unknown = np.asarray(np.bincount(cell, share * (choice < 0)), float)
        known = np.flatnonzero(choice >= 0)
        starts, stops = mdp.first_transition[choice[known]], mdp.first_transition[choice[known] + 1]
        option, taken = np.repeat(known, stops - starts), spans(starts, stops)
        return cell[option], taken, share[option] * mdp.probability[taken], unknown

    def flow(self, sources: Ints, taken: Ints, mass: Floats, stuck: float, time: int) -> Flow:
        mdp, seen = self.mdp, self.mdp.observation[taken]
        memory = after = sources // mdp.n_states
        if time < 0:
            after = self.controller.start(seen)
        elif len(taken):
            after = self.controller.step(memory, mdp.action[taken], seen, mdp.reward[taken])
        going_on = 1 - mdp.endings.chance(taken, time + 1)
        return Flow(time, stuck + mass.sum(), stuck, taken, mass, going_on, after)

    def targets(self, flow: Flow) -> Ints:
        return flow.memory * self.mdp.n_states + self.mdp.target[flow.transition]

    def remainder(self, now: Ints, mass: Floats, time: int, discount: float) -> Flow | None:
        """All steps from `time` on, or None if too many cells can follow those of `now`."""
        cells, reached, work = now[:0], now, 0
        while len(reached) > len(cells):
            cells = reached
            cell, taken, chance, unknown = self.leave(cells, time)
            if (work := work + len(taken)) > WORK:
                return None
            flow = self.flow(cells[cell], taken, chance, 0.0, time)
            live = np.flatnonzero(flow.going_on)
            reached = np.union1d(cells, targets := self.targets(flow)[live])
        entries = (chance * flow.going_on)[live], (np.searchsorted(cells, targets), cell[live])
        matrix = eye_array(len(cells)) - discount * csc_array(entries, (len(cells), len(cells)))
        entering = np.bincount(np.searchsorted(cells, now), mass, len(cells))
        visits = np.atleast_1d(spsolve(matrix.tocsc(), entering))
        return flow._replace(acting=mass.sum(), stuck=visits @ unknown, mass=visits[cell] * chance)


def _thinned(mass: Floats, most: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The places and masses of at most so many. Light ones are resampled, systematically."""
    if len(mass) <= most:
        return np.arange(len(mass)), mass
    unit = mass.sum() / most
    marks = np.floor(np.cumsum(np.minimum(mass / unit, 1)) + (offset := rng.random()))
    kept = np.flatnonzero((np.diff(marks, prepend=np.floor(offset)) > 0) | (mass >= unit))
    return kept, np.maximum(mass[kept], unit)
