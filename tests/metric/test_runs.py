"""Automata run over a log, and the folds of it, against plain loops."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from langrdp.counting.runs import event_counts
from langrdp.counting.stream import EVERYTHING, Fold, stream
from langrdp.learning.selection.losses import count_losses
from langrdp.model.replay import Replay
from tests.core.logs import ragged_logs
from tests.metric.plain import as_dict, events_of, shard_of


def random_automata(alphabet, count, seed):
    automata = np.random.default_rng(seed).integers(1, 4, (count, 4, alphabet.n_events), np.int32)
    automata[:, :, alphabet.first_event :] = automata[:, :1, alphabet.first_event :]
    automata[:, :, alphabet.end_event :] = 0
    return automata


def visits(automaton, log):
    """(time, state, event) of all that happens."""
    for events in events_of(log):
        state = 0
        for time, event in enumerate(events):
            yield time, state, event
            state = int(automaton[state, event])


def episodes_in(log, fold):
    events, bounds, _ = stream(shard_of(log), fold)
    return [tuple(part.tolist()) for part in np.split(events, bounds[1:-1])]


@given(ragged_logs(), st.integers(1, 9))
def test_a_stack_of_automata_counts_as_each_would(log, count):
    automata = random_automata(log.alphabet, count, seed=count)
    expected = Counter(
        int(np.ravel_multi_index((index, state, event), automata.shape))
        for index, automaton in enumerate(automata)
        for _, state, event in visits(automaton, log)
    )
    assert as_dict(event_counts(automata, stream(shard_of(log), EVERYTHING).events)) == expected


@given(ragged_logs(), st.integers(0, 3))
def test_losses_cover_the_steps_after_a_time(log, after):
    tables = np.random.default_rng(1).integers(100_000, size=(2, log.alphabet.n_events))
    models = [lambda s, t=t: Replay(t[s.events], 0 * s.events, s.events == 0, None) for t in tables]
    scored = [event for events in events_of(log) for event in events[1 + after : -1]]
    expected = tables[:, scored]
    found = count_losses(models, EVERYTHING, shard_of(log), after=after)
    assert (found.steps, found.unseen[0]) == (len(scored), scored.count(0))
    assert found.sums[:, :, 0].sum(axis=0).tolist() == expected.sum(axis=1).tolist()


@given(ragged_logs(), st.integers(1, 4))
def test_a_fold_of_early_steps_cuts_episodes_off_and_does_not_end_them(log, steps):
    expected = [
        tuple(events)
        if len(events) <= steps + 2
        else (*events[: steps + 1], log.alphabet.cut_event)
        for events in events_of(log)
    ]
    assert episodes_in(log, Fold(steps=steps)) == expected
