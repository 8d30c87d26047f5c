"""`langrdp differ`: whether two conditions differ, by more than their subjects do."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from langrdp.cli.console import AsJson, show
from langrdp.cli.log_options import LogArgument, reads_log
from langrdp.cli.progress import progress_bar
from langrdp.core.errors import ArgumentError
from langrdp.core.progress import Progress
from langrdp.core.wording import counted, shortlist

if TYPE_CHECKING:
    from langrdp.episodes.log import Log


@reads_log
def differ(
    log: Annotated[LogArgument, typer.Argument(metavar="LOG", help="Two logs, or one with --by.")],
    by: Annotated[
        str | None, typer.Option(metavar="C", help="The column whose two values split one log.")
    ] = None,
    of: Annotated[
        str, typer.Option(metavar="outcomes|actions", help="What is compared.")
    ] = "outcomes",
    level: Annotated[float, typer.Option(help="The share of false alarms to allow.")] = 0.05,
    as_json: AsJson = False,
) -> None:
    """Test two conditions by permuting whole groups. Exit status: 0 none shown, 1 they differ."""
    from langrdp.differences import testing
    from langrdp.export.wording import spell
    from langrdp.model.mixture import in_memory

    if not 0 < level < 1:
        raise ArgumentError(f"--level {level:g} must lie between 0 and 1, as 0.05 does.")
    with progress_bar() as progress:
        names, logs = _files(log, progress) if by is None else _halves(log, by, progress)
    options: dict[str, Any] = {"of": of}
    found = testing.differ(*logs, **options)
    differs = found.p_value <= level
    noun = "episode" if in_memory(logs[0], "differ").groups is None else "group"
    first, second = (
        f"{spell(name)} ({counted(n, noun)})" for name, n in zip(names, found.groups, strict=True)
    )
    verdict = f"Their {of} differ" if differs else f"No difference in their {of} was shown"
    lines = [
        f"The first log is {first}, and the second {second}.",
        f"{verdict} (p = {found.p_value:.3g}).\n{found.reason}",
    ]
    show(as_json, {"differ": differs, "level": level, "conditions": names, **asdict(found)}, lines)
    raise typer.Exit(int(differs))


def _files(log: LogArgument, progress: Progress) -> tuple[list[str], list["Log"]]:
    if len(log.paths) != 2:
        raise ArgumentError(
            f"Give two logs, not {len(log.paths)}, or name the column that splits one: --by COLUMN."
        )
    return log.paths, [log.but([path]).read(progress) for path in log.paths]


def _halves(log: LogArgument, by: str, progress: Progress) -> tuple[list[str], list["Log"]]:
    from langrdp.core.labels import text
    from langrdp.model.mixture import in_memory

    where = log.flags.get("where", [])
    others = [pair for pair in where if pair.partition("=")[0].strip() != by]
    values = list(dict.fromkeys(pair.partition("=")[2] for pair in where if pair not in others))
    if not values:
        keys = in_memory(log.but(group=[by]).read(progress), "differ").key_frame()
        column = next((name for name in keys.columns if name == by), keys.columns[-1])
        values = sorted(set(map(text, keys[column].unique())))
    if len(values) != 2:
        raise ArgumentError(
            f"--by {by} needs two values, and has {len(values):,}: {shortlist(values, 6)}. "
            f"Choose two, as in --where {by}=A --where {by}=B."
        )
    return values, [log.but(where=[*others, f"{by}={value}"]).read(progress) for value in values]
