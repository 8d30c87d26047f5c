"""The built-in worlds, by name."""

import inspect
from collections.abc import Callable

from langrdp.core.errors import ArgumentError, did_you_mean
from langrdp.envs import classic, generated
from langrdp.envs.world import World

_MAKERS: dict[str, Callable[..., World]] = {
    "corridor": classic.corridor,
    "tmaze": classic.tmaze,
    "cookie": classic.cookie,
    "cheese": classic.cheese,
    "minihall": classic.minihall,
    "tiger": classic.tiger,
    "parity": generated.parity,
    "memoryless": generated.memoryless,
    "random_rdp": generated.random_rdp,
    "random_maze": generated.random_maze,
    "delayed_cue": generated.delayed_cue,
    "key_door": generated.key_door,
}
NAMES = tuple(_MAKERS)


def make(name: str, **options: int) -> World:
    """The built-in world of this name. Each takes `horizon=`, and some take more."""
    if name not in NAMES:
        raise ArgumentError(
            f"There is no world {name!r}.{did_you_mean(str(name), NAMES)} "
            f"The worlds are {', '.join(NAMES)}."
        )
    known = inspect.signature(_MAKERS[name]).parameters
    if unknown := [option for option in options if option not in known]:
        raise ArgumentError(
            f"The world {name} has no option {unknown[0]!r}. It takes {', '.join(known)}."
        )
    return _MAKERS[name](**options)
