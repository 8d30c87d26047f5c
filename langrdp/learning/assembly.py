"""From an automaton's traffic to its edges, and to a finished RDP."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.counts import Counts, find
from langrdp.counting.layers import Traffic
from langrdp.counting.runs import traffic
from langrdp.counting.stream import Stream, reward_unit
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.endings import fit_endings
from langrdp.learning.learner import Part
from langrdp.model.endings import Features
from langrdp.model.evidence import Separator
from langrdp.model.rdp import RDP
from langrdp.model.tabular.automaton import Automaton
from langrdp.model.tabular.features import transition_features
from langrdp.model.tabular.table import Table, Transitions
from langrdp.solving.mdp import START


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
    separators: Mapping[int, Separator],
) -> RDP:
    alphabet = part.log.alphabet
    moved = traffic.times.where(traffic.times.keys % alphabet.n_events < alphabet.end_event)
    source, event = np.divmod(moved.keys, alphabet.n_events)
    target = targets[np.searchsorted(edges, source * alphabet.n_moves + alphabet.event_move[event])]
    rewards = np.zeros(alphabet.end_event)
    rewards[: alphabet.first_event] = np.array(alphabet.rewards)[alphabet.step_reward]
    surplus = traffic.surplus[moved.keys] * reward_unit(alphabet) / moved.counts
    states = np.arange(target.max() + 1) * alphabet.n_events
    table = Table.of(
        alphabet,
        part.log.horizon,
        Transitions(source, event, target, moved.counts, rewards[event] + surplus),
        traffic.times[states + alphabet.end_event],
        traffic.times[states + alphabet.cut_event],
        layers,
        separators,
        censored=part.censored,
    )

    def features(transition: Ints) -> Features:
        columns = source[transition], event[transition], target[transition]
        return transition_features(alphabet, table.censored, *columns)

    endings = fit_endings(part, partial(_transitions, table.memory, event), features)
    return RDP.of(replace(table, endings=endings))


def _transitions(memory: Automaton, event: Ints, log: Stream) -> Ints:
    """The number of the transition at each position."""
    n_events = memory.alphabet.n_events
    action, observation = np.full((2, n_events), START)
    action[event], observation[event] = memory.action, memory.observation
    action = action[log.events]
    source = np.roll(memory.run(action, observation[log.events]), 1) * (action != START)
    return find(memory.source * n_events + event, source * n_events + log.events)
