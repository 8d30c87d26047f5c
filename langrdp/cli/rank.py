"""`langrdp rank`: which family of languages suits a log."""

from typing import Annotated

import typer
from rich.table import Column, Table

from langrdp.cli.console import AsJson, out, print_json
from langrdp.cli.family_options import PatternsOption, only_name
from langrdp.cli.log_options import LogArgument, reads_log

USUAL = [f"X({i}, {j})" for j in (1, 2) for i in (1, 2, 3)]
HEADINGS = {"languages": "{:,}", "states": "{:,}", "log_loss": "{:.4f}", "seconds": "{:.2f}"}


@reads_log
def rank(
    log: LogArgument,
    family: Annotated[
        list[str] | None,
        typer.Option(
            metavar="EXPR",
            help="A family to try. Repeatable. Default: X(1-3, 1-2), and that of --patterns.",
        ),
    ] = None,
    patterns: PatternsOption = None,
    delta: Annotated[float, typer.Option(help="The language test's chance of error.")] = 0.05,
    as_json: AsJson = False,
) -> None:
    """Rank families of languages by how AdaCT-H's model predicts held-out episodes."""
    from langrdp import languages
    from langrdp.learning.scoring.ranking import rank_families

    tried = family or ([*USUAL, only_name(patterns)] if patterns else USUAL)
    names = {languages.family(x, definitions=patterns or ""): x for x in tried}
    rows = [
        {"family": names[ranking.family], **{key: getattr(ranking, key) for key in HEADINGS}}
        for ranking in rank_families(log.read(), list(names), delta=delta)
    ]
    if as_json:
        print_json({"families": rows})
        return
    columns = (Column(key.replace("_", "-"), justify="right") for key in HEADINGS)
    table = Table("family", *columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(row["family"], *(form.format(row[key]) for key, form in HEADINGS.items()))
    out.print(table)
    out.print("States are the whole log's. Log-loss is in nats a step, and lower is better. It is")
    out.print("that of a model learned from at most four fifths of the episodes, on the others.")
