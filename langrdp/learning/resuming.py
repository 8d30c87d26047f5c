"""Learning again from a model that was learned before, so that what it had right is not lost.

Its structure is counted afresh on the new log, and must earn its place there like any other.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LangRDPError
from langrdp.counting.runs import states
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.languages.memories import check_memory
from langrdp.learning.assembly import assemble_moves
from langrdp.learning.automata.constants import THOROUGH
from langrdp.learning.automata.hypothesis import by_event
from langrdp.learning.automata.learners import Cycles, Cyclic
from langrdp.learning.automata.search import Search, improves, is_small
from langrdp.learning.factored.learner import Factored
from langrdp.learning.factored.search import ForestSearch, Proposal
from langrdp.learning.learner import Learner, Part, Structure
from langrdp.learning.options import Options
from langrdp.model.factored.predictor import FactoredPredictor
from langrdp.model.hidden.predictor import BeliefTable
from langrdp.model.rdp import RDP
from langrdp.model.tabular.automaton import Automaton
from langrdp.patterns.memories import MemoryTerm, Stages
from langrdp.solving.mdp import START

POLISH = THOROUGH / 4
# Nats for a register, or an arc, that an earlier search found: about half of what a new one pays.
KNOWN_COST = 4.0
MOST_CELLS = 2**26  # states × events of an automaton that is kept as it is


def resumed(options: Options) -> tuple[Cycles, Factored, list[Learner]]:
    """The two searches, one of which may begin from `options.start`; or else one more entrant."""
    cycles, factored, start = Cycles(options), Factored(options), options.start
    if start is None or not start.memory.remembers:
        return cycles, factored, []
    if isinstance(start.predictor, FactoredPredictor):
        return cycles, _FactoredFrom(options), []
    assert isinstance(start.memory, Automaton)
    if start.memory.layers is None and not isinstance(start.predictor, BeliefTable):
        return _CyclesFrom(options), factored, []
    return cycles, factored, [_Kept(start.memory)]


class _CyclesFrom(Cycles):
    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        fresh, old = super().search(part, start), self.options.start
        assert old and isinstance(old.memory, Automaton)
        if not isinstance(fresh, Cyclic) or not is_small(old.n_states, part.log.alphabet):
            return fresh
        fit = fresh.found.sample.fit(_moves(old.memory, part.log.alphabet))
        fit = Search(POLISH * self.options.effort, self.options.progress).polish(fit)
        return fresh if improves(fresh.found, fit) else replace(fresh, found=fit)


class _FactoredFrom(Factored):
    def begun(self, search: ForestSearch) -> list[ForestSearch]:
        old = self.options.start and self.options.start.predictor
        assert isinstance(old, FactoredPredictor)
        known = {}
        for term in old.memory.terms:
            if term not in (*old.habits, *search.memories):
                with suppress(LangRDPError):  # it speaks of a label that this log lacks
                    check_memory([term], search.sample.form.alphabet)
                    known[term] = Proposal(term, KNOWN_COST * _size(term))
        return [replace(search, found=known, barred=set()), search] if known else [search]


@dataclass(frozen=True)
class _Kept:
    """A learner with nothing to search for, and so its own structure."""

    memory: Automaton
    name: str = "the states of the model that was given to start from"

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        is_too_short = self.memory.layers is not None and self.memory.layers[-1] < part.log.horizon
        is_too_large = self.memory.n_states * part.log.alphabet.n_events > MOST_CELLS
        return None if is_too_short or is_too_large else self

    def fit(self, part: Part) -> RDP:
        alphabet, layers = part.log.alphabet, self.memory.layers
        moves = _moves(self.memory, alphabet)
        if layers is not None:  # a state that the old log never left has nowhere to go
            later = np.minimum(np.searchsorted(layers, layers + 1), len(layers) - 1)[:, None]
            moves = np.where(layers[moves] == layers[:, None] + 1, moves, later)
        leaving = partial(states, by_event(alphabet, moves))
        return assemble_moves(part, leaving, moves, layers)


def _moves(memory: Automaton, alphabet: Alphabet) -> Ints:
    """The next state, by state and by the moves of another log."""
    actions, observations = (
        np.array([UNKNOWN if code is None else code for code in codes])
        for codes in memory.alphabet.codes_of(alphabet)
    )
    action = np.full(alphabet.n_moves, START)
    action[alphabet.step_move] = actions[alphabet.step_action]
    state, move = np.indices((memory.n_states, alphabet.n_moves)).reshape(2, -1)
    targets = memory.targets(state, action[move], observations[alphabet.move_observation][move])
    return np.maximum(targets, 1).reshape(memory.n_states, -1).astype(np.int32)


def _size(term: MemoryTerm) -> int:
    return len(term.arcs) if isinstance(term, Stages) else 1
