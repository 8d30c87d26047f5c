"""From an automaton's traffic to its edges, and to a finished RDP."""

from collections.abc import Mapping

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.counts import Counts
from langrdp.counting.layers import Traffic
from langrdp.counting.stream import reward_unit
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.log import Log
from langrdp.model.evidence import Separator
from langrdp.model.rdp import RDP
from langrdp.model.tabular.table import Table, Transitions


def edge_sizes(alphabet: Alphabet, times: Counts) -> Counts:
    """How often each edge was taken, keyed by `state * n_moves + move`."""
    state, event = np.divmod(times.keys, alphabet.n_events)
    moved = event < alphabet.end_event
    edges = state[moved] * alphabet.n_moves + alphabet.event_move[event[moved]]
    return Counts.tally(edges, times.counts[moved])


def assemble(
    log: Log,
    traffic: Traffic,
    edges: Ints,
    targets: Ints,
    layers: Ints | None,
    separators: Mapping[int, Separator],
) -> RDP:
    alphabet = log.alphabet
    moved = traffic.times.where(traffic.times.keys % alphabet.n_events < alphabet.end_event)
    source, event = np.divmod(moved.keys, alphabet.n_events)
    target = targets[np.searchsorted(edges, source * alphabet.n_moves + alphabet.event_move[event])]
    rewards = np.zeros(alphabet.end_event)
    rewards[: alphabet.first_event] = np.array(alphabet.rewards)[alphabet.step_reward]
    surplus = traffic.surplus[moved.keys] * reward_unit(alphabet) / moved.counts
    states = np.arange(target.max() + 1) * alphabet.n_events
    table = Table.of(
        alphabet,
        log.horizon,
        Transitions(source, event, target, moved.counts, rewards[event] + surplus),
        traffic.times[states + alphabet.end_event],
        traffic.times[states + alphabet.cut_event],
        layers,
        separators,
    )
    return RDP.of(table)
