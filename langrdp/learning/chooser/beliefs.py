"""A chooser whose chances follow hidden states: an HMM from cues to actions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from typing import cast

import numpy as np

from langrdp.core.dirichlet import smoothed
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.chooser.strategies import MooreMachine
from langrdp.learning.hidden.learner import Hidden
from langrdp.learning.hidden.structure import Beliefs
from langrdp.learning.options import Options
from langrdp.learning.part import Part
from langrdp.learning.sample import Sample, numerals
from langrdp.learning.selection.holdout import SAMPLE_STEPS
from langrdp.model.choosers.automaton import Cues, StepAutomaton
from langrdp.model.memory import Memory
from langrdp.model.rdp import RDP
from langrdp.model.tables.actions import ActionTable
from langrdp.model.tables.beliefs import SMOOTHING
from langrdp.solving.mdp import INITIAL

MOST_CELLS = 2**22  # states × cues


@dataclass(frozen=True)
class HiddenChoices:
    cues: Cues
    options: Options  # `max_states` bounds the beliefs, each of which has a state for each cue
    name: str = Hidden.name

    def search(self, part: Part, start: GradedMachine | None = None) -> GradedMachine:
        cues, form = self.cues, self.cues.form
        n_cues, n_actions = len(cues.events), len(form.alphabet.actions)
        pairs = tuple(product(range(n_cues), range(n_actions), [0]))
        alphabet = Alphabet(numerals(n_cues), numerals(n_actions), (0.0,), pairs)
        sample = Sample.of(part, SAMPLE_STEPS * max(self.options.effort, 1))
        action = form.of_events(form.alphabet)[:, form.action]
        events = np.roll(cues.of_event[sample.events], 1) * n_actions + action[sample.events]
        events[sample.stream.bounds[:-1]] = alphabet.first_event
        events[sample.stream.bounds[1:] - 1] = alphabet.cut_event
        most = min(self.options.max_states, max(MOST_CELLS // n_cues**2, 3))
        with sample.relabelled(alphabet, events) as paired:
            hidden = Hidden(replace(self.options, max_states=most))
            return GradedMachine(cues, hidden.search(paired, start.beliefs if start else None))


@dataclass(frozen=True, eq=False)
class GradedMachine:
    """Its state is a belief on the grid, and the last cue."""

    cues: Cues
    beliefs: Beliefs

    def fit(self, part: Part) -> RDP:
        form, grid, ensemble = self.cues.form, self.beliefs.grid, self.beliefs.ensemble
        n_cues, n_actions = len(self.cues.events), len(form.alphabet.actions)
        after = grid.automaton[1:, : n_cues * n_actions].reshape(-1, n_actions)
        action = form.of_events(form.alphabet)[self.cues.events, form.action]
        start = grid.automaton[INITIAL, ensemble.alphabet.first_event]
        after = np.vstack([np.full(n_cues, start), after[:, action]])
        moves = 1 + (after - 1) * n_cues + np.arange(n_cues)
        counted = MooreMachine(self.cues, moves).fit(part)
        chances = ensemble.predictions(grid.beliefs[1:])[0].reshape(-1, n_actions)
        samples = ensemble.samples(grid.beliefs[1:]).reshape(-1, 1)
        chances = smoothed(chances * samples, samples, 1 / (n_actions + 1), SMOOTHING)
        automaton = StepAutomaton(form, self.cues.events, moves)
        memory = Memory(form, (automaton,), self.beliefs.sketch.size)
        table = replace(
            cast(ActionTable, counted.action),
            memory=memory,
            chances=np.vstack([chances[0], chances]),
        )
        return replace(counted, memory=memory, action=table)
