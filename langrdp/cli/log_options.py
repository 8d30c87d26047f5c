"""LOG and the flags that say how to read it, for every command that takes one.

@reads_log
def learn(log: LogArgument, output: Path | None = None) -> None:
    episodes = log.read()
"""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from langrdp.core.errors import ArgumentError
from langrdp.core.progress import Progress, quietly

if TYPE_CHECKING:
    from langrdp.episodes.log import Log

COLUMNS, READING, SCALE = "The log's columns", "Reading the log", "Large logs"
SEQUENCES = "Logs of bare symbols"
ROLES = {
    "episode": ("C[,C]", "The episode's key. 'file' is the file's name."),
    "step": ("C[,C]", "The step's number or time."),
    "action": ("C[,C]", "The action."),
    "observation": ("C[,C]", "The observation."),
    "reward": ("C", "The reward. Any column may be 'none', for a log that lacks it."),
    "next_observation": ("C[,C]", "The observation after the action, if there is one before."),
    "terminated": ("C", "The flag of an episode's own end."),
    "truncated": ("C", "The flag of an episode that was cut off."),
    "group": ("C[,C]", "The subject or the like, whose episodes are held out together."),
    "propensity": ("C", "The chance with which the logged action was chosen."),
}
# Each option of the two readers, by its name: its panel, type, placeholder and help.
FLAGS: dict[str, tuple[str, Any, str | None, str]] = {
    **{role: (COLUMNS, list[str], *words) for role, words in ROLES.items()},
    "where": (READING, list[str], "C=V", "Keep only such rows. Repeatable."),
    "horizon": (READING, int, "H", "The step at which episodes were cut off."),
    "observed": (READING, str, "before|after", "When a row's observation was seen."),
    "bins": (READING, list[str], "C=X[,X]", "Cut a column of numbers at these edges. Repeatable."),
    "max_labels": (READING, int, "N", "Accept this many labels, however they look."),
    "case": (READING, str, "keep|fold", "For labels that differ only in case."),
    "gaps": (READING, str, "cut|join", "For episodes with missing steps."),
    "blank_reward": (READING, float, "R", "What a blank reward stands for."),
    "missing": (READING, list[str], "MARK", "What stands for a blank, or 'none'. Repeatable."),
    "autoreset": (READING, bool, None, "Whether the row after each end is a vector env's filler."),
    "keep_error_cells": (READING, bool, None, "Take #N/A and the like as labels."),
    "units_row": (READING, bool, None, "Skip the row under the header."),
    "decimal": (READING, str, "MARK", "The decimal mark: . or ,"),
    "time_format": (READING, str, "FORMAT", "The form of times, as in strftime."),
    "encoding": (READING, str, "NAME", "Of text files, if not UTF-8."),
    "sequences": (SEQUENCES, bool, None, "LOG has a sequence of symbols on each line or row."),
    "symbols": (SEQUENCES, list[str], "C[,C]", "The symbols' columns, also as FIRST:LAST."),
    "separator": (SEQUENCES, str, "TEXT", "What stands between symbols. '' for characters."),
    "pairs": (SEQUENCES, bool, None, "Whether symbols are input/output pairs."),
    "memory": (SCALE, str, "SIZE", "Read a larger log shard by shard. Default: 1GiB."),
    "cluster": (SCALE, str, "ADDRESS|local", "Work on a Dask cluster, or start one here."),
}

EITHER_WAY = "autoreset", "pairs"


