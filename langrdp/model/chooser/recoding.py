"""A log told from the chooser's side, so that any model of outcomes can predict its choices.

In the recoded log a step's action is a *cue*: the step before, or the first observation. Its
observation is the choice that followed. So no feedback stands beside the choice that caused it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.labels import Label, text
from langrdp.counting.counts import Counts
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.episodes import Episodes

UNSEEN = "\0unseen"  # stands for any choice that the log never held


@dataclass(frozen=True, eq=False)
class Recoding:
    logged: Alphabet
    pairs: tuple[tuple[int, int], ...]  # each event of the log, with an action that followed it

    @classmethod
    def of(cls, logged: Alphabet, pairs: Counts) -> Recoding:
        """From the sum of every shard's `pair_counts`."""
        events, actions = np.divmod(pairs.keys, len(logged.actions))
        return cls(logged, tuple(zip(events.tolist(), actions.tolist(), strict=True)))

    def cue(self, action: Label, observation: Label, reward: float | None) -> Label:
        """The columns of the observation, the reward, and those of the action.

        Before the first step the reward is None. Of a bin of rewards it holds one value.
        """
        alphabet, (acted, seen) = self.logged, self.logged.schema
        parts = seen.shape.split(seen.aligned(observation)) or [UNSEEN] * len(seen.columns)
        if reward is None:
            parts = [*parts, *[None] * (1 + len(acted.columns))]
        else:
            own = acted.shape.split(acted.aligned(action)) or [UNSEEN] * len(acted.columns)
            code = alphabet.reward_code(reward)
            nearest = np.abs(np.subtract(alphabet.rewards, reward)).argmin()
            parts = [*parts, alphabet.rewards[nearest if code is None else code], *own]
        return tuple(_leaf(parts[place]) for place in self.places)

    def cues(self, theirs: Alphabet) -> list[Label]:
        """Of each step and first observation of any log."""
        return self._own_cues if theirs is self.logged else self._cues(theirs)

    def _cues(self, theirs: Alphabet) -> list[Label]:
        acted, seen = theirs.schema
        steps = map(theirs.step, range(theirs.first_event))
        return [
            *(self.cue(acted.named(a), seen.named(o), reward) for a, o, reward in steps),
            *(self.cue(None, seen.named(o), None) for o in theirs.observations),
        ]

    @cached_property
    def places(self) -> list[int]:
        """The columns that a cue keeps: the action's, and the others that vary."""
        acted, seen = self.logged.schema
        sizes = [*(len(column.labels) for column in seen.columns), len(self.logged.rewards)]
        own = range(len(sizes), len(sizes) + len(acted.columns))
        return [*(place for place, size in enumerate(sizes) if size > 1), *own]

    @cached_property
    def observed(self) -> list[int]:
        """The columns of a cue that are the observation's."""
        width = len(self.logged.schema.observations.columns)
        return [column for column, place in enumerate(self.places) if place < width]

    @cached_property
    def rewarded(self) -> list[int]:
        """The reward's column, if a cue has it."""
        return [len(self.observed)] * (len(self.logged.rewards) > 1)

    @cached_property
    def names(self) -> list[str]:
        """Of a cue's columns, as the log has them."""
        acted, seen = ([column.name for column in side.columns] for side in self.logged.schema)
        return [[*seen, "reward", *acted][place] for place in self.places]

    @cached_property
    def alphabet(self) -> Alphabet:
        """Of the recoded log."""
        events, actions = np.transpose(self.pairs)
        cues = _by_text([self._own_cues[event] for event in np.unique(events)])
        choices = _by_text([None, *self.logged.actions])
        cue, choice = _codes(self._own_cues, cues), _codes(self.logged.actions, choices)
        steps = np.unique([cue[events], choice[actions], 0 * events], axis=1).T.tolist()
        names = [f"last_{name}" for name in self.names]
        plain = None if self.logged.schema.actions.is_tuple else ("choice",)
        chosen = self.logged.action_names or plain
        return Alphabet(cues, choices, (0.0,), tuple(map(tuple, steps)), None, tuple(names), chosen)

    @cached_property
    def every_pair(self) -> Alphabet:
        """The same cues, each with any choice at all."""
        own = self.alphabet
        choices = _by_text([*own.observations, UNSEEN])
        steps = product(range(len(own.actions)), range(len(choices)), [0])
        return replace(own, observations=choices, steps=tuple(steps))

    @cached_property
    def events(self) -> Ints:
        """The log's event for each cue."""
        cues, events = np.unique(self._own_codes[0], return_index=True)
        return np.asarray(events[cues >= 0])

    def by_action(self, weights: Floats | Ints) -> dict[Label, float]:
        """Weights of the recoded log's observations, as the probability of each action."""
        own = weights[self._own_codes[1]]
        return dict(zip(self.logged.actions, (own / (own.sum() or 1)).tolist(), strict=True))

    def recode(self, episodes: Episodes) -> Episodes:
        """Any part of the log. An ending is no choice, so every episode is merely cut off."""
        own, events = self.alphabet, _preceding(episodes)
        cue, choice = self._own_codes
        keys = cue[events] * len(own.observations) + choice[self.logged.step_action[episodes.steps]]
        steps = np.searchsorted(
            own.step_action * len(own.observations) + own.step_observation, keys
        )
        return replace(
            episodes,
            alphabet=own,
            first=np.zeros_like(episodes.first),
            steps=steps.astype(np.int32),
            ended=np.zeros_like(episodes.ended),
            exact_rewards=None,
        )

    @cached_property
    def _own_cues(self) -> list[Label]:
        return self._cues(self.logged)

    @cached_property
    def _own_codes(self) -> tuple[Ints, Ints]:
        own = self.alphabet
        return _codes(self._own_cues, own.actions), _codes(self.logged.actions, own.observations)


def pair_counts(episodes: Episodes) -> Counts:
    actions = episodes.alphabet.step_action[episodes.steps]
    return Counts.tally(_preceding(episodes) * len(episodes.alphabet.actions) + actions)


def _preceding(episodes: Episodes) -> Ints:
    """The event before each step."""
    events, begun = np.roll(episodes.steps, 1).astype(np.int64), np.diff(episodes.offsets) > 0
    events[episodes.offsets[:-1][begun]] = episodes.alphabet.first_event + episodes.first[begun]
    return events


def _leaf(label: Label) -> Label:
    """One that no schema takes apart any further."""
    return f" {text(label)}" if text(label).startswith("(") else label


def _by_text(labels: list[Label]) -> tuple[Label, ...]:
    spelled = {text(label): label for label in labels}
    return tuple(spelled[spelling] for spelling in sorted(spelled))


def _codes(labels: list[Label] | tuple[Label, ...], known: tuple[Label, ...]) -> Ints:
    codes = {text(label): code for code, label in enumerate(known)}
    return np.array([codes.get(text(label), -1) for label in labels])
