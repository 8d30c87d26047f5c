"""Arrows of an automaton that the log does not pin down: another target explains it as well."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.core.labels import quoted
from langrdp.counting.stream import CUT, ENDS, GOES_ON
from langrdp.model.compiled import LabelledMDP
from langrdp.model.rdp import RDP
from langrdp.planning.audit.auditor import Audit, Auditor
from langrdp.planning.audit.markov import MarkovValues

AS_WELL = 3.0  # nats that a redirection may lose
HOPELESS = 12.0  # nats after which it is given up
MOST_CELLS = 1_000_000  # states × kinds of step
WORK = 2e7  # steps that are replayed
LEAST_TRAFFIC = 0.01  # of an arrow, in an episode
WORSE, BETTER, PER_ARROW = 9, 2, 3  # redirections that are valued


class _Tables(NamedTuple):
    """By state and kind of step; and the losses, by fate too."""

    target: Ints
    loss: Floats
    move: Ints  # by kind of step


def redirections(auditor: Auditor, audit: Audit) -> Iterator[tuple[str, LabelledMDP]]:
    """The MDPs, each with one arrow redirected, that may change the policy's value most."""
    rdp, values, log = auditor.rdp, audit.values, auditor.log
    mdp, alphabet = rdp.table, rdp.alphabet
    is_merged = mdp and not rdp.memory.hidden_states and isinstance(values, MarkovValues)
    if not (mdp and is_merged) or mdp.n_states * alphabet.first_event > MOST_CELLS:
        return
    tables, visits = _tables(rdp), audit.at.visits(mdp, audit.simulation.weights)
    width = alphabet.n_events
    moves = np.append(tables.move, range(alphabet.first_event, alphabet.end_event))
    arrow = mdp.source * width + moves[mdp.event]
    arrows, first, index = np.unique(arrow, return_index=True, return_inverse=True)
    traffic = np.bincount(index, visits[mdp.choice] * mdp.probability)
    later = values.averaged(audit.simulation.by_time)

    # A stand-in may have tested an arrow that the real log never did, so less of it is believed.
    n = len(log.episode) if auditor.misfit is None else len(log.episode) // 3
    states, kinds = auditor.at.state[:n], rdp.form.step_codes(log.steps)[:n]
    fates = np.append(log.fate[: n - 1], CUT)[:n]
    logged = np.where(kinds < 0, -1, states * width + tables.move[kinds])
    order = np.argsort(logged, kind="stable")
    starts, stops = (np.searchsorted(logged[order], arrows, side) for side in ("left", "right"))
    is_live, found, work = np.diff(mdp.first_choice) > 0, list[tuple[float, int, int]](), WORK
    for i in np.argsort(-traffic / (1 + stops - starts), kind="stable").tolist():
        if traffic[i] < LEAST_TRAFFIC or work <= 0:
            continue
        own = mdp.target[first[i]]
        is_open = is_live if mdp.layers is None else is_live & (mdp.layers == mdp.layers[own])
        others = np.setdiff1d(np.flatnonzero(is_open), [0, own])
        places, (source, move) = order[starts[i] : stops[i]], divmod(arrows[i], width)
        losses, spent = _losses(tables, states, kinds, fates, places, source, move, others)
        others, work = others[losses <= AS_WELL], work - spent
        changes = traffic[i] * (later[others] - later[own])
        ranked = np.argsort(changes, kind="stable")
        found += [(changes[j], i, others[j]) for j in {*ranked[:PER_ARROW], *ranked[-1:]}]
    found.sort()
    for _, i, other in dict.fromkeys([*found[:WORSE], *found[-BETTER:]]):
        action, seen, _ = mdp.step(first[i])
        name = (
            f"a model in which {quoted(action)} and {quoted(seen)} lead from state "
            f"{mdp.source[first[i]]} to state {other}"
        )
        yield name, replace(mdp, target=np.where(index == i, other, mdp.target))


def _tables(rdp: RDP) -> _Tables:
    memory, alphabet = rdp.memory, rdp.alphabet
    state, kind = np.indices((memory.n_states, alphabet.first_event)).reshape(2, -1)
    slots, rows = memory.slots_of(state), rdp.form.of_events(alphabet)[kind]
    steps, times = memory.read(slots, rows), np.full(len(kind), max(rdp.horizon // 2, 1))
    if memory.layers is not None:
        times = np.maximum(memory.layers[state] + 1, 1)
    chance = rdp.outcomes[0].predict(steps).chance
    fates = (rdp.ending.chances_of(0 * kind + fate, steps, times) for fate in (GOES_ON, ENDS, CUT))
    shape = memory.n_states, alphabet.first_event
    losses = -np.log(np.transpose([chance * each for each in fates])).reshape(*shape, -1)
    targets = memory.states_of(memory.advance(slots, rows)).reshape(shape)
    moves = np.arange(alphabet.first_event) if rdp.reads_rewards else alphabet.step_pair
    return _Tables(targets, np.ascontiguousarray(losses), moves)


@kernel
def _losses(
    tables: _Tables,
    states: Ints,
    kinds: Ints,
    fates: Ints,
    places: Ints,
    source: int,
    move: int,
    others: Ints,
) -> tuple[Floats, int]:
    """What the log's likelihood loses if the arrow, taken at `places`, leads to each other.

    The replay that loses most is left out, since a search can bend an arrow to fit any one episode.
    """
    losses, work = np.zeros(len(others)), 0
    for i, other in enumerate(others):
        at, most = -1, 0.0
        for place in places:
            if losses[i] > HOPELESS:
                break
            if place < at:  # the last replay has been here
                continue
            at, state, lost = place, other, 0.0
            while fates[at] == GOES_ON and lost <= most + HOPELESS:
                at, work = at + 1, work + 1
                if state == states[at] or kinds[at] < 0:
                    break
                loss = tables.loss[:, kinds[at], fates[at]]
                lost += loss[state] - loss[states[at]]
                is_arrow = state == source and tables.move[kinds[at]] == move
                state = other if is_arrow else tables.target[state, kinds[at]]
            losses[i], most = losses[i] + min(lost, most), max(lost, most)
    return losses, work
