"""The built-in worlds, by name."""

import inspect
import os
from collections.abc import Callable

from langrdp.core.errors import ArgumentError, did_you_mean
from langrdp.core.files import PathLike
from langrdp.envs import classic, generated
from langrdp.envs.machines import world_of
from langrdp.envs.world import World
from langrdp.machines.dialects import is_dot, read_machine
from langrdp.machines.machine import Machine
from langrdp.model.rdp import RDP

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
    "hazards": generated.hazards,
}
NAMES = tuple(_MAKERS)


def make(name: PathLike | RDP, **options: int) -> World:
    """Make a built-in world, or the world of an automaton or a model.

    Args:
        name: One of `NAMES`, the path of a .dot file, or an `RDP`.
        **options: `horizon`, and a built-in world's own, such as `length` or `seed`.

    Returns:
        The `World`.
    """
    if isinstance(name, RDP) or (isinstance(name, str | os.PathLike) and is_dot(name)):
        if unknown := sorted(options.keys() - {"horizon"}):
            raise ArgumentError(f"A machine's world takes horizon, and not {unknown[0]!r}.")
        machine = Machine.of(name) if isinstance(name, RDP) else read_machine(name)
        return world_of(machine, options.get("horizon"))
    if not isinstance(name, str) or name not in NAMES:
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
