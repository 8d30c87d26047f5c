"""Whether a mismatch may be the model's fault: an arrow on its path that the log leaves open."""

from collections.abc import Sequence

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.counting.stream import stream_of
from langrdp.episodes.episodes import Episodes
from langrdp.model.rdp import RDP

AS_GOOD = 3.0  # nats: a target that explains the log within so many is not ruled out
ERRING = 0.001  # of held-out steps: a deterministic model that gets more wrong may lack states
MOST_CELLS, MOST_STEPS = 2**24, 200_000


def is_certain(rdp: RDP) -> bool:
    """Whether each action has one outcome in each state."""
    return bool((np.diff(rdp.mdp.first_transition)[1:] == 1).all())


def replayed(log: Episodes) -> Episodes:
    """The part of a log that a check may play again."""
    return log.split(1 + log.n_steps // MOST_STEPS)[0]


class Arrows:
    def __init__(self, rdp: RDP, log: Episodes, most_steps: int) -> None:
        mdp, alphabet = rdp.mdp, rdp.alphabet
        self._log = np.array(stream_of(replayed(log)).events, int)
        self._next = np.full((mdp.n_states, alphabet.n_events), -1)
        self._next[mdp.source, mdp.event], self._next[:, alphabet.end_event :] = mdp.target, 0
        # 0 where an action's outcome is ruled out, and NaN where the action was never taken.
        is_taken = np.zeros((mdp.n_states, len(alphabet.actions) + 1), bool)
        is_taken[mdp.source, mdp.action] = True
        self._chance = np.full(self._next.shape, np.nan)
        self._chance[:, : alphabet.first_event][is_taken[:, alphabet.step_action]] = 0
        self._chance[mdp.source, mdp.event] = mdp.probability
        self._is_open: dict[tuple[int, int, int], bool] = {}
        loss = rdp.evidence and rdp.evidence.log_loss
        errs = bool(loss and loss.unseen > ERRING * loss.steps)
        can_replay = len(np.unique(log.first)) == 1 and np.diff(log.offsets).max() <= most_steps
        # A state that the model lacks looks like a bug, but it cannot change a logged episode.
        self._needs_history = is_certain(rdp) and bool(errs or can_replay)
        self._action, self._first_event = alphabet.step_action, alphabet.first_event

    @classmethod
    def of(cls, rdp: RDP, most_steps: int) -> "Arrows | None":
        is_small = rdp.mdp.n_states * rdp.alphabet.n_events <= MOST_CELLS
        return cls(rdp, rdp.log, most_steps) if isinstance(rdp.log, Episodes) and is_small else None

    def explain(self, events: Sequence[int]) -> bool:
        """Whether one arrow, led elsewhere, would allow these events and fit the log as well."""
        if self._needs_history:
            return not self._is_logged(events)
        path, state = np.array(events), 0
        for event in events[:-1]:
            for target in range(1, len(self._next)):
                arrow = state, event, target
                if _allows(self._next, self._chance, path, *arrow):
                    if arrow not in self._is_open:
                        gain = _gain(self._next, self._chance, self._log, *arrow)
                        self._is_open[arrow] = gain > -AS_GOOD
                    if self._is_open[arrow]:
                        return True
            state = self._next[state, event]
        return False

    def _is_logged(self, events: Sequence[int]) -> bool:
        """Whether the log took the last event's action after the very same history."""
        places = np.arange(len(self._log))
        for event in events[:-1]:
            places = places[self._log[places] == event] + 1
        following = self._log[places]
        return self._action[events[-1]] in self._action[following[following < self._first_event]]


@kernel
def _allows(table: Ints, chance: Floats, events: Ints, source: int, on: int, target: int) -> bool:
    state = 0
    for event in events:
        if not chance[state, event] > 0:
            return False
        state = target if state == source and event == on else table[state, event]
    return True


@kernel
def _gain(table: Ints, chance: Floats, events: Ints, source: int, on: int, target: int) -> float:
    """The log-likelihood that redirecting an arrow adds. Where it knows nothing, it adds none."""
    ours, theirs, gain = 0, 0, 0.0
    for event in events:
        if theirs != ours and chance[theirs, event] == 0:
            return -np.inf
        if theirs != ours and chance[theirs, event] > 0 and chance[ours, event] > 0:
            gain += np.log(chance[theirs, event] / chance[ours, event])
        is_redirected = theirs == source and event == on
        ours, theirs = max(table[ours, event], 0), table[theirs, event]
        theirs = target if is_redirected else ours if theirs < 0 else theirs
    return gain
