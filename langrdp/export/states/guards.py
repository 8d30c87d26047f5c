"""The short text on an edge that stands for many steps."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from langrdp.core.labels import Label
from langrdp.export.wording import has_actions, mean_reward, percent, spell, spell_outcome
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL

MOST_LABELS = 3  # on one side of a line
DOMINANT = 0.75  # an outcome with this share of several stands for them all


def guard(rdp: RDP, transitions: Sequence[int]) -> list[str]:
    """Lines of `actions → outcomes` for one state's ascending transitions, the busiest first.

    Every action of a line goes with every outcome of it.
    """
    if transitions and rdp.mdp.source[transitions[0]] == INITIAL:
        first = _outcomes(rdp, transitions, lambda seen, _: spell(seen))
        return [] if first == spell(None) else [first]
    by_action = [list(group) for _, group in groupby(transitions, lambda i: int(rdp.mdp.action[i]))]
    actions: dict[str, list[int]] = defaultdict(list)
    for group in sorted(by_action, key=lambda group: -rdp.mdp.count[group].sum()):
        actions[_outcomes(rdp, group, spell_outcome)].append(rdp.mdp.action[group[0]])
    if not has_actions(rdp.alphabet):
        return list(actions)
    return [f"{spell_actions(rdp, codes)} → {outcomes}" for outcomes, codes in actions.items()]


def spell_actions(rdp: RDP, codes: list[int]) -> str:
    if len(codes) == len(rdp.alphabet.actions) > 1:
        return "any"
    shown = codes if len(codes) <= MOST_LABELS else codes[: MOST_LABELS - 1]
    return _either([spell(rdp.alphabet.actions[code]) for code in sorted(shown)], len(codes))


def _outcomes(rdp: RDP, transitions: Sequence[int], speller: Callable[[Label, float], str]) -> str:
    """The observations that follow one action, each with its mean reward and any chance."""
    codes, index = np.unique(rdp.mdp.observation[transitions], return_inverse=True)
    weights = rdp.mdp.probability[transitions]
    times = np.bincount(index, weights)
    rewards = rdp.mdp.reward[transitions]
    shown = np.argsort(-times, kind="stable")
    if len(codes) > 2 and times.max() >= DOMINANT * times.sum():
        shown = shown[:1]
    elif len(codes) > MOST_LABELS:
        shown = shown[: MOST_LABELS - 1]
    labels = rdp.alphabet.observations
    spelled = [
        speller(labels[codes[i]], mean_reward(rewards[index == i], weights[index == i]))
        + _chance(times[i], " " if has_actions(rdp.alphabet) else ": ")
        for i in sorted(shown)
    ]
    return _either(spelled, len(codes))


def _chance(probability: float, gap: str) -> str:
    return "" if percent(probability) == percent(1) else gap + percent(probability)


def _either(labels: list[str], total: int) -> str:
    return " | ".join(labels if len(labels) == total else [*labels, "…"])
