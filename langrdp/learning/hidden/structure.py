"""From a grid of beliefs and the log's traffic on it to a finished RDP."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order
from scipy.special import logit

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.counting.layers import Traffic
from langrdp.counting.runs import states, traffic
from langrdp.counting.stream import event_rewards, reward_unit
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.fitting.offers import withheld
from langrdp.learning.fitting.tables import with_endings
from langrdp.learning.hidden.ensemble import Ensemble
from langrdp.learning.hidden.grid import Grid
from langrdp.learning.part import Part
from langrdp.model.rdp import RDP
from langrdp.model.tables.beliefs import CERTAIN, BeliefTable, belief_memory
from langrdp.model.tables.sketch import Sketch
from langrdp.model.tables.transitions import Transitions
from langrdp.solving.mdp import INITIAL, START

RARE = 0.01  # a step that is likelier than this is listed, however few its samples
ENDING_GRADES = 8  # for each unit of the log-odds that a step is the last


@dataclass(frozen=True, eq=False)
class Beliefs:
    ensemble: Ensemble
    grid: Grid
    sketch: Sketch

    def fit(self, part: Part) -> RDP:
        """The tables below go by grid state, and by each step and first observation."""
        alphabet, automaton = part.log.alphabet, self.grid.automaton
        flow = part.shards.ask(partial(traffic, alphabet, partial(states, automaton), part.fold))
        cells = np.arange(automaton.size).reshape(automaton.shape)[:, : alphabet.end_event]
        count = flow.times[cells.ravel()].reshape(cells.shape)
        chance, ending, samples = self._predictions(count)

        listed = (count > 0) | (chance >= np.minimum(0.5 / samples, RARE)) & (samples >= 0.5)
        listed[:, : alphabet.first_event] &= ~_withheld(alphabet, count)[:, alphabet.step_action]
        listed |= _likeliest(alphabet, chance, listed)
        kept = _reachable(automaton, listed)
        source, event = np.nonzero(listed[kept])
        place = kept[source], event
        target = np.searchsorted(kept, automaton[place])
        reward = _rewards(alphabet, flow)[event]
        action = np.append(alphabet.step_action, [START] * len(alphabet.observations))[event]
        begins = (np.diff(source, prepend=-1) | np.diff(action, prepend=0)) != 0
        # The HMM only grades the steps. How often those of each grade end is the log's to say.
        odds = logit(np.clip(ending[place], 1e-4, 1 - 1e-4))
        transitions = Transitions(source, event, count[place], reward)
        table = BeliefTable(
            belief_memory(part.form, transitions, target, self.sketch.size),
            transitions,
            _whole_chances(chance[place], begins),
            np.maximum(np.rint(samples[place]), 1).astype(np.int64),
            np.unique(np.rint(ENDING_GRADES * odds), return_inverse=True)[1],
            self.sketch,
        )
        return with_endings(part, table)

    def _predictions(self, count: Ints) -> tuple[Floats, Floats, Floats]:
        """Each event's chance, its chance of being the last, and its samples."""
        alphabet, beliefs = self.ensemble.alphabet, self.grid.beliefs
        steps = slice(alphabet.first_event)
        chance, ending, samples = np.zeros((3, *count.shape))
        chance[1:, steps], ending[1:, steps] = self.ensemble.predictions(beliefs[1:])
        samples += count[INITIAL].sum()
        samples[1:, steps] = self.ensemble.samples(beliefs[1:])[:, alphabet.step_action]
        chance[INITIAL] = count[INITIAL] / samples[INITIAL]
        return chance, ending, samples


def _likeliest(alphabet: Alphabet, chance: Floats, listed: Bools) -> Bools:
    """The best outcome of each listed choice, which may so far hold only a censored step."""
    firsts = np.searchsorted(alphabet.step_action, np.arange(len(alphabet.actions)))
    steps = slice(alphabet.first_event)
    best = np.maximum.reduceat(chance[:, steps], firsts, axis=1)[:, alphabet.step_action]
    offered = np.logical_or.reduceat(listed[:, steps], firsts, axis=1)[:, alphabet.step_action]
    return np.pad(offered & (chance[:, steps] == best), [(0, 0), (0, len(alphabet.observations))])


def _withheld(alphabet: Alphabet, count: Ints) -> Bools:
    """By grid state and action. An HMM takes actions as given, so it cannot tell by itself."""
    firsts = np.searchsorted(alphabet.step_action, np.arange(len(alphabet.actions)))
    taken = np.add.reduceat(count[:, : alphabet.first_event], firsts, axis=1)
    return withheld(taken, np.outer(taken.sum(axis=1), taken.sum(axis=0)) / taken.sum())


def _reachable(automaton: Ints, listed: Bools) -> Ints:
    source, event = np.nonzero(listed)
    edges = np.ones(len(source)), (source, automaton[source, event])
    graph = csr_array(edges, shape=(len(automaton),) * 2)
    return np.sort(breadth_first_order(graph, INITIAL, return_predecessors=False)).astype(np.int64)


def _rewards(alphabet: Alphabet, flow: Traffic) -> Floats:
    """The mean reward of each event, in any state."""
    times, surplus = (
        np.bincount(table.keys % alphabet.n_events, table.counts, alphabet.n_events)
        for table in (flow.times, flow.surplus)
    )
    return np.asarray(
        event_rewards(alphabet) + surplus * reward_unit(alphabet) / np.maximum(times, 1)
    )


def _whole_chances(chances: Floats, begins: Bools) -> Ints:
    """None is rounded to 0, and a choice's likeliest outcome takes what is left of `CERTAIN`."""
    choice = np.cumsum(begins) - 1
    shares = chances / np.bincount(choice, chances)[choice]
    whole: Ints = np.maximum(CERTAIN * shares, shares > 0).astype(np.int64)
    likeliest = np.lexsort((-whole, choice))[np.flatnonzero(begins)]
    whole[likeliest] += CERTAIN - np.bincount(choice, whole).astype(np.int64)
    return whole
