"""From an automaton's traffic to its edges, and to a finished RDP."""

from collections.abc import Callable
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.counts import Counts
from langrdp.counting.layers import Traffic
from langrdp.counting.runs import traffic
from langrdp.counting.stream import Stream, event_rewards, reward_unit
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.fitting.endings import fit_endings
from langrdp.learning.part import Part
from langrdp.model.evidence import Separator
from langrdp.model.rdp import RDP
from langrdp.model.tables.table import CountedTable, Table
from langrdp.model.tables.transitions import Transitions


def edge_sizes(alphabet: Alphabet, times: Counts) -> Counts:
    """How often each edge was taken, keyed by `state * n_moves + move`."""
    state, event = np.divmod(times.keys, alphabet.n_events)
    moved = event < alphabet.end_event
    edges = state[moved] * alphabet.n_moves + alphabet.event_move[event[moved]]
    return Counts.tally(edges, times.counts[moved])


def assemble_moves(
    part: Part, leaving: Callable[[Ints], Ints], moves: Ints, layers: Ints | None = None
) -> RDP:
    """From the next state by state and move. `leaving` gives the state that each event leaves."""
    alphabet = part.log.alphabet
    counts = part.shards.ask(partial(traffic, alphabet, leaving, part.fold))
    edges = edge_sizes(alphabet, counts.times).keys
    used = np.unique(counts.times.keys // alphabet.n_events)  # the part may miss some states

    def renumbered(keys: Ints, width: int) -> Ints:
        return np.asarray(np.searchsorted(used, keys // width) * width + keys % width)

    tables = counts.times, counts.surplus
    counts = Traffic(*(Counts(renumbered(t.keys, alphabet.n_events), t.counts) for t in tables))
    targets = np.searchsorted(used, moves[np.divmod(edges, alphabet.n_moves)])
    layers = None if layers is None else layers[used]
    return assemble(part, counts, renumbered(edges, alphabet.n_moves), targets, layers, {})


def assemble(
    part: Part,
    traffic: Traffic,
    edges: Ints,
    targets: Ints,
    layers: Ints | None,
    separators: dict[int, Separator],
) -> RDP:
    alphabet = part.log.alphabet
    moved = traffic.times.where(traffic.times.keys % alphabet.n_events < alphabet.end_event)
    source, event = np.divmod(moved.keys, alphabet.n_events)
    target = targets[np.searchsorted(edges, source * alphabet.n_moves + alphabet.event_move[event])]
    surplus = traffic.surplus[moved.keys] * reward_unit(alphabet) / moved.counts
    steps = Transitions(source, event, moved.counts, event_rewards(alphabet)[event] + surplus)
    states = np.arange(target.max() + 1) * alphabet.n_events
    ended, cut = (traffic.times[states + each] for each in (alphabet.end_event, alphabet.cut_event))
    table = CountedTable.of(part.form, steps, target, ended, cut, layers, separators)
    return with_endings(part, table)


def with_endings(part: Part, table: Table) -> RDP:
    rule = fit_endings(part, partial(_taken, table), lambda at: table.features(table.as_steps(at)))
    return table.model(part.log.horizon, rule)


def _taken(table: Table, log: Stream) -> Ints:
    form = table.memory.form
    return table.numbers(table.memory.history(form.of_events(form.alphabet), log))
