"""Any other model of the recoded log, whose state holds the last cue beside its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.labels import Label
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.chooser.recoding import Recoding
from langrdp.model.chooser.strategy import cues_of
from langrdp.model.factored.forest import dependencies
from langrdp.model.factored.predictor import FactoredPredictor
from langrdp.model.hidden.predictor import BeliefTable
from langrdp.model.parts import LOSS_UNIT, Replay, Resumed
from langrdp.solving.mdp import INITIAL


@dataclass(frozen=True, eq=False, repr=False)
class Reader:
    """Cues that agree on all that the inner model asks of them are of one *kind*."""

    recoding: Recoding
    inner: BeliefTable | FactoredPredictor

    @property
    def n_states(self) -> int:
        return 1 + (self.inner.memory.n_states - 1) * len(self._examples)

    @property
    def remembers(self) -> bool:
        beyond = np.delete(self.heeded, self.recoding.observed).any()
        return bool(beyond) or self.inner.memory.n_states > 2

    @cached_property
    def heeded(self) -> Bools:
        columns = np.arange(len(self.recoding.places))
        if isinstance(self.inner, BeliefTable):
            return columns >= 0
        memory, trees = self.inner.memory, [each.tree for each in self.inner.forest.steps]
        needed = dependencies(memory, trees, [], {*memory.form.observations})[0]
        needed |= memory.compiled.columns
        return np.isin(columns, list(needed)) | (memory.form.action in needed)

    def after(self, state: int, choice: Label, cue: int) -> int:
        if state == INITIAL:
            inner = self.inner.memory.follow(INITIAL, None, None)[0]
        else:
            inner, last = self.split(state)
            inner = self.inner.memory.follow(inner, self.recoding.alphabet.actions[last], choice)[0]
        return 1 + (inner - 1) * len(self._examples) + int(self._kind[cue])

    def split(self, state: int) -> tuple[int, int]:
        """The inner model's state, and a cue of the last one's kind."""
        inner, kind = divmod(state - 1, len(self._examples))
        return inner + 1, int(self._examples[kind])

    def choices(self, state: int) -> dict[Label, float]:
        """The chances that it is scored by. Those hold for any cue, even one never met there."""
        pairs, (inner, cue) = self.recoding.every_pair, self.split(state)
        width = len(pairs.observations)
        trials = cue * width + self._choice_codes
        events = np.array([pairs.first_event, *trials, pairs.cut_event], np.int32)
        stream = Stream(events, np.array([0, len(events)]), events[:0])
        losses = self._own_replayer(Resumed.of(stream, inner, 0)).outcome_loss[1:-1]
        return self.recoding.by_action(np.exp(-LOSS_UNIT * losses))

    def visits(self) -> Ints:
        mdp = self.inner.compile()
        steps = mdp.source != INITIAL
        inner = mdp.abstraction.model_states(mdp.source[steps])
        visited = self._numbered(inner, mdp.action[steps])
        return np.bincount(visited, mdp.count[steps], self.n_states).astype(np.int64)

    def replayer(self, alphabet: Alphabet) -> Callable[[Stream], Replay]:
        """For `Recoding.every_pair`, whose steps are numbered by cue and choice."""
        return partial(self._replay, self.inner.replayer(alphabet), alphabet)

    def _replay(
        self, replayer: Callable[[Stream], Replay], alphabet: Alphabet, stream: Stream
    ) -> Replay:
        cues, width = cues_of(alphabet)[stream.events], len(alphabet.observations)
        is_step = stream.events < alphabet.first_event
        if isinstance(stream, Resumed):
            inner, cue = self.split(stream.state)
            events = np.where(is_step, cue * width + stream.events % width, stream.events)
            return replayer(Resumed.of(stream._replace(events=events), inner, stream.time))
        replay = replayer(stream)
        if replay.context is None:
            return replay
        return replay._replace(context=self._numbered(replay.context, cues * is_step) * is_step)

    def _numbered(self, inner: Ints, cues: Ints) -> Ints:
        return np.asarray(1 + (inner.astype(np.int64) - 1) * len(self._examples) + self._kind[cues])

    @cached_property
    def _own_replayer(self) -> Callable[[Stream], Replay]:
        return self.inner.replayer(self.recoding.every_pair)

    @cached_property
    def _choice_codes(self) -> Ints:
        """In `every_pair`, for each observation of the recoded log."""
        labels = self.recoding.alphabet.observations
        return np.array(list(map(self.recoding.every_pair.observation_code, labels)))

    @cached_property
    def _kind(self) -> Ints:
        codes = self.recoding.alphabet.schema.actions.codes * self.heeded
        return np.asarray(np.unique(codes, axis=0, return_inverse=True)[1].ravel())

    @cached_property
    def _examples(self) -> Ints:
        return np.asarray(np.unique(self._kind, return_index=True)[1])
