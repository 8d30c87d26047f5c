"""What every log has, wherever its episodes are held."""

from langrdp.core.errors import ArgumentError
from langrdp.episodes.alphabet import Alphabet


class Log:
    """What a learner may know of a log without asking its shards."""

    alphabet: Alphabet
    horizon: int  # no episode is longer
    n_episodes: int
    n_steps: int


def checked_log(episodes: object) -> Log:
    if not isinstance(episodes, Log):
        raise ArgumentError(
            f"Expected episodes, and got a {type(episodes).__name__}. "
            "Make them with langrdp.read_episodes or Episodes.from_arrays."
        )
    return episodes
