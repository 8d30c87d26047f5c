"""A log as plain lists, on which the kernels' answers are worked out again by loops."""

from collections import defaultdict
from functools import cache

import numpy as np

from langrdp.counting.layers import Suffixes
from langrdp.counting.shards import Shard
from langrdp.counting.spill import Scratch
from langrdp.counting.stream import EVERYTHING


def as_dict(table):
    return dict(zip(table.keys.tolist(), table.counts.tolist(), strict=True))


def shard_of(log):
    return Shard(lambda: log, Scratch())


def events_of(log):
    """Each episode's event codes: its first observation, its steps and its ending."""
    alphabet, episodes = log.alphabet, []
    for i in range(len(log)):
        steps = log.steps[log.offsets[i] : log.offsets[i + 1]].tolist()
        ending = alphabet.end_event if log.ended[i] else alphabet.cut_event
        episodes.append([alphabet.first_event + int(log.first[i]), *steps, ending])
    return episodes


def positions_of(log):
    """{position in the stream: (episode, time)}, for each position that has a suffix."""
    places = [(i, t) for i, trace in enumerate(log) for t in [*range(len(trace)), None]]
    return {position: place for position, place in enumerate(places) if place[1] is not None}


def flattened(groups):
    """Lists as one array, and where each begins in it."""
    members = np.array([member for group in groups for member in group], np.int32)
    return members, np.cumsum([0, *map(len, groups)])


def candidates_of(log, time, count):
    """The suffixes at a time, dealt to `count` candidates: for a query, and as lists of steps."""
    longest_first = [trace for trace in sorted(log, key=len, reverse=True) if len(trace) > time]
    groups = [range(first, len(longest_first), count) for first in range(count)]
    plain = [[tuple(longest_first[i][time + 1 :]) for i in group] for group in groups]
    return Suffixes(shard_of(log), EVERYTHING, time, *flattened(groups)), plain


def acceptor(language, alphabet):
    """Whether the language's automata-lib DFA accepts a tuple of steps."""
    dfa = language.to_dfa(alphabet)
    return cache(lambda steps: dfa.accepts_input(alphabet.word([alphabet.observations[0], *steps])))


def prefixes_of(suffixes):
    counts = defaultdict(int)
    for suffix in suffixes:
        for length in range(1, len(suffix) + 1):
            counts[suffix[:length]] += 1
    return counts
