"""Logged episodes that break a property, which are counterexamples whatever the model."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.counting.runs import run
from langrdp.counting.shards import Shard, Shards
from langrdp.counting.stream import Fold, stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.episodes import Episodes
from langrdp.languages import CodedDFA
from langrdp.model.policies.controller import Controller

MOST_TRIED = 5_000  # of the shortest violations, for one in which the log acts as a policy does


class Witness(NamedTuple):
    """An episode that breaks the property. Its first four fields sort alike for any shards."""

    is_whole: bool  # or else it is a start that fails whatever follows
    steps: int
    rank: float
    hash: int
    trace: list[Any]
    key: Any


def witnesses(
    shards: Shards, alphabet: Alphabet, dfa: CodedDFA, horizon: float, policy: Controller | None
) -> list[Witness]:
    most = MOST_TRIED if policy else 1
    fold = Fold(steps=int(min(horizon, 2**62)))
    found = shards.ask(partial(_violations, by_event(alphabet, dfa), dfa, fold, most))
    return sorted(found, key=lambda witness: witness[:4])[:most]


def follows(policy: Controller | None, alphabet: Alphabet, trace: list[Any]) -> bool:
    """Whether the policy could have taken each of the trace's actions."""
    if policy is None:
        return True
    acted, seen = (side.named if policy.alphabet else _as_it_is for side in alphabet.schema)
    codes = (policy.alphabet or alphabet).action_code
    memory = policy.start(seen(trace[0]))
    for t, (action, observation, reward) in enumerate(trace[1:]):
        code = codes(acted(action))
        if code is None or all(codes(own) != code for own, _ in policy.choices(memory, t)):
            return False
        memory = policy.step(memory, acted(action), seen(observation), reward)
    return True


def by_event(alphabet: Alphabet, dfa: CodedDFA) -> Ints:
    """The DFA as an automaton for a stream. An ending leads to state 0."""
    table = np.zeros((len(dfa.next), alphabet.n_events), np.int32)
    table[:, : alphabet.first_event] = dfa.next
    table[:, alphabet.first_event : alphabet.end_event] = dfa.start
    return table


def _as_it_is(label: Any) -> Any:
    return label


class Fates(NamedTuple):
    """By episode. One that was cut off may be neither broken nor kept."""

    is_broken: Bools
    is_kept: Bools
    is_doomed: Bools  # broken by a start that fails whatever follows
    steps: Ints  # of that start, or of the whole episode


def fates(table: Ints, dfa: CodedDFA, fold: Fold, shard: Shard) -> Fates:
    episodes, log = shard.load(), stream(shard, fold)
    after, times = table.ravel()[run(table, log.events)], log.times()
    ends, lengths = log.bounds[1:] - 1, np.diff(log.bounds) - 2
    is_doomed = dfa.doomed[after[ends - 1]]
    is_over = (log.events[ends] == episodes.alphabet.end_event) | (lengths == fold.steps)
    doomed_at = np.minimum.reduceat(np.where(dfa.doomed[after], times, len(times)), log.bounds[:-1])
    matches = dfa.accepting[after[ends - 1]]
    is_kept = dfa.safe[after[ends - 1]] | is_over & matches
    steps = np.where(is_doomed, doomed_at, lengths)
    return Fates(is_doomed | is_over & ~matches, is_kept, is_doomed, steps)


def keys_of(episodes: Episodes, chosen: list[int]) -> list[Any]:
    """As the log had them. A key of several columns is a dict."""
    if episodes.as_logged.is_excerpt or not chosen:
        return [None] * len(chosen)
    keys = episodes.key_frame()[chosen].to_dicts()
    return [key if len(key) > 1 else next(iter(key.values())) for key in keys]


def _violations(table: Ints, dfa: CodedDFA, fold: Fold, most: int, shard: Shard) -> list[Witness]:
    episodes, (is_broken, _, is_doomed, steps) = shard.load(), fates(table, dfa, fold, shard)
    broken = np.flatnonzero(is_broken)
    order = ~is_doomed, steps, episodes.ranks, episodes.keys
    chosen = broken[np.lexsort([column[broken] for column in order[::-1]])[:most]].tolist()
    return [
        Witness(
            not is_doomed[i],
            int(steps[i]),
            float(episodes.ranks[i]),
            int(episodes.keys[i]),
            episodes[i][: steps[i] + 1],
            key,
        )
        for i, key in zip(chosen, keys_of(episodes, chosen), strict=True)
    ]
