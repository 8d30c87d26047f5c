"""Actions that a log withholds. A model that forgets where would let a plan take them there."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import coo_array

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.kernels import subkernel
from langrdp.counting.counts import Counts
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.part import Part

# An action that was due n times fails to come with probability e^-n. So many nats more than the
# number of places that were looked at leave a false alarm about one chance in fifty.
PLAINLY = 4.0


def withheld(taken: Floats | Ints, due: Floats) -> Bools:
    """By context and action: it never came, though it was due too often for that to be chance."""
    return np.asarray((taken == 0) & (due >= PLAINLY + np.log(max(due.size, 1))))


@subkernel
def actions_differ(ours: Floats, theirs: Floats) -> float:
    """The evidence, in nats, in the actions that one sample took and the other withheld.

    It grows slowly, since a logging policy may merely avoid an action.
    """
    n, m, evidence = ours.sum(), theirs.sum(), 0.0
    for a in range(len(ours)):
        if (ours[a] == 0) != (theirs[a] == 0) and n > 0 and m > 0:
            due = min(n, m) * (ours[a] / n + theirs[a] / m)
            evidence += np.log(max(due - PLAINLY + 2, 1.0))
    return evidence


def forgets_offers(part: Part, states: Callable[[Ints], Ints], *, by_time: bool) -> bool:
    """Whether a state offers an action at a time, or after an observation, that withholds it.

    `states` gives the state that each event of a stream leaves.
    """
    alphabet = part.log.alphabet
    shape = part.log.horizon + 1 if by_time else len(alphabet.observations), len(alphabet.actions)
    counts = part.shards.ask(partial(_actions, alphabet, part.fold, states, by_time, shape))
    state, context, action = np.unravel_index(counts.keys, (counts.keys[-1] + 1, *shape))

    behaviour = coo_array(
        (counts.counts / np.bincount(state, counts.counts)[state], (state, action))
    )
    due = (coo_array((counts.counts, (context, state))) @ behaviour).toarray()
    return bool(withheld(coo_array((counts.counts, (context, action))).toarray(), due).any())


def _actions(
    alphabet: Alphabet,
    fold: Fold,
    states: Callable[[Ints], Ints],
    by_time: bool,
    shape: tuple[int, int],
    shard: Shard,
) -> Counts:
    log = stream(shard, fold)
    steps = np.flatnonzero(log.events < alphabet.first_event)
    observations = alphabet.move_observation[alphabet.event_move]
    context = log.times()[steps] if by_time else observations[log.events[steps - 1]]
    place = states(log.events)[steps].astype(np.int64) * shape[0] + context
    return Counts.tally(place * shape[1] + alphabet.step_action[log.events[steps]])
