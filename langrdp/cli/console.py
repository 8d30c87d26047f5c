"""Where the command line writes: results to standard output, the rest to standard error."""

import json
from typing import Annotated

import typer
from rich.console import Console

# Users' labels are text, never markup.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]


def print_json(result: dict[str, object]) -> None:
    typer.echo(json.dumps(result, ensure_ascii=False, allow_nan=False))
