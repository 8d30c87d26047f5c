"""`langrdp plan`: the best policy's figures, with a discount or subject to a property."""

from dataclasses import asdict
from typing import Annotated

import typer

import langrdp
from langrdp.cli.console import AsJson, out, print_json
from langrdp.cli.family_options import LtlOption, PatternsOption, chosen_property
from langrdp.cli.log_options import LogArgument, given_log, reads_log
from langrdp.cli.policy_options import Discount, Steps, chosen_discount, in_json
from langrdp.cli.verify import STATUS, System
from langrdp.cli.world_options import is_pomdp_path, open_system
from langrdp.core.errors import ArgumentError


@reads_log
def plan(
    model: System,
    log: Annotated[
        LogArgument,
        typer.Option("--log", metavar="LOG", help="The model's own log, which narrows intervals."),
    ] = None,  # type: ignore[assignment]
    horizon: Steps = None,
    discount: Discount = "1",
    subject_to: Annotated[
        str | None, typer.Option(metavar="PROPERTY", help="A pattern, or with --ltl a formula.")
    ] = None,
    at_least: Annotated[
        float | None,
        typer.Option(metavar="P", help="The least probability to vouch for; by default 0.95."),
    ] = None,
    confidence: Annotated[float, typer.Option(help="The confidence of its bound.")] = 0.95,
    patterns: PatternsOption = None,
    is_ltl: LtlOption = False,
    as_json: AsJson = False,
) -> None:
    """Plan on a model. Exit status: 0, or 1 if no policy can be vouched to keep the property."""
    from langrdp.export.summary import gain_in_words
    from langrdp.planning.horizon import Horizon
    from langrdp.verification.problem import checked_model

    if subject_to is None and (at_least is not None or is_ltl or patterns):
        raise ArgumentError("--at-least, --ltl and --patterns need --subject-to PROPERTY.")
    system = open_system(model, horizon)
    policy = langrdp.plan(
        checked_model("MODEL", system, horizon),
        horizon,
        chosen_discount(
            discount, getattr(system, "discount", None) if is_pomdp_path(model) else None
        ),
        None if subject_to is None else chosen_property(subject_to, is_ltl, patterns),
        0.95 if at_least is None else at_least,
        confidence=confidence,
        definitions=patterns or "",
        log=given_log(log),
    )
    (low, high), safety = policy.value_interval, getattr(policy, "safety", None)
    if as_json:
        names = "value", "value_interval", "gain_interval", "thin_share", "warning", "discount"
        facts = {name: getattr(policy, name) for name in names}
        print_json(
            facts | {"horizon": in_json(policy.horizon), "safety": safety and asdict(safety)}
        )
    else:
        span = Horizon(policy.horizon, policy.discount)
        interval = "" if policy.rdp.is_exact else f" (between {low:.4g} and {high:.4g})"
        if policy.gain_interval:
            out.print(f"Is it better than the log's? {gain_in_words(policy.gain_interval)}")
        out.print(f"The policy earns {policy.value:.4g}{interval} {span}.")
        if safety:
            out.print(str(safety))
    raise typer.Exit(STATUS[safety is None or safety.is_met])
