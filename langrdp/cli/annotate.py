"""`langrdp annotate` and `langrdp monitor`: how surprising each step of a log is."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import langrdp
from langrdp.cli.console import AsJson, out, print_json
from langrdp.cli.log_options import LogArgument, reads_log
from langrdp.cli.model_options import Model
from langrdp.core.errors import ArgumentError, LangRDPError, LogError
from langrdp.core.files import check_writable
from langrdp.core.wording import counted

if TYPE_CHECKING:
    from langrdp.model.monitor import Annotation, Monitor

SHOWN = 5
KEYS = "action", "observation", "reward", "ended", "start"


@reads_log
def annotate(
    model: Model,
    log: LogArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the table, as CSV or Parquet."),
    ] = None,
    by_episode: Annotated[
        bool, typer.Option("--by-episode", help="A row for each episode, and not for each step.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Give each step of a log its state, probability and surprise, and show the most surprising."""
    from langrdp.export.wording import spell
    from langrdp.learning.scoring import annotation
    from langrdp.logs.writing import write_table

    if output:
        check_writable(output, inputs=[model, *log.paths])
    tabulate = annotation.annotate_episodes if by_episode else annotation.annotate
    frame, noun = tabulate(langrdp.load(model), log.read()), "episode" if by_episode else "step"
    if output:
        write_table(frame, output)
    mean = float(frame["surprise"].to_numpy().mean())
    rows = frame.sort("surprise", descending=True, maintain_order=True).head(SHOWN)
    worst = json.loads(rows.write_json())
    if as_json:
        facts = {f"{noun}s": len(frame), "mean_surprise": mean, "most_surprising": worst}
        print_json({**facts, "output": output and str(output)})
        return
    size = counted(len(frame), noun)
    lines = [f"The mean surprise of {size} is {mean:.3g} nats. The most surprising:"]
    for row in worst:
        surprise = row.pop("surprise")
        for name in "probability", *["p_value"] * (not by_episode):  # that judges an episode
            row.pop(name, None)
        cells = (
            f"{spell(name)} {spell(value)}" for name, value in row.items() if value is not None
        )
        lines.append(f"  {surprise:5.1f}  {', '.join(cells)}")
    lines += [f"Wrote {output}, with a row for each {noun}."] * bool(output)
    out.print("\n".join(lines))


def monitor(
    model: Model,
    above: Annotated[
        float, typer.Option(metavar="NATS", help="Report only steps that are this surprising.")
    ] = 0.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print an object for each step.")] = False,
) -> None:
    """Read steps from standard input, and say how surprising each is as it comes.

    A line is a symbol, or JSON with action, observation, reward and ended.
    An empty line ends an episode, and {"start": OBSERVATION} begins one.
    """
    watcher, is_open = langrdp.load(model).monitor(), False
    try:
        for number, line in enumerate(sys.stdin, 1):
            try:
                found, is_open = _take(watcher, line.strip(), is_open)
            except (LangRDPError, ValueError, RecursionError) as error:
                raise LogError(f"Line {number} of the input: {error}") from error
            if found and found.surprise >= above and as_json:
                print_json({"line": number, **found._asdict()})
            elif found and found.surprise >= above:
                out.print(f"line {number}: surprise {found.surprise:.2f} in state {found.state}")
    except UnicodeDecodeError as error:
        raise LogError(
            f"The input is not text in {sys.stdin.encoding}. Convert it first."
        ) from error


def _take(watcher: "Monitor", line: str, is_open: bool) -> "tuple[Annotation | None, bool]":
    """What a line gives, and whether an episode is under way after it."""
    if not line:
        return watcher.end() if is_open else None, False
    step: dict[str, Any] = json.loads(line) if line.startswith("{") else {"observation": line}
    if not step or step.keys() - KEYS or ("start" in step and len(step) > 1):
        raise ArgumentError(f'Give "start" alone, or some of {", ".join(KEYS[:-1])}.')
    if "start" in step or not is_open:
        watcher.reset(step.get("start"))
    if "start" in step:
        return None, True
    ended = step.get("ended") or False
    if ended not in (True, False):
        raise ArgumentError('"ended" must be true or false.')
    return watcher.step(*map(step.get, KEYS[:3]), ended=bool(ended)), not ended
