"""Run a whole automaton over a shard, and count what happens along the way.

An automaton is a table of the next state by state and event. A first observation leads to the
same state from everywhere and an ending leads to state 0, so one loop runs over all episodes.
"""

from collections.abc import Callable

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.kernels import kernel, subkernel
from langrdp.counting.counts import Counts
from langrdp.counting.layers import Traffic
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, stream
from langrdp.episodes.alphabet import Alphabet


def event_counts(automata: Ints, events: Ints) -> Counts:
    """How often each event happens in each state, of one automaton or of a stack of them.

    A key is a place in the flattened argument.
    """
    stack = automata.reshape(-1, *automata.shape[-2:])
    n, n_states, width = stack.shape
    firsts = np.arange(n) * n_states * width
    row_of = stack.astype(np.uint32)
    row_of *= width
    row_of += firsts.astype(np.uint32)[:, None, None]
    counts = np.zeros(stack.size, np.uint32)
    _count_events(row_of.ravel(), firsts, events, counts)
    return Counts.of(counts)


def traffic(
    alphabet: Alphabet, leaving: Callable[[Ints], Ints], fold: Fold, shard: Shard
) -> Traffic:
    """What happens in each state of any memory. `leaving` gives the state that an event leaves."""
    events, _, surplus = stream(shard, fold)
    keys = leaving(events).astype(np.int64) * alphabet.n_events + events
    return Traffic(Counts.tally(keys), Counts.tally(keys[: len(surplus)], surplus.astype(int)))


def states(automaton: Ints, events: Ints) -> Ints:
    """The state that each event leaves."""
    return np.asarray(run(automaton, events) // automaton.shape[1])


@kernel
def run(automaton: Ints, events: Ints) -> Ints:
    """Each position's `state * n_events + event`, for the state that the event leaves."""
    table, width = automaton.ravel(), automaton.shape[1]
    cells, state = np.empty(len(events), np.int32), 0
    for position, event in enumerate(events):
        cells[position] = cell = state * width + event
        state = table[np.uint64(cell)]
    return cells


@kernel
def _count_events(row_of: Ints, firsts: Ints, events: Ints, counts: Ints) -> None:
    """`row_of` gives each cell's next row, and `firsts` each automaton's first."""
    n = len(firsts)
    for i in range(0, n - n % 4, 4):  # four at once, since each waits on its own last lookup
        a, b, c, d = firsts[i], firsts[i + 1], firsts[i + 2], firsts[i + 3]
        for event in events:
            a, b = _take(counts, row_of, a + event), _take(counts, row_of, b + event)
            c, d = _take(counts, row_of, c + event), _take(counts, row_of, d + event)
    for i in range(n - n % 4, n):
        row = firsts[i]
        for event in events:
            row = _take(counts, row_of, row + event)


@subkernel
def _take(counts: Ints, row_of: Ints, cell: int) -> int:
    counts[np.uint64(cell)] += np.uint32(1)
    return int(row_of[np.uint64(cell)])
