"""The WORLD argument and its options, for every command that takes a world."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langrdp.core.errors import ArgumentError, LimitError

if TYPE_CHECKING:
    from langrdp.envs import World
    from langrdp.model.rdp import RDP

UNDISCOUNTED = "Returns are undiscounted sums over the horizon: the file's discount is ignored."

Horizon = Annotated[
    int | None, typer.Option(help="The most steps in an episode. A .POMDP file needs it.")
]
Length = Annotated[int | None, typer.Option(help="The length of tmaze.")]
WorldSeed = Annotated[int | None, typer.Option(help="Which world of a generated kind.")]
Normalize = Annotated[
    bool, typer.Option("--normalize", help="Rescale a .POMDP file's rows that do not sum to 1.")
]


def names_world(argument: str) -> bool:
    """Whether an argument that may also be a log is a built-in world, or a world's file."""
    from langrdp import envs
    from langrdp.machines.dialects import is_dot

    return argument in envs.NAMES or Path(argument).suffix.lower() == ".pomdp" or is_dot(argument)


def is_file(argument: str) -> bool:
    from langrdp import envs

    path = Path(argument)
    return argument not in envs.NAMES and (bool(path.suffix) or path.is_file())


def is_pomdp(argument: str) -> bool:
    """Whether the output must say `UNDISCOUNTED`."""
    from langrdp.machines.dialects import is_dot

    return is_file(argument) and not is_dot(argument)


def is_pomdp_path(path: Path) -> bool:
    return path.suffix.lower() == ".pomdp"


def open_system(path: Path, horizon: float | None) -> RDP | World:
    """A model or a world. A machine is a model, unless its beliefs need a horizon to be finite."""
    from langrdp.machines.dialects import is_dot
    from langrdp.machines.loading import load_rdp

    if horizon == math.inf:  # a .POMDP file's world still needs a finite one of its own
        horizon = 1 if is_pomdp_path(path) else None
    horizon = None if horizon is None else int(horizon)
    if is_pomdp_path(path) or (not path.suffix and names_world(str(path)) and not path.exists()):
        return open_world(str(path), horizon=horizon)
    try:
        return load_rdp(path)
    except LimitError:
        if horizon is None or not is_dot(path):
            raise
        return open_world(str(path), horizon=horizon)


def open_world(
    argument: str,
    *,
    horizon: int | None = None,
    length: int | None = None,
    seed: int | None = None,
    normalize: bool = False,
) -> World:
    from langrdp import envs

    given = {"horizon": horizon, "length": length, "seed": seed}
    options = {name: value for name, value in given.items() if value is not None}
    if not is_pomdp(argument):
        if normalize:
            raise ArgumentError(f"--normalize is for .POMDP files, and {argument} is not one.")
        return envs.make(argument, **options)
    if options.keys() - {"horizon"}:
        raise ArgumentError("--length and --world-seed are for built-in worlds, not for a file.")
    if horizon is None:
        raise ArgumentError(f"A .POMDP file states no horizon. Give {argument} one with --horizon.")
    return envs.read_pomdp(argument, horizon=horizon, normalize=normalize)
