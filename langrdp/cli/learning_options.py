"""The options that `learn` and `mixture` share."""

from enum import StrEnum
from typing import Annotated

import typer

from langrdp.core.errors import ArgumentError


class Of(StrEnum):
    OUTCOMES = "outcomes"
    ACTIONS = "actions"


OfOption = Annotated[Of, typer.Option(help="Model what follows an action, or whoever chose it.")]
StateLimit = Annotated[
    str, typer.Option(metavar="N", help="The most states that a model may have, or none.")
]
Effort = Annotated[float, typer.Option(help="A factor on the work of every search.")]


def state_limit(text: str) -> int | None:
    if text.lower() == "none":
        return None
    try:
        return int(text)
    except ValueError:
        raise ArgumentError(f"--max-states {text} must be a whole number, or none.") from None
