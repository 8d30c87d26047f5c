"""`langrdp report`: one HTML page on a model."""

from pathlib import Path
from typing import Annotated

import typer

import langrdp
from langrdp.cli.console import AsJson, show
from langrdp.cli.model_options import Horizon, MaxStates, Model
from langrdp.core.files import check_writable


def report(
    model: Model,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path(
        "report.html"
    ),
    horizon: Horizon = None,
    max_states: MaxStates = None,
    as_json: AsJson = False,
) -> None:
    """Write a page that needs no network: the answer, a diagram to click on, and the evidence."""
    from langrdp.export.kinds import usual_policy
    from langrdp.machines.loading import load_rdp

    rdp = load_rdp(model)
    check_writable(output, inputs=[model])
    policy = usual_policy(rdp, horizon)
    langrdp.write_report(rdp, output, policy=policy, title=model.stem, max_states=max_states)
    show(as_json, {"output": str(output)}, [f"Wrote {output}. Open it in a browser."])
