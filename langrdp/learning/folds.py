"""Which episodes to learn from while choosing a model, and which to hold out."""

from dataclasses import dataclass
from math import ceil

from langrdp.core.shards import Log
from langrdp.metric.stream import Fold

TRAINING_SHARE = 0.8
FEW_EPISODES = 20  # with fewer, the end of every episode is held out, and not whole ones
LEAST_EPISODES = 300  # that a fold of a large log keeps
HELD_OUT_STEPS = 50_000


@dataclass(frozen=True)
class Split:
    training: Fold
    held_out: Fold
    after: int  # only the held-out fold's steps after this time are scored
    share: float  # of the log, about, that is learned from

    @classmethod
    def of(cls, log: Log, most_steps: float) -> "Split":
        """Learn from four fifths of the log, or from about `most_steps` steps if that is less."""
        share = most_steps / log.n_steps
        if log.n_episodes < FEW_EPISODES:
            share = min(share, TRAINING_SHARE)
            cut = ceil(share * log.horizon)
            return cls(Fold(steps=cut), Fold(steps=cut + HELD_OUT_STEPS), cut, share)
        least = LEAST_EPISODES / log.n_episodes
        share = min(max(share, least), TRAINING_SHARE)
        rest = min(max(HELD_OUT_STEPS / log.n_steps, least), 1 - TRAINING_SHARE)
        return cls(Fold(share), Fold(rest, turn=rest), 0, share)
