"""A table's smoothed predictions of another log's steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.counts import Counts
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.compiled import LabelledMDP
from langrdp.model.parts import Replay, loss_of
from langrdp.model.tabular.automaton import Automaton
from langrdp.solving.mdp import START

SMOOTHINGS = (0.02, 0.1, 0.5, 2.0, 8.0, 32.0)


@dataclass(frozen=True, eq=False)
class TableReplayer:
    """A state's frequencies, drawn towards the whole log's so that a surprise costs a finite loss.

    They are drawn as far as best predicts each logged step from all the others.
    """

    memory: Automaton
    action: Ints  # the model's code for each event of the other log, as are the next two
    observation: Ints
    step: Ints
    share: Floats  # of each event, among the steps with its action in the model's log
    weight: float  # of those shares, in steps
    counts: Counts  # keyed by `step * n_states + state`
    samples: Counts  # keyed by `action * n_states + state`
    ending_loss: Ints  # by state and what follows a step into it: a step, an end or a cut

    @classmethod
    def of(cls, memory: Automaton, mdp: LabelledMDP, alphabet: Alphabet) -> TableReplayer:
        ours, steps = mdp.alphabet, slice(mdp.first_transition[1], None)
        source, event, times = mdp.source[steps], mdp.event[steps], mdp.count[steps]
        taken, samples = mdp.action[steps], mdp.samples[steps]
        # The last places stand for `UNKNOWN` and `START`.
        seen = np.bincount(event, times, len(ours.steps) - UNKNOWN) + 0.5
        total = np.bincount(ours.step_action, seen[:UNKNOWN], len(ours.actions) - UNKNOWN) + 1
        share = seen[event] / total[taken]
        weight = max(
            SMOOTHINGS, key=lambda w: times @ np.log((times - 1 + w * share) / (samples - 1 + w))
        )
        action, observation, step = (
            np.pad(codes, (0, alphabet.n_events - len(codes)), constant_values=UNKNOWN)
            for codes in translate(alphabet, ours)
        )
        rate, least = mdp.end_probability, 0.5 / (times.sum() + 1)
        endings = np.maximum(np.transpose([1 - rate, rate, np.ones(len(rate))]), least)
        return cls(
            memory,
            *(action, observation, step),
            seen[step] / total[action],
            weight,
            Counts.tally(event * mdp.n_states + source, times),
            Counts.tally(taken * mdp.n_states + source, times),
            loss_of(endings),
        )

    def __call__(self, stream: Stream) -> Replay:
        events, n_states = stream.events, self.memory.n_states
        action = self.action[events]
        after = self.memory.run(action, self.observation[events])
        before = np.roll(after, 1)
        counts = self.counts[np.maximum(self.step[events] * n_states + before, -1)]
        samples = self.samples[np.maximum(action * n_states + before, -1)]
        chances = (counts + self.weight * self.share[events]) / (samples + self.weight)
        following = np.maximum(np.roll(events, -1) - (len(self.action) - 3), 0)
        return Replay(loss_of(chances), self.ending_loss[after, following], counts == 0)


def translate(theirs: Alphabet, ours: Alphabet) -> tuple[Ints, Ints, Ints]:
    """Our codes for the action and observation of each of their events, and for their steps."""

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
        codes([known.get(tuple(triple)) for triple in triples]),
    )
