"""`langrdp verify` and `langrdp compare`: checks whose exit status can gate a build."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

import langrdp
from langrdp.cli.console import AsJson, out, print_json, show
from langrdp.cli.family_options import LtlOption, PatternsOption, chosen_property
from langrdp.cli.log_options import LogArgument, given_log, reads_log
from langrdp.cli.policy_options import POLICY_HELP, Steps, in_json, open_policy
from langrdp.cli.world_options import open_system
from langrdp.core.errors import ArgumentError

if TYPE_CHECKING:
    from langrdp.verification.census import LogVerdict
    from langrdp.verification.verdicts import Verdict

STATUS = {True: 0, False: 1, None: 3}
AT_LEAST = {
    True: "Passes: the lower bound is at least {}.",
    False: "Does not pass: even the upper bound is below {}.",
    None: "Does not pass: the lower bound is below {}, though the upper bound is not.",
}
VERDICT_FIELDS = (
    "holds vacuous reason counterexample counts origin episode rival_probabilities "
    "probability bounds "
    "min_probability min_bounds max_probability max_bounds confidence horizon"
)

System = Annotated[
    Path, typer.Argument(help="A saved model, a machine in DOT, a .POMDP file or a world's name.")
]
Horizon = Annotated[int | None, typer.Option(help="How many steps to check; by default the log's.")]


@reads_log
def verify(
    model: Annotated[
        Path, typer.Argument(help="A saved model, a machine in DOT, a world, or a log by itself.")
    ],
    property: Annotated[str, typer.Argument(help="A pattern, or with --ltl a formula.")],
    log: Annotated[
        LogArgument,
        typer.Option("--log", metavar="LOG", help="Check the verdict against these episodes."),
    ] = None,  # type: ignore[assignment]
    policy: Annotated[
        bool, typer.Option("--policy", help="Check the planned policy, and not every policy.")
    ] = False,
    at_least: Annotated[
        float | None,
        typer.Option(metavar="P", help="Pass if the probability's lower bound is at least P."),
    ] = None,
    under: Annotated[
        str | None, typer.Option(metavar="OTHER", help=f"Check this policy. {POLICY_HELP}")
    ] = None,
    horizon: Steps = None,
    discount: Annotated[float, typer.Option(help="That a policy is planned with.")] = 1.0,
    confidence: Annotated[float, typer.Option(help="The confidence of the bounds.")] = 0.95,
    patterns: PatternsOption = None,
    is_ltl: LtlOption = False,
    as_json: AsJson = False,
) -> None:
    """Check a property of a model or a log. Exit status: 0 it holds, 1 it fails, 3 inconclusive."""
    from langrdp.verification.problem import checked_model

    if at_least is not None and not 0 <= at_least <= 1:
        raise ArgumentError(f"--at-least {at_least:g} must be a probability, such as 0.95.")
    if not log.paths and (log.flags or _is_log(model)) and model.suffix.lower() != ".json":
        if policy or under:
            raise ArgumentError("A log is checked as it is. For a policy, give a model.")
        language = chosen_property(property, is_ltl, patterns)
        options = {"horizon": horizon, "confidence": confidence, "definitions": patterns or ""}
        found = langrdp.verify(log.but([str(model)]).read(), language, **options)
        _conclude(
            found, found.bounds, [name for name in vars(found) if name[0] != "_"], at_least, as_json
        )
    episodes = given_log(log)
    system, planned = open_system(model, horizon), None
    if policy and under:
        raise ArgumentError("Give --policy for the model's own plan, or --under for another.")
    if policy or under:
        system = checked_model("MODEL", system, horizon)
        planned = (
            open_policy(under, system, horizon, discount)
            if under
            else langrdp.plan(system, horizon, discount)
        )
        horizon = None if policy else horizon or system.horizon
    verdict = langrdp.verify(
        system,
        chosen_property(property, is_ltl, patterns),
        policy=planned,
        horizon=horizon,
        confidence=confidence,
        definitions=patterns or "",
        log=episodes,
    )
    _conclude(verdict, verdict.min_bounds, VERDICT_FIELDS.split(), at_least, as_json)


def _is_log(path: Path) -> bool:
    from langrdp.logs.sources.files import FORMATS, format_suffix

    return path.is_dir() or format_suffix(path) in FORMATS


def _conclude(
    verdict: Verdict | LogVerdict,
    bounds: tuple[float, float],
    fields: list[str],
    at_least: float | None,
    as_json: bool,
) -> NoReturn:
    passes = verdict.holds if at_least is None else _reaches(*bounds, at_least)
    if as_json:
        facts = {name: getattr(verdict, name) for name in fields}
        facts["horizon"] = in_json(verdict.horizon)
        for name in facts.keys() & {"episode", "episodes"}:  # a key may be a date
            facts[name] = json.loads(json.dumps(facts[name], default=str))
        print_json({"passes": passes, "at_least": at_least, **facts})
    else:
        if at_least is not None:
            out.print(AT_LEAST[passes].format(at_least))
            out.print("\nWhether it holds in every episode is another question:")
        out.print(str(verdict))
    raise typer.Exit(STATUS[passes])


def compare(
    first: System,
    second: System,
    tolerance: Annotated[
        float, typer.Option(help="The largest total variation distance that counts as equal.")
    ] = 0.05,
    horizon: Horizon = None,
    beyond_noise: Annotated[
        bool, typer.Option("--beyond-noise", help="Exit with 1 only past sampling noise.")
    ] = False,
    confidence: Annotated[float, typer.Option(help="At which noise is ruled out.")] = 0.95,
    as_json: AsJson = False,
) -> None:
    """Find the shortest history after which two models differ. Exit status: 0 none, 1 found."""
    models = open_system(first, horizon), open_system(second, horizon)
    result = langrdp.compare(*models, tolerance=tolerance, horizon=horizon, confidence=confidence)
    show(as_json, vars(result), [str(result)])
    raise typer.Exit(STATUS[not result.beyond_noise if beyond_noise else result.equivalent])


def _reaches(low: float, high: float, probability: float) -> bool | None:
    return None if low < probability <= high else low >= probability
