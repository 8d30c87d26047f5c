"""A table's smoothed predictions of another log's steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.counts import Counts, find
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.endings import EndingRule, ending_losses
from langrdp.model.parts import Replay, Resumed, loss_of
from langrdp.model.tabular.automaton import Automaton, majority
from langrdp.model.tabular.censoring import censored_forms
from langrdp.solving.mdp import INITIAL, START

SMOOTHINGS = (32.0, 8.0, 2.0, 0.5, 0.1, 0.02)  # in steps; of those that do as well, the first

Tally: TypeAlias = tuple[Floats, Ints]  # how often some steps were logged, and their actions


@dataclass(frozen=True, eq=False)
class Frequencies:
    """Of the steps in each context."""

    context: Ints  # of each state
    keys: Ints  # `step * n_states + context`
    counts: Floats  # of each key, and then a 0
    samples: Counts  # keyed by `action * n_states + context`

    @classmethod
    def of(cls, context: Ints, keys: Ints, counts: Floats, samples: Counts) -> Frequencies:
        """From keys that go by state."""

        def pooled(keys: Ints) -> Ints:
            return keys - keys % len(context) + context[keys % len(context)]

        keys, index = np.unique(pooled(keys), return_inverse=True)
        counts = np.append(np.bincount(index, counts), 0)
        return cls(context, keys, counts, Counts.tally(pooled(samples.keys), samples.counts))

    def at(self, state: Ints, action: Ints, step: Ints) -> Tally:
        """How often each step was logged in its state's context, and how often its action was."""
        context, n = self.context[state], len(self.context)
        counts = self.counts[find(self.keys, np.maximum(step * n + context, -1))]
        return counts, self.samples[np.maximum(action * n + context, -1)]


@dataclass(frozen=True, eq=False)
class TableReplayer:
    """A state's frequencies, smoothed so that a surprise costs a finite loss.

    They are drawn towards those of other states with the same usual last observation, and those
    towards the whole log's, each as far as best predicts a logged step from all the others.
    """

    memory: Automaton
    action: Ints  # the model's code for each event of the other log, as are the next three
    observation: Ints
    reward: Ints
    step: Ints
    share: Floats  # of each event, among the steps with its action in the model's log
    levels: tuple[Frequencies, ...]  # the last is by state
    weights: tuple[float, ...]
    endings: EndingRule | Floats  # or a rate for each state arrived in
    first: Floats  # of each first observation; the last places are for `UNKNOWN`

    @classmethod
    def of(
        cls,
        memory: Automaton,
        event: Ints,
        uncensored: Floats,
        censored: bool,
        endings: EndingRule | Floats,
        alphabet: Alphabet,
    ) -> TableReplayer:
        """The arrays go by the memory's moves, and `alphabet` is the other log's."""
        ours, steps, n_states = memory.alphabet, memory.action != START, memory.n_states
        source, taken, event, times = (
            column[steps] for column in (memory.source, memory.action, event, memory.count)
        )
        samples = Counts.tally(taken * n_states + source, times)
        keys, counts = event * n_states + source, uncensored[steps]
        # The last places stand for `UNKNOWN` and `START`.
        seen = np.bincount(event, times, len(ours.steps) - UNKNOWN) + 0.5
        total = np.bincount(ours.step_action, seen[:UNKNOWN], len(ours.actions) - UNKNOWN) + 1
        share = seen[event] / total[taken]
        if censored:  # such a step is as likely as all that it could be
            forms = censored_forms(ours)
            known = forms[event] >= 0
            keys = np.append(keys, (forms[event] * n_states + source)[known])
            counts = np.append(counts, counts[known])
            np.add.at(seen, forms[forms >= 0], seen[np.flatnonzero(forms >= 0)])
        usual = np.zeros(n_states, np.int64)
        np.put(usual, *majority(memory.target, memory.observation, memory.count))
        contexts = np.unique(usual, return_inverse=True)[1], np.arange(n_states)
        levels = [Frequencies.of(context, keys, counts, samples) for context in contexts]
        weights = _best_weights(share, [each.at(source, taken, event) for each in levels], times)
        action, observation, reward, step = (
            np.pad(codes, (0, alphabet.n_events - len(codes)), constant_values=UNKNOWN)
            for codes in translate(alphabet, ours)
        )
        codes = action, observation, reward, step
        width, starts = len(ours.observations) - UNKNOWN, memory.action == START
        first = np.bincount(memory.observation[starts], memory.count[starts], width) + 0.5 / width
        shares = seen[step] / total[action]
        return cls(memory, *codes, shares, tuple(levels), weights, endings, first / first.sum())

    def __call__(self, stream: Stream) -> Replay:
        events = stream.events
        action, observation = self.action[events], self.observation[events]
        target = self.memory.run(action, observation)
        source = np.where(action == START, INITIAL, np.roll(target, 1))
        if isinstance(stream, Resumed):
            source = np.where(action == START, INITIAL, stream.state)
            target = self.memory.targets(source, action, observation)
        tallies = [level.at(source, action, self.step[events]) for level in self.levels]
        chances = _smoothed(self.share[events], tallies, self.weights)
        firsts = stream.bounds[:-1]
        chances[firsts] = self.first[observation[firsts]]
        fates = stream.fates(len(self.action) - 2)
        if isinstance(self.endings, EndingRule):
            labels = {"action": action, "observation": observation, "reward": self.reward[events]}
            features = {**labels, "source": source, "target": target}
            ending = self.endings.losses(features, stream.times(), fates)
        else:
            least = 0.5 / (self.levels[-1].samples.counts.sum() + 1)
            ending = ending_losses(np.clip(self.endings, least, 1 - least))[
                target * (action != START), fates
            ]
        return Replay(loss_of(chances), ending, tallies[-1][0] == 0, source)


def _smoothed(share: Floats, tallies: list[Tally], weights: Sequence[float]) -> Floats:
    """Each level is drawn towards the one before, which leaves out the steps of the next."""
    inner = [*tallies[1:], (np.zeros(1), np.zeros(1, np.int64))]
    for (counts, samples), (own, tries), weight in zip(tallies, inner, weights, strict=True):
        share = (counts - own + weight * share) / (samples - tries + weight)
    return share


def _best_weights(share: Floats, tallies: list[Tally], times: Ints) -> tuple[float, ...]:
    """Those under which each logged step is likeliest, given all the others."""
    own = np.minimum(tallies[-1][0], 1)
    others = [(counts - own, samples - 1) for counts, samples in tallies]

    def likelihood(weights: tuple[float, ...]) -> float:
        return round(float(times @ np.log(_smoothed(share, others, weights))), 6)

    return max(product(SMOOTHINGS, repeat=len(tallies)), key=likelihood)


def translate(theirs: Alphabet, ours: Alphabet) -> tuple[Ints, Ints, Ints, Ints]:
    """Our codes for the action and observation of each of their events, then for each step's reward
    and for the step itself.
    """

    def codes(found: list[int | None]) -> Ints:
        return np.array([UNKNOWN if code is None else code for code in found])

    acted, seen = ours.codes_of(theirs)
    action, observations = codes(acted)[theirs.step_action], codes(seen)
    reward = codes([ours.reward_code(value) for value in theirs.rewards])[theirs.step_reward]
    known = {triple: code for code, triple in enumerate(ours.steps)}
    triples = np.transpose([action, observations[theirs.step_observation], reward]).tolist()
    return (
        np.append(action, np.full(len(observations), START)),
        np.append(observations[theirs.step_observation], observations),
        reward,
        codes([known.get(tuple(triple)) for triple in triples]),
    )
