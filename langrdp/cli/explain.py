"""`langrdp explain`: say what each state of a model stands for."""

from typing import Annotated

import typer

import langrdp
from langrdp.cli.console import AsJson, out, print_json
from langrdp.cli.model_options import Horizon, Model
from langrdp.core.errors import whole_number

SHOWN = 50


def explain(
    model: Model,
    states: Annotated[
        list[int] | None, typer.Option("--state", metavar="Q", help="Only this state. Repeatable.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", help=f"The N busiest. Default: {SHOWN}, or all with --json."),
    ] = None,
    horizon: Horizon = None,
    as_json: AsJson = False,
) -> None:
    """Show each state's typical history, predictions and action, and what sets it apart."""
    from langrdp.export.kinds import usual_policy
    from langrdp.machines.loading import load_rdp

    rdp = load_rdp(model)
    records = langrdp.explain(rdp, usual_policy(rdp, horizon), states=states or None)
    usual = None if as_json or states else SHOWN
    shown = records[: usual if limit is None else whole_number("--limit", limit)]
    left_out = len(records) - len(shown)
    if as_json:
        listed = [record.to_dict() for record in shown]
        print_json({"states": listed, "left_out": left_out, "preface": records.preface})
        return
    out.print(str(shown))
    if left_out:
        out.print(f"\nShown: {len(shown):,} of {len(records):,} states. See --limit and --state.")
