"""The two simple models that every other is held against."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.fitting.offers import forgets_offers
from langrdp.learning.fitting.tables import assemble_moves
from langrdp.learning.part import Part, Structure
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL


@dataclass(frozen=True)
class Baseline:
    """A learner with nothing to search for, and so its own structure."""

    name: str
    sees: bool  # whether its state is the last observation

    def search(self, part: Part, start: Any = None) -> Structure:
        return self

    def fit(self, part: Part) -> RDP:
        alphabet = part.log.alphabet
        shape = 1 + len(alphabet.observations), alphabet.n_moves
        moves = np.broadcast_to(self._targets(alphabet), shape)
        return assemble_moves(part, self._states(alphabet), moves)

    def keeps_offers(self, part: Part) -> bool:
        """Whether a plan on it would take only actions that the log takes in like places."""
        states = self._states(part.log.alphabet)
        return not any(forgets_offers(part, states, by_time=timed) for timed in (True, False))

    def _targets(self, alphabet: Alphabet) -> Ints:
        return 1 + alphabet.move_observation * self.sees

    def _states(self, alphabet: Alphabet) -> partial[Ints]:
        after = np.append(self._targets(alphabet)[alphabet.event_move], [INITIAL, INITIAL])
        return partial(_after_last_event, after)


def _after_last_event(after: Ints, events: Ints) -> Ints:
    return np.roll(after[events], 1)


MEMORYLESS = Baseline("a model with no memory", sees=False)
LAST_OBSERVATION = Baseline("a model that remembers only the last observation", sees=True)
