"""The two simple models that every other is held against."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.counts import Counts
from langrdp.counting.layers import Traffic
from langrdp.counting.runs import traffic
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.assembly import assemble, edge_sizes
from langrdp.learning.learner import Part, Structure
from langrdp.learning.offers import forgets_offers
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL


@dataclass(frozen=True)
class Baseline:
    """A learner with nothing to search for, and so its own structure."""

    name: str
    sees: bool  # whether its state is the last observation

    def search(self, part: Part, start: Structure | None = None) -> Structure:
        return self

    def fit(self, part: Part) -> RDP:
        alphabet = part.log.alphabet
        counts = part.shards.ask(partial(traffic, alphabet, self._states(alphabet), part.fold))
        # Some observations may be missing from the part, and those have no state.
        used = np.unique(counts.times.keys // alphabet.n_events)

        def renumbered(table: Counts) -> Counts:
            state, event = np.divmod(table.keys, alphabet.n_events)
            return Counts(np.searchsorted(used, state) * alphabet.n_events + event, table.counts)

        counts = Traffic(renumbered(counts.times), renumbered(counts.surplus))
        edges = edge_sizes(alphabet, counts.times).keys
        targets = np.searchsorted(used, self._targets(alphabet)[edges % alphabet.n_moves])
        return assemble(part, counts, edges, targets, None, {})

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