class LogArgument:
    """A log as the command line named it, not yet read."""

    def __init__(self, paths: list[str], flags: dict[str, Any], stack: ExitStack) -> None:
        self.paths = paths
        self.flags = {name: value for name, value in flags.items() if value is not None}
        self._stack = stack

    def but(self, paths: list[str] | None = None, **flags: Any) -> "LogArgument":
        """The same, with other files or some other flags."""
        return LogArgument(paths or self.paths, self.flags | flags, self._stack)

    def read(self, progress: Progress = quietly) -> "Log":
        """The log. Any cluster that it is on lasts until the command ends."""
        from langrdp.counting.cluster import on_cluster
        from langrdp.counting.connecting import connect
        from langrdp.logs import read_episodes, read_sequences

        options = {name: _parsed(name, value) for name, value in self.flags.items()}
        are_sequences, address = options.pop("sequences", False), options.pop("cluster", None)
        taken = inspect.signature(read_sequences if are_sequences else read_episodes).parameters
        for name in sorted(options.keys() - taken.keys()):
            cure = "does not apply to --sequences" if are_sequences else "needs --sequences"
            raise ArgumentError(f"--{name.replace('_', '-')} {cure}.")
        client = self._stack.enter_context(connect(address)) if address else None
        if not are_sequences:
            return read_episodes(self.paths, progress=progress, client=client, **options)
        log = read_sequences(list(map(Path, self.paths)), **options)
        return log if client is None else on_cluster(log, client)


def given_log(log: LogArgument) -> "Log | None":
    """What a command's --log names, if it was given."""
    if log.flags and not log.paths:
        flag = min(log.flags).replace("_", "-")
        raise ArgumentError(f"--{flag} says how to read a log. Give --log.")
    return log.read() if log.paths else None


def reads_log(command: Callable[..., None]) -> Callable[..., None]:
    """Turn the command's `LogArgument` parameter into LOG and the reading flags.

    To rename LOG, annotate it as `Annotated[LogArgument, typer.Argument(metavar=..., help=...)]`.
    A flag that the command declares itself, such as `horizon`, stays the command's own.
    """
    own = dict(inspect.signature(command, eval_str=True).parameters)
    (log,) = (p for p in own.values() if _bare(p.annotation) is LogArgument)
    usual = typer.Argument(metavar="LOG", help="CSV, Parquet, Feather or JSON Lines files.")
    argument = getattr(log.annotation, "__metadata__", [usual])[0]
    own[log.name] = log.replace(annotation=Annotated[list[str], argument])
    flags = [name for name in FLAGS if name not in own]

    @wraps(command)
    def run(**arguments: Any) -> None:
        with ExitStack() as stack:
            given = {name: arguments.pop(name) for name in flags}
            arguments[log.name] = LogArgument(arguments[log.name], given, stack)
            command(**arguments)

    parameters = [*own.values(), *map(_parameter, flags)]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def _bare(annotation: Any) -> Any:
    return annotation.__origin__ if hasattr(annotation, "__metadata__") else annotation


def _parameter(name: str) -> inspect.Parameter:
    panel, kind, metavar, words = FLAGS[name]
    dashed = f"--{name.replace('_', '-')}"
    dashed += f"/--no-{name}" if name in EITHER_WAY else ""
    option = typer.Option(dashed, metavar=metavar, help=words, rich_help_panel=panel)
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _parsed(name: str, value: Any) -> Any:
    if name in ROLES:
        names = ",".join(value).split(",") if ROLES[name][0] != "C" else value
        return None if value in (["none"], [""]) else [column.strip() for column in names]
    if name == "symbols":
        return [column.strip() for column in ",".join(value).split(",")]
    if name == "missing":
        return [] if value == ["none"] else value
    if name == "where":
        return _by_column(name, value)
    if name == "bins":
        return {column: _edges(given) for column, given in _by_column(name, value).items()}
    return value


def _by_column(name: str, pairs: list[str]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        column, equals, value = pair.partition("=")
        if not equals:
            raise ArgumentError(f"--{name} {pair} has no '='. Write --{name} {FLAGS[name][2]}.")
        values.setdefault(column.strip(), []).append(value)
    return values


def _edges(given: list[str]) -> list[float]:
    edges = ",".join(given)
    try:
        return [float(edge) for edge in edges.split(",")]
    except ValueError as error:
        raise ArgumentError(f"--bins needs numbers, as in 0,10,20, and not {edges}.") from error
