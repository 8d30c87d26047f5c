"""The MODEL argument and its options, for the commands that show a model."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[
    Path, typer.Argument(help="A model that `langrdp learn -o` wrote, or a machine in DOT.")
]
Horizon = Annotated[
    int | None, typer.Option(metavar="H", help="Plan for H steps. Default: the log's horizon.")
]
MaxStates = Annotated[
    int | None, typer.Option(metavar="N", help="Draw at most the N busiest states. Default: 30.")
]
