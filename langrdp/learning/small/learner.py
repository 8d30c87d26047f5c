"""The state-merging learner, kept within `max_states`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array, hstack

from langrdp.core.arrays import Ints
from langrdp.counting.runs import states
from langrdp.learning.automata.cycles import Cycles
from langrdp.learning.automata.hypothesis import by_event
from langrdp.learning.fitting.tables import assemble_moves
from langrdp.learning.options import Options
from langrdp.learning.part import Part
from langrdp.learning.sample import Sample
from langrdp.learning.small.problem import MOST_STEPS, Problem, indicator
from langrdp.learning.small.search import LocalSearch
from langrdp.model.choosers.cubes import Cubes
from langrdp.model.rdp import RDP
from langrdp.model.rows import RowFormat


@dataclass(frozen=True)
class Small:
    """The best automaton that fits, starting from the larger one that merging finds."""

    options: Options
    work: float
    merging: Cycles | None
    name: str = "an automaton within max_states"

    def search(self, part: Part, start: SmallAutomaton | None = None) -> SmallAutomaton:
        seeds = [self.merging.search(part).found.moves] if self.merging else []
        seeds += [start.moves] if start else []
        return SmallAutomaton(
            LocalSearch(_problem(part), self.options, self.work).best(seeds).moves
        )


@dataclass(frozen=True, eq=False)
class SmallAutomaton:
    moves: Ints  # the next state, by state and move

    def fit(self, part: Part) -> RDP:
        leaving = partial(states, by_event(part.log.alphabet, self.moves))
        return assemble_moves(part, leaving, self.moves)


def _problem(part: Part) -> Problem:
    """A state predicts each action's step, and whether the episode ends."""
    alphabet, form = part.log.alphabet, RowFormat(part.log.alphabet)
    n_steps, n_events = alphabet.first_event, alphabet.n_events
    examples = np.unique(alphabet.event_move, return_index=True)[1]
    places = [*form.observations, *form.actions, *[form.reward] * alphabet.rewards_move]
    codes = form.of_events(alphabet)[examples][:, places]
    fates = np.zeros((n_events, 2), np.int64)
    fates[:n_steps, 0] = fates[alphabet.end_event, 1] = 1
    outcomes = hstack([indicator(np.arange(n_steps), (n_events, n_steps)), csr_array(fates)], "csr")
    context = np.append(alphabet.step_action, [len(alphabet.actions)] * 2)
    return Problem(
        Sample.of(part, MOST_STEPS).events, alphabet.event_move, Cubes(codes), outcomes, context
    )
