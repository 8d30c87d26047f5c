"""What there is to say of a model's few hidden states, as values and in words."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label
from langrdp.core.wording import counted, shortlist
from langrdp.episodes.alphabet import Alphabet
from langrdp.export.wording import (
    has_actions,
    mean_reward,
    percent,
    spell,
    spell_outcome,
    spell_reward,
)
from langrdp.model.rdp import RDP
from langrdp.model.tables.sketch import Sketch

MOST_ACTIONS, MOST_OUTCOMES = 4, 3  # in words; the values hold them all


class Chance(NamedTuple):
    """Of an outcome, given an action."""

    action: Label
    observation: Label
    reward: float
    probability: float


@dataclass(frozen=True)
class HiddenState:
    name: str
    share: float  # of the log's steps
    start: float  # the chance of beginning in it
    outcomes: tuple[tuple[Chance, ...], ...]  # by action, the log's commonest first

    @property
    def title(self) -> str:
        return f"{self.name}: {percent(self.share)} of steps"

    def lines(self, alphabet: Alphabet) -> list[str]:
        """Actions that do the same share a line."""
        actions = defaultdict(list)
        for chances in self.outcomes:
            actions[_spelled(alphabet, chances)].append(chances[0].action)
        if not has_actions(alphabet):
            return list(actions)
        lines = [f"{either(labels)} → {outcomes}" for outcomes, labels in actions.items()]
        if rest := sum(map(len, list(actions.values())[MOST_ACTIONS:])):
            lines[MOST_ACTIONS:] = [f"and {counted(rest, 'rarer action')}"]
        return lines

    def to_dict(self) -> dict[str, Any]:
        outcomes = [chance._asdict() for chances in self.outcomes for chance in chances]
        return {**vars(self), "outcomes": outcomes}


def hidden_states(alphabet: Alphabet, sketch: Sketch) -> list[HiddenState]:
    steps = sketch.counts[: alphabet.first_event].sum(axis=2).T
    starts = sketch.counts[alphabet.first_event : alphabet.end_event].sum(axis=(0, 1))
    actions = np.argsort(-np.bincount(alphabet.step_action, steps.sum(axis=0)), kind="stable")
    return [
        HiddenState(
            ascii_uppercase[state],
            float(counts.sum() / max(steps.sum(), 1)),
            float(starts[state] / max(starts.sum(), 1)),
            _outcomes(alphabet, counts, actions),
        )
        for state, counts in enumerate(steps)
    ]


def overview(rdp: RDP, sketch: Sketch) -> list[str]:
    """What the model is, and how the states that are shown stand to it."""
    lines = [
        f"The model keeps a belief about {sketch.size} hidden states, "
        f"on a grid of {rdp.n_states - 1:,} points."
    ]
    if (shown := sketch.counts.shape[1]) < sketch.size or sketch.fits > 1:
        lines.append(
            f"A single fit with {shown} stands for it here, and keeps "
            f"{percent(sketch.share)} of what the model gains over having no memory."
        )
    return lines


def either(actions: list[Label]) -> str:
    return " | ".join([*map(spell, actions[:MOST_ACTIONS]), *["…"] * (len(actions) > MOST_ACTIONS)])


def _outcomes(alphabet: Alphabet, counts: Ints, actions: Ints) -> tuple[tuple[Chance, ...], ...]:
    tries = np.bincount(alphabet.step_action, counts)
    likeliest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return tuple(
        tuple(
            Chance(*alphabet.step(step), float(counts[step] / tries[action]))
            for step in likeliest[alphabet.step_action[likeliest] == action]
        )
        for action in actions[tries[actions] > 0]
    )


def _spelled(alphabet: Alphabet, chances: tuple[Chance, ...]) -> str:
    """Each observation with its mean reward, the likeliest first; or for numbers, their range."""
    if any(column.ranges for column in alphabet.schema.observations.columns):
        return _usual_values(alphabet, chances)
    alike = defaultdict(list)
    for _, observation, reward, probability in chances:
        alike[observation].append((reward, probability))
    outcomes = []
    for observation, pairs in alike.items():
        rewards, weights = np.transpose(pairs)
        words = spell_outcome(observation, mean_reward(rewards, weights))
        outcomes.append((weights.sum(), words + f" {percent(weights.sum())}" * (len(alike) > 1)))
    return shortlist([words for _, words in sorted(outcomes, reverse=True)], MOST_OUTCOMES)


def _usual_values(alphabet: Alphabet, chances: tuple[Chance, ...]) -> str:
    """For each column, the bins that hold the middle half of its values, or its commonest label."""
    _, seen, rewards, weights = zip(*chances, strict=True)
    side, words = alphabet.schema.observations, []
    codes = side.codes[[alphabet.observation_code(label) or 0 for label in seen]]
    for column, own in zip(side.columns, codes.T, strict=True):
        usual = spell(column.labels[np.bincount(own, weights).argmax()])
        ends = np.array([column.ranges.get(column.labels[code], (np.nan,) * 2) for code in own])
        if (known := ~np.isnan(ends[:, 0])).any():
            quartiles = partial(
                np.quantile, weights=np.array(weights)[known], method="inverted_cdf"
            )
            low, high = quartiles(ends[known, 0], 0.25), quartiles(ends[known, 1], 0.75)
            bounds = [f"above {low:g}"] * int(low > -np.inf) + [f"below {high:g}"] * int(
                high < np.inf
            )
            usual = f"{low:g} to {high:g}" if bounds[1:] else "".join(bounds) or "anything"
        words.append(f"{spell(column.name)} " * side.is_tuple + usual)
    reward = spell_reward(mean_reward(np.array(rewards), np.array(weights)))
    return f"mostly {shortlist(words, MOST_OUTCOMES)}{reward}"
