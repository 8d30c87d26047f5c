"""Which of a strategy's states share a box: those that differ only in the present stimulus."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from langrdp.core.arrays import Ints
from langrdp.export.chooser.arrows import RARE, shared_by
from langrdp.model.choosers.chooser import Strategy


def stimulus(strategy: Strategy, state: int) -> str:
    """What is always seen in a state, in words, if anything is."""
    automaton = strategy.automaton
    ways_in = np.flatnonzero(((automaton.moves == state) * strategy.traffic).any(axis=0))
    return shared_by(automaton.cues, ways_in, automaton.cues.observed)


def boxes(strategy: Strategy) -> Ints:
    """By state, the first state of its box.

    States share one if the same trial leads to either, by what is seen next. That must leave each
    box with one state for each stimulus, or else every state has its own.
    """
    cues, traffic = strategy.automaton.cues, _common(strategy)
    states = np.arange(len(traffic))
    trial = np.unique(np.delete(cues.codes, cues.observed, axis=1), axis=0, return_inverse=True)[1]
    source, cue = np.nonzero(traffic)
    ways = source * len(trial) + trial.ravel()[cue], strategy.automaton.moves[source, cue]
    leads = coo_array((np.ones(len(cue)), ways), (traffic.size, len(states))).tocsr()
    _, first, box = np.unique(
        connected_components(leads.T @ leads)[1], return_index=True, return_inverse=True
    )
    held = Counter((box[state], stimulus(strategy, state)) for state in states[1:])
    return first[box] if all(seen and n == 1 for (_, seen), n in held.items()) else states


def between_boxes(strategy: Strategy, box: Ints) -> Strategy:
    """Each move leads to the first state of its box. Where any share one, rare moves are gone."""
    traffic = _common(strategy) if len(np.unique(box)) < len(box) else strategy.traffic
    automaton = replace(strategy.automaton, moves=box[strategy.automaton.moves], traffic=traffic)
    return Strategy(automaton, traffic, strategy.table)


def _common(strategy: Strategy) -> Ints:
    """The traffic, without the moves that are too rare to have been learned well."""
    traffic = strategy.traffic
    return np.asarray(traffic * (traffic > 2 * RARE * traffic.sum(axis=1, keepdims=True)))
