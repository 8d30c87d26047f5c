"""The language metric L_X between two logs."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label
from langrdp.counting.counts import Counts
from langrdp.counting.layers import Suffixes
from langrdp.counting.shards import Shard
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.coding import alphabet_for
from langrdp.episodes.log import Log, checked_log
from langrdp.episodes.schema import Columns
from langrdp.languages import BoundFamily, Language, families
from langrdp.metric.membership import Matcher, language_counts


@dataclass(frozen=True)
class Distance:
    """The largest gap between the shares of two logs' episodes that one language holds."""

    value: float
    language: Language
    shares: tuple[float, float]


def distance(episodes_a: Log, episodes_b: Log, family: families.FamilyLike = "X(3, 1)") -> Distance:
    """Compute the language metric L_X between two logs, with each episode as one suffix.

    Args:
        episodes_a, episodes_b: The logs.
        family: The family X, of plain languages.

    Returns:
        A `Distance`: the largest gap between the shares of the logs' episodes that one language
        holds, with that language and its two shares.
    """
    logs = checked_log(episodes_a), checked_log(episodes_b)
    asked = families.family(family)
    asked.refuse_memories("A distance")
    alphabet, codes = _union([log.alphabet for log in logs])
    bound = asked.bind(alphabet)
    if bound.questions or not bound.size:
        raise ArgumentError(f"A distance needs plain languages, and {asked} has questions.")
    if not bound.n_languages:  # none of them can hold a logged episode
        return Distance(0.0, next(asked.languages(alphabet)), (0.0, 0.0))
    ours, theirs = map(partial(_shares, bound), logs, codes)
    index = int(np.argmax(abs(ours - theirs)))
    shares = float(ours[index]), float(theirs[index])
    return Distance(abs(shares[0] - shares[1]), bound.language(index), shares)


def _shares(bound: BoundFamily, log: Log, codes: Ints) -> Floats:
    groups = tuple(replace(group, masks=group.masks[codes]) for group in bound.groups)
    with open_shards(log) as shards:
        counts = shards.ask(partial(_held, Matcher(groups, bound.key)))
    return counts[np.arange(bound.n_languages)] / log.n_episodes


def _held(matcher: Matcher, shard: Shard) -> Counts:
    n = len(shard.load())
    everyone = np.arange(n, dtype=np.int32), np.array([0, n])
    return language_counts(matcher, Suffixes(shard, EVERYTHING, 0, *everyone))


def _aligned(labels: Sequence[Label], own: Columns, other: Columns) -> list[Label]:
    return [other.aligned(own.named(label)) for label in labels]


def _union(alphabets: Sequence[Alphabet]) -> tuple[Alphabet, list[Ints]]:
    """One alphabet for all, and its code for each of their steps."""
    first, bins = alphabets[0], _merged_bins(alphabets)  # the others take its order of columns
    lows, steps, observations = list(bins), [], []
    for own in alphabets:
        acted = _aligned(own.actions, own.schema.actions, first.schema.actions)
        seen = _aligned(own.observations, own.schema.observations, first.schema.observations)
        earned = [lows[bisect(lows, reward) - 1] for reward in own.rewards]
        steps += [(acted[a], seen[o], earned[r]) for a, o, r in own.steps]
        observations += seen
    union, codes = alphabet_for(steps, observations)
    if any(own.reward_bins for own in alphabets):
        union = replace(union, reward_bins=tuple((low, bins[low]) for low in union.rewards))
    union = replace(
        union, action_names=first.action_names, observation_names=first.observation_names
    )
    return union, np.split(np.array(codes), np.cumsum([len(own.steps) for own in alphabets[:-1]]))


def _merged_bins(alphabets: Sequence[Alphabet]) -> dict[float, float]:
    """The greatest reward of each bin, by its least. Bins that overlap become one."""
    spans = (own.reward_bins or zip(own.rewards, own.rewards, strict=True) for own in alphabets)
    bins: list[tuple[float, float]] = []
    for low, high in sorted(span for own in spans for span in own):
        if bins and low <= bins[-1][1]:
            bins[-1] = bins[-1][0], max(high, bins[-1][1])
        else:
            bins.append((low, high))
    return dict(bins)
