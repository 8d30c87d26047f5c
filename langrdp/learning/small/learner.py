"""The state-merging learner, kept within `max_states`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.sparse import csr_array, hstack

from langrdp.core.arrays import Ints
from langrdp.counting.runs import states
from langrdp.learning.assembly import assemble_moves
from langrdp.learning.automata.hypothesis import by_event
from langrdp.learning.automata.learners import Cyclic
from langrdp.learning.learner import Learner, Part, Structure
from langrdp.learning.options import Options
from langrdp.learning.small.problem import Problem, indicator, sampled_events
from langrdp.learning.small.search import LocalSearch
from langrdp.model.cubes import Cubes
from langrdp.model.factored.rows import RowFormat
from langrdp.model.rdp import RDP

MOST_EVENTS = 20_000  # kinds of them: past this, a few states could say little of any


@dataclass(frozen=True)
class Small:
    """What merging found if that fits, and else the best automaton that does, starting from it."""

    merging: Remembered
    options: Options
    name: str = "an automaton within max_states"

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        options = self.options
        found = self.merging.search(part)
        if found and found.fit(part).n_states <= options.max_states:
            return found
        if part.log.alphabet.n_events > MOST_EVENTS:
            return None
        seeds = [each.found.moves for each in (found, start) if isinstance(each, Cyclic)]
        seeds += [start.moves] if isinstance(start, SmallAutomaton) else []
        search = LocalSearch(_problem(part), options.max_states, options.effort, options.progress)
        return SmallAutomaton(search.best(seeds).moves)


@dataclass(frozen=True)
class Remembered:
    """A learner that is asked twice about a part, and searches once."""

    learner: Learner
    _found: dict[Part, Structure | None] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.learner.name

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        if part not in self._found:
            self._found.clear()
            self._found[part] = self.learner.search(part, start)
        return self._found[part]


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
    codes = form.of_events(alphabet)[examples][:, [*form.observations, *form.actions]]
    fates = np.zeros((n_events, 2), np.int64)
    fates[:n_steps, 0] = fates[alphabet.end_event, 1] = 1
    outcomes = hstack([indicator(np.arange(n_steps), (n_events, n_steps)), csr_array(fates)], "csr")
    context = np.append(alphabet.step_action, [len(alphabet.actions)] * 2)
    return Problem(sampled_events(part), alphabet.event_move, Cubes(codes), outcomes, context)
