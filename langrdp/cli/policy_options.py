"""The horizon, the discount and the policy, for every command that takes one."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langrdp.core.errors import ArgumentError

if TYPE_CHECKING:
    from langrdp.envs import World
    from langrdp.model.policies.adapters import AnyPolicy
    from langrdp.model.rdp import RDP

POLICY_HELP = "A saved model, whose plan is meant; a JSON table by observation; or random."


def _steps(given: str) -> float:
    try:
        return math.inf if given.lower() in ("inf", "infinity") else int(given)
    except ValueError:
        raise typer.BadParameter(f"{given!r} is neither a whole number nor inf.") from None


Steps = Annotated[
    float | None,
    typer.Option(parser=_steps, metavar="N", help="How many steps, or inf; by default the log's."),
]
Discount = Annotated[
    str, typer.Option(metavar="D", help="A factor on each later step, or file for a .POMDP's own.")
]
OtherPolicy = Annotated[str | None, typer.Option("--policy", metavar="OTHER", help=POLICY_HELP)]


def chosen_discount(given: str, own: float | None = None) -> float:
    """`own` is a .POMDP file's."""
    if given == "file":
        if own is None:
            raise ArgumentError("--discount file needs a .POMDP file. Give a number, such as 0.95.")
        return own
    try:
        return float(given)
    except ValueError:
        raise ArgumentError(f"--discount {given} must be a number, or file.") from None


def in_json(horizon: float) -> float | None:
    return None if horizon == math.inf else horizon


def open_policy(
    argument: str, system: RDP | World, horizon: float | None = None, discount: float = 1.0
) -> AnyPolicy:
    """A policy that sees only observations. A model's is planned for this horizon and discount."""
    import langrdp
    from langrdp.cli.policy_table import PolicyTable, read_entries
    from langrdp.episodes.schema import Columns
    from langrdp.machines.dialects import is_dot
    from langrdp.machines.loading import load_rdp
    from langrdp.model.policies.adapters import controller_of

    labels = system.alphabet if isinstance(system, langrdp.RDP) else system.tables
    if argument == "random":
        return controller_of(lambda _: dict.fromkeys(labels.actions, 1 / len(labels.actions)))
    if is_dot(argument) or (entries := read_entries(Path(argument))) is None:
        return langrdp.plan(load_rdp(argument), horizon, discount)
    if isinstance(system, langrdp.RDP):
        columns = system.alphabet.schema.observations
    else:
        columns = Columns.of(tuple(labels.observations), "observation")
    table = PolicyTable(Path(argument), entries, columns)
    table.warn_of_unknown_keys(labels.observations)
    return controller_of(table)
