"""The clearest case of memory in a model: two states that look alike and predict differently."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations
from typing import NamedTuple

from langrdp.export.traffic import Routes, busiest_first
from langrdp.model.rdp import RDP

MOST_ALIKE = 6  # of the states that follow one observation, the busiest are compared
STANDARD_ERRORS = 4.0  # many pairs are tried, so a gap must be wide to count


class Contrast(NamedTuple):
    """After the same observation, a step is likelier in one state than in another."""

    clearness: float  # the gap, in standard errors
    arrow: int  # the step, as it leaves the state where it is likelier
    other: int
    other_probability: float


def clearest_contrast(rdp: RDP, routes: Routes) -> Contrast | None:
    pairs = (pair for alike in _look_alikes(rdp, routes) for pair in permutations(alike, 2))
    contrasts = (contrast for pair in pairs for contrast in _contrasts(rdp, *pair))
    clear = (contrast for contrast in contrasts if contrast.clearness > STANDARD_ERRORS)
    # Memory that bears on a reward is of more interest than, say, a count of steps.
    return max(clear, key=lambda c: (bool(rdp.arrows.reward[c.arrow]), c), default=None)


def _look_alikes(rdp: RDP, routes: Routes) -> Iterable[list[int]]:
    """States whose typical histories end in the same observation, and at one time if layered."""
    groups: dict[object, list[int]] = defaultdict(list)
    for state in busiest_first(rdp):
        if (arrow := routes.last_arrow(state)) >= 0:
            time = None if rdp.layers is None else rdp.layers[state]
            groups[time, rdp.arrow_observation[arrow]].append(state)
    return (group[:MOST_ALIKE] for group in groups.values())


def _contrasts(rdp: RDP, state: int, other: int) -> Iterator[Contrast]:
    there = rdp.leaving(other)
    tries = dict(zip(rdp.arrow_action[there], rdp.arrow_tries[there].tolist(), strict=True))
    times = dict(zip(rdp.arrows.event[there], rdp.arrows.times[there].tolist(), strict=True))
    for arrow in range(rdp.first_arrow[state], rdp.first_arrow[state + 1]):
        if m := tries.get(rdp.arrow_action[arrow]):
            n, p = rdp.arrow_tries[arrow], rdp.arrow_probability[arrow]
            q = times.get(rdp.arrows.event[arrow], 0) / m
            # Hoeffding's bound on the standard error, which thin counts cannot make small.
            yield Contrast(2 * (p - q) / (1 / n + 1 / m) ** 0.5, arrow, other, q)
