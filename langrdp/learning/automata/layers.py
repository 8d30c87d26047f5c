"""Automata in layers, for worlds and logs that change with time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.progress import Progress
from langrdp.counting.layers import Layer
from langrdp.learning.adact.layers import learn_layers
from langrdp.learning.adact.states import States
from langrdp.learning.automata.hypothesis import Hypothesis, Scorer
from langrdp.learning.automata.questions.bayes_test import BayesStates
from langrdp.learning.automata.search import is_small
from langrdp.learning.options import Options
from langrdp.learning.part import NothingFoundError, Part
from langrdp.model.rdp import RDP


@dataclass(frozen=True)
class Layers:
    """Its states are merged in one pass, as AdaCT-H's are, but by the default learner's test."""

    options: Options
    name: str = "an automaton in layers"

    def search(self, part: Part, start: Layered | None = None) -> Layered:
        if part.fold.steps < part.log.horizon:
            raise NothingFoundError("later steps are held out, and it could say nothing of those")
        return Layered(self, part, self.build(part, limited=start is None))

    def build(self, part: Part, *, limited: bool = False) -> RDP:
        alphabet, scorer = part.log.alphabet, Scorer.of(part, self.options.extra)

        def compare(layer: Layer) -> States:
            if limited and not is_small(layer.edges[-1] // alphabet.n_moves, alphabet):
                raise NothingFoundError("it grew past the most states that are searched among")
            return scorer.compare(layer)

        return learn_layers(part, compare, self.options.progress)


@dataclass(frozen=True)
class Layered:
    learner: Layers
    part: Part
    model: RDP

    def fit(self, part: Part) -> RDP:
        return self.model if part is self.part else self.learner.build(part)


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
