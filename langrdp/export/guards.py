"""The short text on an edge that stands for many steps."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from langrdp.core.labels import Label
from langrdp.core.rdp import INITIAL, RDP
from langrdp.export.wording import spell, spell_reward

MOST_LABELS = 3  # on one side of a line
LONGEST_LABEL = 28

Outcome = tuple[int, float]  # an observation's code, and the mean reward that comes with it


def guard(rdp: RDP, arrows: Sequence[int]) -> list[str]:
    """Lines of `actions → outcomes` that cover exactly these arrows, which leave one state.

    Every action of a line goes with every outcome of it. The busiest come first.
    """
    alphabet = rdp.alphabet
    lines = []
    for outcomes, actions in _actions_by_outcomes(rdp, arrows).items():
        seen = [short(alphabet.observations[o]) + spell_reward(r) for o, r in sorted(outcomes)]
        if rdp.arrows.source[arrows[0]] == INITIAL:
            return [] if seen == [short(None)] else [_either(seen)]
        every = len(actions) == len(alphabet.actions) > 1
        acted = "any" if every else _either([short(alphabet.actions[a]) for a in sorted(actions)])
        lines.append(f"{acted} → {_either(seen)}")
    return lines


def short(label: Label) -> str:
    spelled = spell(label)
    return spelled if len(spelled) <= LONGEST_LABEL else spelled[: LONGEST_LABEL - 1] + "…"


def _actions_by_outcomes(rdp: RDP, arrows: Iterable[int]) -> dict[frozenset[Outcome], list[int]]:
    moves: dict[tuple[int, int], list[int]] = defaultdict(list)
    for arrow in sorted(arrows, key=lambda arrow: -rdp.arrows.times[arrow]):
        moves[int(rdp.arrow_action[arrow]), int(rdp.arrow_observation[arrow])].append(arrow)
    outcomes: dict[int, set[Outcome]] = defaultdict(set)
    for (action, observation), alike in moves.items():
        reward = np.average(rdp.arrows.reward[alike], weights=rdp.arrows.times[alike])
        outcomes[action].add((observation, float(f"{reward:.3g}")))
    actions = defaultdict(list)
    for action, its_outcomes in outcomes.items():
        actions[frozenset(its_outcomes)].append(action)
    return actions


def _either(labels: Sequence[str]) -> str:
    return " | ".join(labels if len(labels) <= MOST_LABELS else [*labels[: MOST_LABELS - 1], "…"])
