"""AdaCT-H: build the automaton one time step at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from langrdp.core.progress import Progress
from langrdp.counting.counts import Counts
from langrdp.counting.layers import Layer, Traffic, Walk
from langrdp.learning.adact.states import States, promote_or_merge
from langrdp.learning.fitting.tables import assemble, edge_sizes
from langrdp.learning.part import Part
from langrdp.model.evidence import Separator
from langrdp.model.rdp import RDP


def learn_layers(part: Part, compare: Callable[[Layer], States], progress: Progress) -> RDP:
    log, shards = part.log, part.shards
    alphabet, walk = log.alphabet, Walk(log.alphabet, part.fold)
    traffic = [shards.ask(walk.traffic)]
    times = [-1]  # of each state so far
    separators: dict[int, Separator] = {}
    for time in range(log.horizon + 1):
        candidates = edge_sizes(alphabet, traffic[-1].times)
        if not len(candidates.keys):
            break
        walk.edges.append(candidates.keys)
        states = compare(Layer(alphabet, time, log.horizon - time, candidates.counts, shards, walk))
        joined, first = promote_or_merge(candidates.counts, states), len(times)
        walk.targets.append(first + joined)
        times += [time] * (joined.max() + 1)
        for state, separator in states.separators().items():
            separators[first + state] = replace(separator, neighbour=first + separator.neighbour)
        traffic.append(shards.ask(walk.traffic))
        progress("building layers", time + 1, log.horizon + 1)
    total = Traffic(
        Counts.sum([t.times for t in traffic]), Counts.sum([t.surplus for t in traffic])
    )
    edges, targets = np.concatenate(walk.edges), np.concatenate(walk.targets)
    return assemble(part, total, edges, targets, np.array(times), separators)
