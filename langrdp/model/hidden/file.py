"""The section of the model file that holds a grid of beliefs."""

from __future__ import annotations

from typing import Annotated

import msgspec
import numpy as np

from langrdp.episodes.alphabet import Alphabet
from langrdp.model.endings import EndingRule
from langrdp.model.hidden.predictor import CERTAIN, BeliefTable
from langrdp.model.hidden.sketch import MOST_SKETCHED, Sketch
from langrdp.model.parts import Count, Memory, Predictor, require
from langrdp.model.tabular.table import Transitions

Positive = Annotated[int, msgspec.Meta(ge=1, lt=2**53)]
Chance = Annotated[int, msgspec.Meta(ge=0, le=CERTAIN)]


class _Sketch(msgspec.Struct):
    states: Annotated[int, msgspec.Meta(ge=1, le=MOST_SKETCHED)]
    counts: list[Count]
    share: Annotated[float, msgspec.Meta(ge=0, le=1)]
    size: Positive
    fits: Positive


class BeliefSection(msgspec.Struct, omit_defaults=True):
    # source, event, target, times, chance, samples, grade
    transitions: Annotated[
        list[tuple[Count, Count, Count, Count, Chance, Positive, Count]], msgspec.Meta(min_length=2)
    ]
    mean_rewards: list[float]
    sketch: _Sketch
    endings: EndingRule | None = None
    censored: bool = False

    @classmethod
    def of(cls, predictor: Predictor) -> BeliefSection | None:
        if not isinstance(table := predictor, BeliefTable):
            return None
        rows = np.transpose([*table.transitions[:4], table.chance, table.samples, table.grade])
        rewards, sketch = np.zeros(table.alphabet.end_event), table.sketch
        rewards[table.transitions.event] = table.transitions.reward
        counts = sketch.counts.ravel().tolist()
        return cls(
            rows.tolist(),
            rewards.tolist(),
            _Sketch(sketch.counts.shape[1], counts, sketch.share, sketch.size, sketch.fits),
            table.endings,
            table.censored,
        )

    @property
    def version(self) -> int:
        return 2

    def build(self, alphabet: Alphabet, horizon: int) -> tuple[Memory, Predictor]:
        source, event, target, count, chance, samples, grade = np.array(self.transitions).T.copy()
        sketch, shape = self.sketch, (alphabet.n_events, self.sketch.states, self.sketch.states)
        require(max(source.max(), target.max()) <= len(source), "no such state")
        require(event.max() < len(self.mean_rewards) == alphabet.end_event, "no such step")
        require(
            len(sketch.counts) == np.prod(shape), "the hidden states have too few or many counts"
        )
        require(count[source == 0].any() and count[source > 0].any(), "it must have a logged step")
        table = BeliefTable(
            alphabet,
            horizon,
            Transitions(source, event, target, count, np.array(self.mean_rewards)[event]),
            *(chance, samples, grade),
            self.endings,
            self.censored,
            Sketch(np.reshape(sketch.counts, shape), sketch.share, sketch.size, sketch.fits),
        )
        firsts = np.flatnonzero(
            np.diff(source, prepend=-1) | np.diff(table.memory.action, prepend=0)
        )
        require((np.add.reduceat(chance, firsts) == CERTAIN).all(), "chances do not add up")
        if self.endings:
            self.endings.check(table.features(firsts))
        return table.memory, table
