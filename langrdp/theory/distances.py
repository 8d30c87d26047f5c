"""μ₀: the least distance between the futures of two different states of one layer."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist

from langrdp import languages
from langrdp.core.arrays import Floats
from langrdp.core.errors import ArgumentError, LimitError
from langrdp.envs import World
from langrdp.languages.families import FamilyLike
from langrdp.theory.minimal import MinimalRDP, Stage, minimal_rdp

NOISE = 1e-9  # two probabilities this close, relatively, are equal
MAX_PREFIX_WORK = 5_000_000  # each is a few seconds
MAX_LANGUAGE_WORK = 3_000_000_000
MAX_PAIRS = 20_000_000

Futures = list[list[dict[int, tuple[float, int]]]]  # [time][state][step]: its chance and target


def distinguishability(world: World, family: FamilyLike | None = None) -> float:
    """Compute μ₀, the least distance between two states of a layer of a world's minimal RDP.

    Args:
        world: The world.
        family: The languages that define the distance. By default it is the prefix distance.

    Returns:
        μ₀. It is 0 if the distance confuses two states, and infinite if no layer has two.
    """
    minimal = minimal_rdp(world)
    if family is None:
        return _prefix_mu0(minimal.stages[1:])
    return _language_mu0(minimal, languages.family(family))


def _prefix_mu0(stages: Sequence[Stage]) -> float:
    futures: Futures = [[{} for _ in range(stage.chances.shape[0])] for stage in stages]
    for states, stage in zip(futures, stages, strict=True):
        columns = stage.source, stage.event, stage.probability, stage.target
        for source, step, chance, target in zip(*(c.tolist() for c in columns), strict=True):
            states[source][step] = chance, target
    least, work = math.inf, 0
    for time, states in enumerate(futures):
        for pair in combinations(range(len(states)), 2):
            for gap, spent in _prefix_gaps(futures, time, pair):
                _check_work(work := work + spent, MAX_PREFIX_WORK)
                if gap >= least:  # this pair is not the closest
                    break
            least = min(least, gap)
    return least


def _prefix_gaps(futures: Futures, time: int, pair: tuple[int, int]) -> Iterator[tuple[float, int]]:
    """Search ever longer prefixes. Yield the largest gap so far, and the work since the last."""
    gap, frontier = 0.0, {(*pair, 1.0, 1.0)}
    while frontier and time < len(futures):
        longer = set()
        for one, other, p, q in frontier:
            ours, theirs = futures[time][one], futures[time][other]
            for step in ours.keys() | theirs.keys():
                (x, here), (y, there) = ours.get(step, (0, -1)), theirs.get(step, (0, -1))
                if not math.isclose(p * x, q * y, rel_tol=NOISE):
                    gap = max(gap, abs(p * x - q * y))
                if x and y and here != there:  # from one state on, a gap can only shrink
                    longer.add((here, there, p * x, q * y))
            yield gap, len(ours) + len(theirs)
        time, frontier = time + 1, {item for item in longer if max(item[2:]) > gap}


def _language_mu0(minimal: MinimalRDP, family: languages.Family) -> float:
    family.refuse_memories("μ₀")
    bound, stages = family.bind(minimal.alphabet), minimal.stages[1:]
    if bound.questions:
        raise ArgumentError(f"μ₀ is defined for plain languages, and {family} holds questions.")
    pairs = [math.comb(stage.chances.shape[0], 2) for stage in stages]
    transitions = sum(len(stage.target) for stage in stages)
    _check_work(sum(pairs), MAX_PAIRS)
    work = sum(
        group.n_languages * (len(group.arcs) * transitions + sum(pairs)) for group in bound.groups
    )
    _check_work(work, MAX_LANGUAGE_WORK)
    gaps = [np.zeros(count) for count in pairs]
    for group in bound.groups:
        for word in range(group.masks.shape[2]):
            for gap, held in zip(gaps[::-1], _held(stages, group, word), strict=True):
                np.maximum(gap, pdist(held, "chebyshev"), out=gap)
    least = float(np.concatenate(gaps).min(initial=math.inf))
    return 0.0 if least < 1e-13 else least  # sums of probabilities are good to about that


def _held(stages: Sequence[Stage], group: languages.Group, word: int) -> Iterator[Floats]:
    """From the last time back: [state, language], the chance that the language holds the suffix."""
    bits = np.arange(min(64, group.n_languages - 64 * word), dtype=np.uint64)
    at_end = group.accepting[:, None, None] * np.ones(len(bits))
    later = at_end.repeat(stages[-1].n_targets, axis=1)  # [DFA state, RDP state, language]
    for stage in reversed(stages):
        n_transitions = len(stage.target)
        total = csr_array((stage.probability, np.arange(n_transitions), stage.chances.indptr))
        now = at_end * (1 - total.sum(axis=1))[:, None]
        for arc, (source, target) in enumerate(group.arcs):
            takes = group.masks[stage.event, arc, word, None] >> bits & np.uint64(1)
            now[source] += total @ (takes * later[target, stage.target])
        later = now
        yield now[0]


def _check_work(work: int, limit: int) -> None:
    if work > limit:
        raise LimitError(
            "The exact μ₀ is out of reach: this world has too many states to compare. "
            "Shorten the horizon, or use a smaller family."
        )
