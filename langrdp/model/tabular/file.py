"""A table's section of the model file."""

from __future__ import annotations

from typing import Annotated

import msgspec
import numpy as np

from langrdp.core.errors import ModelError
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.endings import EndingRule
from langrdp.model.evidence import Separator
from langrdp.model.parts import Count, Memory, Predictor
from langrdp.model.tabular.table import Table, Transitions


class _State(msgspec.Struct, omit_defaults=True):
    arrows: list[tuple[Count, Count, Count, float]]  # event, target, times, mean reward
    time: Annotated[int, msgspec.Meta(ge=-1, lt=2**53)] | None = None
    ended: Count = 0
    cut: Count = 0
    separator: Separator | None = None


class TableSection(msgspec.Struct, omit_defaults=True):
    states: Annotated[list[_State], msgspec.Meta(min_length=2)]
    endings: EndingRule | None = None
    censored: bool = False

    @classmethod
    def of(cls, predictor: Predictor) -> TableSection | None:
        if not isinstance(table := predictor, Table):
            return None
        memory, (source, *columns) = table.memory, table.transitions
        arrows = list(zip(*(column.tolist() for column in columns), strict=True))
        bounds = np.searchsorted(source, np.arange(memory.n_states + 1))
        states = [
            _State(
                arrows[bounds[state] : bounds[state + 1]],
                None if memory.layers is None else int(memory.layers[state]),
                int(table.ended[state]),
                int(table.cut[state]),
                memory.separator(state),
            )
            for state in range(memory.n_states)
        ]
        return cls(states, table.endings, table.censored)

    @property
    def version(self) -> int:
        return 2 if self.endings or self.censored else 1

    def build(self, alphabet: Alphabet, horizon: int) -> tuple[Memory, Predictor]:
        states = self.states
        rows = [(source, *arrow) for source, state in enumerate(states) for arrow in state.arrows]
        columns = np.array(rows, np.float64).reshape(-1, 5).T
        source, event, target, times = columns[:4].astype(np.int64, order="C")
        layers = [state.time for state in states if state.time is not None]
        if len(layers) not in (0, len(states)):
            raise ModelError("some of its states have a time, and some have none")
        table = Table.of(
            alphabet,
            horizon,
            Transitions(source, event, target, times, columns[4].copy()),
            np.array([state.ended for state in states]),
            np.array([state.cut for state in states]),
            np.array(layers) if layers else None,
            {q: state.separator for q, state in enumerate(states) if state.separator},
            endings=self.endings,
            censored=self.censored,
        )
        return table.memory, table
