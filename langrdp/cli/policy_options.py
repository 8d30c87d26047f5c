"""The horizon, the discount and the policy, for every command that takes one."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from langrdp.core.errors import ArgumentError, did_you_mean
from langrdp.core.files import read_text

if TYPE_CHECKING:
    from langrdp.core.labels import Label
    from langrdp.model.policies.adapters import AnyPolicy

ANY_OTHER = "*"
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
    argument: str, actions: Sequence[Label], horizon: float | None = None, discount: float = 1.0
) -> AnyPolicy:
    """A policy that sees only observations. A model's is planned for this horizon and discount."""
    import langrdp
    from langrdp.machines.dialects import is_dot
    from langrdp.machines.loading import load_rdp
    from langrdp.model.policies.adapters import controller_of

    if argument == "random":
        return controller_of(lambda _: dict.fromkeys(actions, 1 / len(actions)))
    if not is_dot(argument) and (table := _table(Path(argument))) is not None:
        return controller_of(lambda observation: _entry(table, observation, argument))
    return langrdp.plan(load_rdp(argument), horizon, discount)


def _table(path: Path) -> dict[str, Any] | None:
    """None if it is a model's file."""
    try:
        table = json.loads(read_text(path))
    except (ValueError, RecursionError):
        table = None
    if not isinstance(table, dict):
        raise ArgumentError(
            f"{path} is neither a saved model nor a JSON object such as "
            '{"hall": "east", "*": {"north": 0.5, "south": 0.5}}.'
        )
    return None if table.get("format") == "langrdp" else table


def _entry(table: dict[str, Any], observation: Label, path: str) -> object:
    from langrdp.core.labels import text

    if (key := text(observation)) not in table and ANY_OTHER not in table:
        raise ArgumentError(
            f"{path} has no action for the observation {key!r}.{did_you_mean(key, table)} "
            f'Add it, or an entry "{ANY_OTHER}" for all others.'
        )
    return table[key if key in table else ANY_OTHER]
