"""An automaton of an earlier log, counted afresh on a new one, where it must earn its place."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.runs import states
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.automata.hypothesis import by_event
from langrdp.learning.fitting.tables import assemble_moves
from langrdp.learning.part import NothingFoundError, Part
from langrdp.model.rdp import RDP
from langrdp.model.tables.automaton import Automaton

MOST_CELLS = 2**26  # states × events of an automaton that is kept as it is


def automaton_of(model: RDP | None) -> Automaton | None:
    """If the model has one, and that remembers anything."""
    parts = model.memory.parts if model else ()
    return next((part for part in parts if isinstance(part, Automaton) and part.remembers), None)


@dataclass(frozen=True)
class Kept:
    """A learner with nothing to search for, and so its own structure."""

    automaton: Automaton
    name: str = "the states of the model that was given to start from"

    def search(self, part: Part, start: Kept | None = None) -> Kept:
        layers = self.automaton.layers
        if layers is not None and layers[-1] < part.log.horizon:
            raise NothingFoundError("its layers end before this log's horizon")
        if self.automaton.n_states * part.log.alphabet.n_events > MOST_CELLS:
            raise NothingFoundError("it has too many states for this log's labels")
        return self

    def fit(self, part: Part) -> RDP:
        alphabet, layers = part.log.alphabet, self.automaton.layers
        moves = moves_in(self.automaton, alphabet)
        if layers is not None:  # a state that the old log never left has nowhere to go
            later = np.minimum(np.searchsorted(layers, layers + 1), len(layers) - 1)[:, None]
            moves = np.where(layers[moves] == layers[:, None] + 1, moves, later)
        return assemble_moves(part, partial(states, by_event(alphabet, moves)), moves, layers)


def moves_in(automaton: Automaton, alphabet: Alphabet) -> Ints:
    """The next state, by state and by the moves of another log."""
    form, examples = automaton.form, np.unique(alphabet.event_move, return_index=True)[1]
    state, move = np.indices((automaton.n_states, alphabet.n_moves)).reshape(2, -1)
    targets = automaton.targets(state, form.of_events(alphabet)[examples[move]])
    return np.maximum(targets, 1).reshape(automaton.n_states, -1).astype(np.int32)
