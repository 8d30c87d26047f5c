"""Episodes in another order, which a subject with no memory finds just as likely."""

import numpy as np

from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet

SHUFFLES = 4
LAST = 2**31 - 1


def shuffle(alphabet: Alphabet, log: Stream, rng: np.random.Generator) -> Stream:
    """Permute the loops that leave one of an episode's observations and come back to it.

    Each step still follows the same observation, so a Markov chain finds it as likely as before.
    """
    events, starts, sizes, times = log.events, log.bounds[:-1], np.diff(log.bounds), log.times()
    episode = np.repeat(np.arange(len(sizes)), sizes)
    observation = np.append(alphabet.move_observation[alphabet.event_move], [-1, -1])
    for _ in range(SHUFFLES):
        seen = observation[events]
        is_pivot = seen == seen[starts + rng.integers(sizes - 1)][episode]
        visits = np.cumsum(is_pivot) - is_pivot  # before each position
        is_first = visits == visits[starts][episode]
        is_last = visits == visits[starts + sizes - 1][episode]
        draw = rng.integers(1, LAST, visits[-1] + 1)[visits]
        place = np.where(is_first, 0, np.where(is_last, LAST, draw))
        events = events[np.argsort((episode << 31) + place * (times > 0), kind="stable")]
    return log._replace(events=events)
