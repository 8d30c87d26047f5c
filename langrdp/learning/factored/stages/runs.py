"""Run many automata of stages over a sample, skipping from one of their events to the next."""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from langrdp.core.arrays import Ints, Words
from langrdp.core.kernels import kernel
from langrdp.languages.memories import any_of
from langrdp.learning.factored.events import Events
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.stages.edits import FREE, Arcs, canonical, n_stages
from langrdp.patterns.memories import Stages


class Queries(NamedTuple):
    """The steps at which the stage is wanted, in order, each with a cell to be counted in."""

    positions: Ints
    cells: Ints
    n_cells: int
    begins: Ints  # of the episodes that have any
    stops: Ints  # where each of those episodes' queries end

    @classmethod
    def of(cls, sample: ColumnSample, positions: Ints, cells: Ints) -> Queries:
        order, bounds = np.argsort(positions), sample.stream.bounds
        episode = np.searchsorted(bounds, positions[order], side="right") - 1
        episodes, sizes = np.unique(episode, return_counts=True)
        n_cells = int(cells.max()) + 1
        return cls(positions[order], cells[order], n_cells, bounds[episodes], np.cumsum(sizes))


def stage_counts(
    events: Events, queries: Queries, arcs: Arcs, choices: Ints
) -> tuple[Ints, Ints, int]:
    """The choices for the open event; the counts by choice, stage and cell; and the work done."""
    if all(event != FREE for _, event, _ in arcs):
        choices = choices[:1]
    table = np.array(arcs, np.int64).reshape(-1, 3)
    return choices, *_count(events.bits, queries, table, n_stages(arcs), choices)


def closed(arcs: Arcs, event: int) -> Arcs:
    return canonical(tuple((s, event if e == FREE else e, t) for s, e, t in arcs))


def term_of(events: Events, arcs: Arcs) -> Stages:
    """Neighbouring arcs with the same ends are written as one."""
    runs = groupby(arcs, lambda arc: (arc[0], arc[2]))
    patterns = (
        (ends, map(events.pattern, sorted(event for _, event, _ in run))) for ends, run in runs
    )
    return Stages(tuple((*ends, any_of(each)) for ends, each in patterns))


@kernel
def _count(
    bits: Words, queries: Queries, arcs: Ints, n_stages: int, choices: Ints
) -> tuple[Ints, int]:
    positions, cells, n_cells, begins, stops = queries
    counts, work = np.zeros((len(choices), n_stages, n_cells), np.int32), 0
    events, degree = np.zeros((n_stages, len(arcs)), np.int64), np.zeros(n_stages, np.int64)
    targets, one = np.zeros_like(events), np.uint64(1)
    for choice in range(len(choices)):
        degree[:] = 0
        for arc in range(len(arcs)):
            source, event, target = arcs[arc, 0], arcs[arc, 1], arcs[arc, 2]
            if source != target:
                events[source, degree[source]] = choices[choice] if event == FREE else event
                targets[source, degree[source]] = target
                degree[source] += 1
        query = 0
        for episode in range(len(begins)):
            stage, at, stop = 0, begins[episode], stops[episode]
            while query < stop:  # jump to the next event of this stage, or to the word's end
                word, pending = at >> 6, np.uint64(0)
                for arc in range(degree[stage]):
                    pending |= bits[events[stage, arc], word]
                pending >>= np.uint64(at & 63)
                ahead = np.int64(trailing_zeros(pending))  # type: ignore[call-arg]
                at = at + ahead if pending else at | 63
                while query < stop and positions[query] <= at:
                    counts[choice, stage, cells[query]] += 1
                    query += 1
                for arc in range(degree[stage] if pending else 0):
                    if bits[events[stage, arc], word] >> np.uint64(at & 63) & one:
                        stage = targets[stage, arc]
                        break
                at, work = at + 1, work + 8
    return counts, work + len(positions) * len(choices)
