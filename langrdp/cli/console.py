"""Where the command line writes: results to standard output, the rest to standard error."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, TextIO

import typer
from rich.console import Console

SIGNALLED = 128  # a shell's status for a program that a signal stops is this plus its number
SIGPIPE = 13


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Stop quietly as other tools do, and not with rich's status 1."""
        discard_output(sys.stderr if self.stderr else sys.stdout)
        sys.exit(SIGNALLED + SIGPIPE)


# Users' labels are text, never markup.
out = _Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = _Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]


def print_json(result: dict[str, object]) -> None:
    """JSON is UTF-8, so on any other console it keeps to ASCII."""
    out.print(json.dumps(result, ensure_ascii=out.encoding != "utf-8", allow_nan=False))


def show(as_json: bool, result: dict[str, object], lines: Iterable[str]) -> None:
    if as_json:
        print_json(result)
    else:
        out.print("\n".join(lines))


def discard_output(stream: TextIO) -> None:
    """Drop what a stream cannot write, which Python would otherwise try again as it exits."""
    try:
        stream.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
