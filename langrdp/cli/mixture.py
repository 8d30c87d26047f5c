"""`langrdp mixture`: kinds of episode or of subject, and a model of each."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langrdp.cli.console import AsJson, out, print_json
from langrdp.cli.family_options import FamilyOption, PatternsOption, chosen_family
from langrdp.cli.learning_options import Effort, Of, OfOption, StateLimit, state_limit
from langrdp.cli.log_options import LogArgument, reads_log
from langrdp.cli.progress import progress_bar
from langrdp.core.files import check_writable
from langrdp.core.wording import counted

if TYPE_CHECKING:
    import polars as pl

    from langrdp.core.arrays import Floats
    from langrdp.episodes.episodes import Episodes


@reads_log
def mixture(
    log: LogArgument,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Save the mixture here, and each kind's model beside it, as FILE-1 and so on.",
        ),
    ] = None,
    kinds: Annotated[
        int | None,
        typer.Option(metavar="K", help="How many. Default: chosen on held-out data."),
    ] = None,
    membership: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each episode's chance of each kind, as CSV."),
    ] = None,
    of: OfOption = Of.OUTCOMES,
    max_states: StateLimit = "100000",
    effort: Effort = 1.0,
    family: FamilyOption = None,
    patterns: PatternsOption = None,
    as_json: AsJson = False,
) -> None:
    """Sort a log's episodes, or its groups, into kinds, and learn a model of each."""
    from langrdp.export.wording import percent
    from langrdp.learning.mixture.learner import learn_mixture
    from langrdp.logs.summary import describe
    from langrdp.logs.writing import write_table
    from langrdp.model.mixture import in_memory

    limit = state_limit(max_states)
    for path in filter(None, [output, membership]):
        check_writable(path, inputs=log.paths)
    with progress_bar() as progress:
        episodes = in_memory(log.read(progress), "mixture")
        found = learn_mixture(
            episodes,
            kinds,
            max_states=limit,
            of=of.value,
            effort=effort,
            family=chosen_family(family, patterns),
            progress=progress,
        )
    chances = found.membership(episodes)
    numbers = range(1, len(found.models) + 1)
    paths = [output.with_stem(f"{output.stem}-{n}") for n in numbers] if output else []
    for path in paths:
        check_writable(path, inputs=log.paths)
    if output:
        found.save(output)
    for model, path in zip(found.models, paths, strict=False):
        model.save(path)
    if membership:
        write_table(_table(episodes, chances), membership)

    certainty = float(chances.max(axis=1).mean())
    rows = [
        {"weight": weight, "states": m.n_states, "episodes": m.n_episodes, "steps": m.n_steps}
        for weight, m in zip(found.weights, found.models, strict=True)
    ]
    if as_json:
        print_json({"kinds": rows, "reason": found.reason, "certainty": certainty})
        return
    lines = [*describe(episodes), "", found.reason]
    for number, weight, model in zip(numbers, found.weights, found.models, strict=True):
        loss = model.evidence and model.evidence.log_loss
        lines.append(
            f"  kind {number} ({percent(weight)}): {counted(model.n_states, 'state')}, from "
            f"{counted(model.n_episodes, 'episode')}.{f' {loss.finding}' if loss else ''}"
        )
    if len(rows) > 1:
        lines.append(
            f"An episode's likeliest kind has a chance of {percent(certainty)} on average."
        )
    if output:
        lines += [
            "",
            f"Saved the mixture to {output}, and its models to {', '.join(map(str, paths))}.",
        ]
    out.print("\n".join(lines))


def _table(episodes: "Episodes", chances: "Floats") -> "pl.DataFrame":
    import polars as pl

    from langrdp.learning.scoring.annotation import beside

    columns = {f"kind_{number}": column.round(6) for number, column in enumerate(chances.T, 1)}
    return beside(list(episodes.key_frame()), pl.DataFrame(columns))
