"""`langrdp export`: a model as a picture, for the PRISM and Storm model checkers, or for AALpy."""

from pathlib import Path
from typing import Annotated

import typer

import langrdp
from langrdp.cli.console import AsJson, show
from langrdp.cli.family_options import LtlOption, PatternsOption, chosen_property
from langrdp.cli.model_options import Horizon, MaxStates, Model
from langrdp.core.errors import ArgumentError
from langrdp.core.files import check_writable, write_text

PICTURES = (".svg", ".pdf", ".png", ".dot")


def export(
    model: Model,
    output: Annotated[
        Path, typer.Argument(help="A file ending in .svg, .pdf, .png, .dot or .prism.")
    ],
    with_policy: Annotated[
        bool | None,
        typer.Option(
            "--policy/--no-policy",
            help="Show the planned policy's path, or make the PRISM model follow it. "
            "Default: on for a picture, off for PRISM.",
            show_default=False,
        ),
    ] = None,
    horizon: Horizon = None,
    max_states: MaxStates = None,
    nonnegative: Annotated[
        bool,
        typer.Option(
            "--nonnegative", help="Shift the rewards up, as PRISM itself refuses negative ones."
        ),
    ] = False,
    property: Annotated[
        str | None, typer.Option(help='Label the PRISM episodes that satisfy this as "holds".')
    ] = None,
    patterns: PatternsOption = None,
    is_ltl: LtlOption = False,
    automaton: Annotated[
        bool, typer.Option("--automaton", help="Write the whole model as DOT that AALpy reads.")
    ] = False,
    kind: Annotated[
        str | None, typer.Option(help="Of that automaton: mealy, moore, dfa, mdp or smm.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Draw a model, or write it in the PRISM language or as an automaton for AALpy."""
    from langrdp.export.kinds import usual_policy
    from langrdp.machines.loading import load, load_rdp
    from langrdp.model.rdp import RDP

    if automaton or kind:
        others = with_policy, horizon, max_states, nonnegative, property, patterns, is_ltl
        if not automaton or any(others) or output.suffix.lower() != ".dot":
            raise ArgumentError("--automaton writes a .dot file, and takes no option but --kind.")
        check_writable(output, inputs=[model])
        kind = langrdp.write_automaton(load_rdp(model), output, kind=kind)
        show(as_json, {"output": str(output), "kind": kind}, [f"Wrote {output}, of kind {kind}."])
        return
    is_picture = output.suffix.lower() in PICTURES
    if not is_picture and output.suffix.lower() != ".prism":
        raise ArgumentError(
            f"Cannot tell what to write to {output}. "
            "End its name in .svg, .pdf, .png, .dot or .prism."
        )
    if not is_picture and max_states is not None:
        raise ArgumentError("--max-states is for pictures. A PRISM file holds the whole model.")
    if is_picture and nonnegative:
        raise ArgumentError("--nonnegative is for a .prism file. A picture shows the real rewards.")
    if is_picture and property is not None:
        raise ArgumentError("--property is for a .prism file.")
    if property is None and (is_ltl or patterns):
        raise ArgumentError("--ltl and --patterns say how to read a --property. Give one.")
    if is_picture:
        drawn = load_rdp(model) if with_policy else load(model)
        check_writable(output, inputs=[model])
        policy = None
        if isinstance(drawn, RDP) and with_policy is not False:
            policy = (langrdp.plan if with_policy else usual_policy)(drawn, horizon)
        langrdp.draw(drawn, output, policy=policy, max_states=max_states)
    else:
        rdp = load_rdp(model)
        check_writable(output, inputs=[model])
        policy = langrdp.plan(rdp, horizon) if with_policy else None
        source = langrdp.to_prism(
            rdp,
            policy=policy,
            horizon=horizon,
            property=property and chosen_property(property, is_ltl, patterns),
            definitions=patterns or "",
            nonnegative=nonnegative,
        )
        write_text(output, source)
    show(as_json, {"output": str(output)}, [f"Wrote {output}."])
