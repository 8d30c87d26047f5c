"""The one replay of a log through a model. Scores, annotations and monitors all rest on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.counting.stream import Stream
from langrdp.model.conditional import Conditional
from langrdp.model.endings import Hazard
from langrdp.model.memory import Memory
from langrdp.model.rows import Steps

LOSS_UNIT = 2.0**-12  # of a nat: losses are summed as integers, so that shards add exactly


class Replay(NamedTuple):
    """What a model makes of each position of a stream. Losses are in `LOSS_UNIT`s."""

    outcome_loss: Ints  # of a step's targets, or of a first observation
    ending_loss: Ints  # of its being, or not being, the last; a first observation has one too
    unseen: Bools  # whether the model's own log never held that step there
    states: Ints | None  # in which each step is taken, if they can be listed


@dataclass(frozen=True, eq=False)
class Replayer:
    """It holds no more of a model than scoring needs, since it is sent to every shard."""

    memory: Memory
    rows: Ints  # for each event of the log that is replayed
    first: tuple[Conditional, ...]
    later: tuple[Conditional, ...]
    ending: Hazard | None
    forgetful: bool

    def __call__(self, stream: Stream) -> Replay:
        steps, end_event = self.memory.history(self.rows, stream), len(self.rows) - 2
        return self.of_steps(steps, stream.times(), stream.fates(end_event))

    def of_steps(self, steps: Steps, times: Ints, fates: Ints) -> Replay:
        loss, unseen = self.losses(self.later, steps)
        if len(firsts := np.flatnonzero(times == 0)):
            loss[firsts], unseen[firsts] = self.losses(self.first, steps[firsts])
        ending = loss_of(self.ending.chances_of(fates, steps, times)) if self.ending else 0 * loss
        return Replay(loss, ending, unseen, steps.states)

    def losses(self, conditionals: Sequence[Conditional], steps: Steps) -> tuple[Ints, Bools]:
        loss, unseen = np.zeros(len(steps), np.int32), np.zeros(len(steps), bool)
        for conditional in conditionals:
            if self.forgetful:
                loss += loss_of(conditional.predict_without_memory(steps))
            else:
                chance, is_new = conditional.predict(steps)
                loss, unseen = loss + loss_of(chance), unseen | is_new
        return loss, unseen


def loss_of(chances: Floats) -> Ints:
    return np.asarray(np.rint(np.log(chances) / -LOSS_UNIT), np.int32)
