"""Small changes to an automaton of stages.

An automaton is its arcs: (stage, event, next stage). An edit may leave one event open, as `FREE`.
"""

from collections.abc import Iterator
from itertools import combinations, product
from typing import TypeAlias

Arc: TypeAlias = tuple[int, int, int]
Arcs: TypeAlias = tuple[Arc, ...]

FREE = -1
MAX_STAGES = 12


def n_stages(arcs: Arcs) -> int:
    return 1 + max((max(source, target) for source, _, target in arcs), default=0)


def canonical(arcs: Arcs) -> Arcs:
    """Without arcs that can never be taken, and with stages numbered as they are first reached."""
    leads: dict[tuple[int, int], int] = {}
    for source, event, target in arcs:
        if source != target:
            leads.setdefault((source, event), target)
    ordered, number, kept = sorted(leads.items(), key=lambda arc: -arc[0][1]), {0: 0}, []
    for stage in (reached := [0]):
        for (source, event), target in ordered:
            if source == stage:
                if target not in number:
                    number[target] = len(number)
                    reached.append(target)
                kept.append((number[source], event, number[target]))
    return tuple(kept)


def edits(arcs: Arcs) -> Iterator[Arcs]:
    yield from simplifications(arcs)
    yield from _rewirings(arcs)
    if n_stages(arcs) + 2 <= MAX_STAGES:
        yield from _new_stages(arcs)


def simplifications(arcs: Arcs) -> Iterator[Arcs]:
    """Drop an arc, or make two stages one."""
    for i in range(len(arcs)):
        yield arcs[:i] + arcs[i + 1 :]
    for kept, gone in combinations(range(n_stages(arcs)), 2):
        renamed = {gone: kept}
        yield tuple((renamed.get(s, s), event, renamed.get(t, t)) for s, event, t in arcs)


def _rewirings(arcs: Arcs) -> Iterator[Arcs]:
    stages = range(n_stages(arcs))
    for source, target in product(stages, stages):
        if source != target:
            yield ((source, FREE, target), *arcs)
    for target in stages[: len(stages) * (len(stages) > 2)]:  # a reset, from wherever it is
        yield (*((source, FREE, target) for source in stages), *arcs)
    for i, (source, event, target) in enumerate(arcs):
        others = arcs[:i] + arcs[i + 1 :]
        yield ((source, FREE, target), *others)
        yield from (((source, event, other), *others) for other in stages if other != target)
    for event in sorted({event for _, event, _ in arcs}):
        own = [(source, FREE, target) for source, e, target in arcs if e == event]
        if len(own) > 1:  # another event that does the same, as well or instead
            yield (*own, *arcs)
            yield (*own, *(arc for arc in arcs if arc[1] != event))


def _new_stages(arcs: Arcs) -> Iterator[Arcs]:
    new = n_stages(arcs)
    for source in range(new):
        yield ((source, FREE, new), *arcs)
        yield ((source, FREE, new), (new, FREE, source), *arcs)  # a switch
        if leaving := [(new, event, target) for s, event, target in arcs if s == source]:
            yield ((source, FREE, new), *leaving, *arcs)
    for source, target in sorted({(source, target) for source, _, target in arcs}):
        events = [event for s, event, t in arcs if (s, t) == (source, target)]
        others = tuple(arc for arc in arcs if (arc[0], arc[2]) != (source, target))
        before = ((source, FREE, new), *((new, event, target) for event in events))
        after = (*((source, event, new + 1) for event in events), (new + 1, FREE, target))
        yield before + others
        yield after + others
        yield before + after + others  # both are needed, in either order
        if leaving := [(new + 1, event, t) for s, event, t in arcs if s == target]:
            yield (*after, *leaving, *others)  # the stage between can be undone as the next can
    for (source, first, middle), (via, second, target) in product(arcs, arcs):
        if middle == via and target != source:  # allow two stages in the other order
            yield ((source, second, new), (new, first, target), *arcs)
