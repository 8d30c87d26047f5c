"""A table's smoothed predictions of another log's steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.counting.runs import run
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.compiled import LabelledMDP
from langrdp.model.parts import Replay, loss_of
from langrdp.model.tabular.automaton import Automaton
from langrdp.solving.mdp import INITIAL, START

MAX_CELLS = 2**24  # states × events
SMOOTHINGS = (0.02, 0.1, 0.5, 2.0, 8.0, 32.0)


def can_score(n_states: int, alphabet: Alphabet) -> bool:
    return n_states * alphabet.n_events <= MAX_CELLS


@dataclass(frozen=True, eq=False)
class TableReplayer:
    automaton: Ints  # by state and event, as are the next two
    loss: Ints
    unseen: Bools
    ending_loss: Ints  # by state and what follows a step into it: a step, an end or a cut

    @classmethod
    def of(cls, memory: Automaton, mdp: LabelledMDP, alphabet: Alphabet) -> TableReplayer:
        if not can_score(mdp.n_states, alphabet):
            raise LimitError(
                f"Scoring {mdp.n_states:,} states on {alphabet.n_events:,} kinds of step is past "
                f"the limit of {MAX_CELLS:,} for their product. Use a smaller model."
            )
        action, observation, step = translate(alphabet, mdp.alphabet)
        automaton = np.full((mdp.n_states, alphabet.n_events), INITIAL, np.int32)
        loss, unseen = np.zeros_like(automaton), np.zeros(automaton.shape, bool)
        chances = _Chances(mdp, action[: alphabet.first_event], step)
        for states in np.array_split(np.arange(mdp.n_states), automaton.size // 2**18 + 1):
            targets = memory.targets(states[:, None], action, observation)
            automaton[states, : alphabet.end_event] = targets
            loss[states, : alphabet.first_event] = loss_of(chances.at(states))
            unseen[states, : alphabet.first_event] = chances.unseen(states)
        rate, least = mdp.end_probability, 0.5 / (mdp.count[mdp.source != INITIAL].sum() + 1)
        endings = np.maximum(np.transpose([1 - rate, rate, np.ones(len(rate))]), least)
        return cls(automaton, loss, unseen, loss_of(endings))

    def __call__(self, stream: Stream) -> Replay:
        cells, last_step = run(self.automaton, stream.events), self.automaton.shape[1] - 3
        following = np.maximum(np.roll(stream.events, -1) - last_step, 0)
        ending = self.ending_loss[self.automaton.take(cells), following]
        return Replay(self.loss.take(cells), ending, self.unseen.take(cells))


def translate(theirs: Alphabet, ours: Alphabet) -> tuple[Ints, Ints, Ints]:
    """Our codes for the action and observation of each of their events, and for their steps."""

    def codes(found: list[int | None]) -> Ints:
        return np.array([UNKNOWN if code is None else code for code in found])

    action = codes([ours.action_code(label) for label in theirs.actions])[theirs.step_action]
    observations = codes([ours.observation_code(label) for label in theirs.observations])
    reward = codes([ours.reward_code(value) for value in theirs.rewards])[theirs.step_reward]
    known = {triple: code for code, triple in enumerate(ours.steps)}
    triples = np.transpose([action, observations[theirs.step_observation], reward]).tolist()
    return (
        np.append(action, np.full(len(observations), START)),
        np.append(observations[theirs.step_observation], observations),
        codes([known.get(tuple(triple)) for triple in triples]),
    )


class _Chances:
    """A state's frequencies, drawn towards the whole log's so that a surprise costs a finite loss.

    They are drawn as far as best predicts each logged step from all the others. The last columns
    stand for `UNKNOWN`, an action or a step that the model's log never held.
    """

    def __init__(self, mdp: LabelledMDP, action: Ints, step: Ints) -> None:
        alphabet, steps = mdp.alphabet, slice(mdp.first_transition[1], None)
        source, event = mdp.source[steps], mdp.event[steps]
        times = mdp.count[steps]
        self._counts = np.zeros((mdp.n_states, len(alphabet.steps) - UNKNOWN), np.float32)
        self._samples = np.zeros((mdp.n_states, len(alphabet.actions) - UNKNOWN))
        self._counts[source, event] = times
        self._samples[source, mdp.action[steps]] = samples = mdp.samples[steps]

        seen = np.bincount(event, times, self._counts.shape[1]) + 0.5
        total = np.bincount(alphabet.step_action, seen[:UNKNOWN], self._samples.shape[1]) + 1
        share = seen[event] / total[mdp.action[steps]]
        self._weight = max(
            SMOOTHINGS, key=lambda w: times @ np.log((times - 1 + w * share) / (samples - 1 + w))
        )
        self._action, self._step, self._share = action, step, seen[step] / total[action]

    def at(self, states: Ints) -> Floats:
        counts = self._counts[states][:, self._step] + self._weight * self._share
        return np.asarray(counts / (self._samples[states][:, self._action] + self._weight))

    def unseen(self, states: Ints) -> Bools:
        return np.asarray(self._counts[states][:, self._step] == 0)
