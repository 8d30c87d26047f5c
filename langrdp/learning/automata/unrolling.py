"""An automaton with cycles, laid out in layers, for a log that takes some actions only at times."""

from __future__ import annotations

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.progress import Progress
from langrdp.counting.layers import Layer
from langrdp.learning.adact.layers import learn_layers
from langrdp.learning.adact.states import States
from langrdp.learning.automata.hypothesis import Hypothesis
from langrdp.learning.automata.questions.bayes_test import BayesStates
from langrdp.model.rdp import RDP


def unroll(fit: Hypothesis, progress: Progress) -> RDP:
    """The layered RDP with a state for each of the automaton's states at each time."""
    scorer, n_moves = fit.scorer, fit.alphabet.n_moves
    origins = [0]  # the automaton's state behind each layered one

    def compare(layer: Layer) -> States:
        source, move = np.divmod(layer.edges, n_moves)
        targets = fit.moves[np.array(origins)[source], move] * (layer.remaining > 0)
        return _Given(targets, origins, scorer.compare(layer))

    return learn_layers(scorer, compare, progress)


class _Given:
    """States that are known beforehand. The test is only asked to explain them."""

    def __init__(self, targets: Ints, origins: list[int], states: BayesStates) -> None:
        self._targets, self._origins, self._states = targets, origins, states
        self._promoted: dict[int, int] = {}
        self.absorb, self.separators = states.absorb, states.separators

    def find_similar(self, candidate: int) -> int | None:
        return self._promoted.get(self._targets[candidate])

    def promote(self, candidate: int) -> int:
        state = self._promoted[self._targets[candidate]] = self._states.promote(candidate)
        self._origins.append(self._targets[candidate])
        return state
