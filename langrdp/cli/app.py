"""The `langrdp` command. Each subcommand imports the library late, so that help is instant."""

import atexit
import gc
import io
import logging
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from langrdp.cli.annotate import annotate, monitor
from langrdp.cli.console import err, out
from langrdp.cli.dfa import dfa
from langrdp.cli.differ import differ
from langrdp.cli.evaluate import evaluate
from langrdp.cli.exits import exiting_cleanly
from langrdp.cli.explain import explain
from langrdp.cli.export import export
from langrdp.cli.languages import languages
from langrdp.cli.learn import learn
from langrdp.cli.mixture import mixture
from langrdp.cli.plan import plan
from langrdp.cli.rank import rank
from langrdp.cli.report import report
from langrdp.cli.sample import sample
from langrdp.cli.verify import compare, verify
from langrdp.core.errors import LangRDPWarning


class _BareFlags:
    """A flag takes no value, so its help shows no type."""

    def get_params(self, ctx: Any) -> Any:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class _Command(_BareFlags, TyperCommand):
    pass


class _Group(_BareFlags, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for command in (
    *(learn, mixture, dfa, differ, plan, evaluate, annotate, monitor, sample),
    *(languages, rank, explain, export, report, verify, compare),
):
    app.command(cls=_Command)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        out.print(f"langrdp {version('langrdp')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Learn the automaton behind a log of episodes, plan on it, and check its properties."""


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        err.print(f"note: {record.getMessage()}")


def main(arguments: list[str] | None = None) -> None:
    # Collecting among the objects of numba and polars would add a tenth to a command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a label's script
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("langrdp")
    logger.handlers, logger.level = [_Notes()], logging.INFO
    with exiting_cleanly(), warnings.catch_warnings():
        warnings.simplefilter("default", LangRDPWarning)
        warnings.showwarning = lambda message, *_, **__: err.print(f"warning: {message}")
        app(arguments, prog_name="langrdp")
