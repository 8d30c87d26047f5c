"""The clearest case of memory in a model: two states that look alike and predict differently."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations
from typing import NamedTuple

from langrdp.core.labels import Label
from langrdp.episodes.alphabet import Step
from langrdp.export.states.traffic import Routes, busiest_first
from langrdp.export.wording import has_actions, spell, spell_step
from langrdp.model.rdp import RDP

MOST_ALIKE = 6  # of the states that follow one observation, the busiest are compared
RECENT = 6  # steps of a history, among which a turning point is sought
STANDARD_ERRORS = 4.0  # many pairs are tried, so a gap must be wide to count


class Contrast(NamedTuple):
    """After the same observation, a step is likelier in one state than in another."""

    clearness: float  # the gap, in standard errors
    transition: int  # the step, as it leaves the state where it is likelier
    other: int
    other_probability: float


def clearest_contrast(rdp: RDP, routes: Routes) -> Contrast | None:
    pairs = (pair for alike in _look_alikes(rdp, routes) for pair in permutations(alike, 2))
    contrasts = (contrast for pair in pairs for contrast in _contrasts(rdp, *pair))
    clear = (contrast for contrast in contrasts if contrast.clearness > STANDARD_ERRORS)
    # Memory that bears on a reward is of more interest than, say, a count of steps.
    return max(clear, key=lambda c: (bool(rdp.mdp.reward[c.transition]), c), default=None)


def turning_point(
    rdp: RDP, routes: Routes, contrast: Contrast
) -> tuple[int | None, str, str] | None:
    """One change to the first state's history that leads to the other state, if one will do.

    It gives how many steps before the last that is, or None for the start, and both versions.
    """
    first, *steps = routes.history(int(rdp.mdp.source[contrast.transition]))
    other_first, *others = routes.history(contrast.other)

    def leads_there(first: Label, steps: list[Step]) -> bool:
        state = rdp.start(first)
        for step in steps:
            state = rdp.step(state, *step)
        return state == contrast.other

    if leads_there(other_first, steps):
        return None, spell(first), spell(other_first)
    for place in reversed(range(len(steps) - 1)[-RECENT:]):
        for other in dict.fromkeys(others[-RECENT:]):
            if leads_there(first, [*steps[:place], other, *steps[place + 1 :]]):
                acts = has_actions(rdp.alphabet)
                return (
                    len(steps) - 1 - place,
                    spell_step(steps[place], acts),
                    spell_step(other, acts),
                )
    return None


def _look_alikes(rdp: RDP, routes: Routes) -> Iterable[list[int]]:
    """States whose typical histories end in the same observation, and at one time if layered."""
    groups: dict[object, list[int]] = defaultdict(list)
    for state in busiest_first(rdp):
        if (transition := routes.last_transition(state)) >= 0:
            time = None if rdp.memory.layers is None else rdp.memory.layers[state]
            groups[time, rdp.mdp.observation[transition]].append(state)
    return (group[:MOST_ALIKE] for group in groups.values())


def _contrasts(rdp: RDP, state: int, other: int) -> Iterator[Contrast]:
    there = rdp.mdp.leaving(other)
    tries = dict(zip(rdp.mdp.action[there], rdp.mdp.samples[there].tolist(), strict=True))
    chances = dict(zip(rdp.mdp.event[there], rdp.mdp.probability[there].tolist(), strict=True))
    for transition in rdp.mdp.transitions(state):
        if m := tries.get(rdp.mdp.action[transition]):
            n, p = rdp.mdp.samples[transition], rdp.mdp.probability[transition]
            q = chances.get(rdp.mdp.event[transition], 0.0)
            # Hoeffding's bound on the standard error, which thin counts cannot make small.
            yield Contrast(2 * (p - q) / (1 / n + 1 / m) ** 0.5, transition, other, q)
