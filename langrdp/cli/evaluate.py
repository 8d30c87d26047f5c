"""`langrdp evaluate`: a model's policy in a known world, or its predictions on another log."""

import math
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import langrdp
from langrdp.cli import world_options
from langrdp.cli.console import AsJson, out, print_json
from langrdp.cli.log_options import LogArgument, given_log, reads_log
from langrdp.cli.policy_options import (
    Discount,
    OtherPolicy,
    Steps,
    chosen_discount,
    in_json,
    open_policy,
)
from langrdp.cli.world_options import Length, Normalize, WorldSeed
from langrdp.core.errors import ArgumentError, LimitError, did_you_mean, warn

if TYPE_CHECKING:
    from langrdp.envs import World
    from langrdp.episodes.log import Log
    from langrdp.model.mixture import Mixture
    from langrdp.model.rdp import RDP

Result = tuple[dict[str, object], list[str]]


@reads_log
def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `learn` saved.")],
    target: Annotated[
        LogArgument,
        typer.Argument(
            metavar="WORLD_OR_LOG", help="A world's name, a .POMDP or .dot file, or a log."
        ),
    ] = None,  # type: ignore[assignment]
    policy: OtherPolicy = None,
    own_log: Annotated[
        list[str] | None,
        typer.Option("--log", metavar="LOG", help="With --policy: the model's own log."),
    ] = None,
    horizon: Steps = None,
    discount: Discount = "1",
    length: Length = None,
    world_seed: WorldSeed = None,
    normalize: Normalize = False,
    as_json: AsJson = False,
) -> None:
    """Give a policy's return in a known world or by the model, or score the model on a log."""
    from langrdp import envs
    from langrdp.machines.loading import load, load_rdp

    name, *others = target.paths or [""]
    if own_log and name:
        raise ArgumentError(f"--log is for --policy with no world or other log. Leave out {name}.")
    if not name:
        if policy is None:
            raise ArgumentError(
                "Give a world or a log to evaluate the model on, or --policy OTHER."
            )
        log = given_log(target.but(own_log))
        facts, lines = _off_policy(load_rdp(model), policy, horizon, chosen_discount(discount), log)
    elif not others and world_options.names_world(name):
        rdp, steps = load_rdp(model), None if horizon in (None, math.inf) else horizon
        if world_options.is_file(name):
            steps = rdp.horizon if steps is None else steps
        world = world_options.open_world(
            name,
            horizon=None if steps is None else int(steps),
            length=length,
            seed=world_seed,
            normalize=normalize,
        )
        is_pomdp = world_options.is_pomdp(name)
        factor = chosen_discount(discount, world.discount if is_pomdp else None)
        facts, lines = _in_world(rdp, world, policy, horizon or world.horizon, factor)
        lines += [world_options.UNDISCOUNTED] if is_pomdp and factor == 1 else []
    elif policy is not None or discount != "1":
        raise ArgumentError("--policy and --discount do not apply to a log's score. Leave it out.")
    elif name.isidentifier() and not Path(name).exists():
        raise ArgumentError(
            f"{name} is neither a file nor a world.{did_you_mean(name, envs.NAMES)} "
            f"The worlds are {', '.join(envs.NAMES)}."
        )
    else:
        target.flags.update({} if horizon is None else {"horizon": horizon})
        facts, lines = _on_log(load(model), target.read())
    if as_json:
        print_json(facts)
    else:
        out.print("\n".join(lines))


def _off_policy(
    rdp: "RDP", other: str, horizon: float | None, discount: float, log: "Log | None"
) -> Result:
    from langrdp.export.summary import gain_in_words
    from langrdp.planning.horizon import Horizon

    horizon = rdp.horizon if horizon is None else horizon
    policy = open_policy(other, rdp, horizon, discount)
    result = langrdp.evaluate(rdp, policy, horizon, discount, log=log)
    (low, high), lines = result.value_interval, []
    if result.gain_interval:
        lines.append(f"Is it better than the log's? {gain_in_words(result.gain_interval)}")
    lines.append(
        f"By the model, the policy earns {result.value:.4g} (between {low:.4g} and {high:.4g}) "
        f"{Horizon(horizon, discount)}."
    )
    if weighted := result.weighted:
        low, high = weighted.interval
        lines.append(
            f"By weighting the log's episodes, it earns {weighted.value:.4g} (between {low:.4g} "
            f"and {high:.4g}). They are worth {weighted.effective_episodes:,.0f} of its own."
        )
    lines.append(f"The log covers {1 - result.uncovered_share:.1%} of the policy's steps.")
    return asdict(result) | {"horizon": in_json(horizon)}, lines


def _in_world(
    rdp: "RDP", world: "World", other: str | None, horizon: float, discount: float
) -> Result:
    known = [rdp.alphabet.observation_code(o) is not None for o in world.tables.observations]
    if sum(known) < len(known) / 2:
        warn(
            f"The model knows only {sum(known)} of {world.name}'s {len(known)} observations. "
            "Check that its log came from this world."
        )
    if other is None:
        expected = policy = langrdp.plan(rdp, horizon, discount)
    else:
        policy = open_policy(other, world, horizon, discount)
        expected = langrdp.evaluate(rdp, policy, horizon, discount)  # type: ignore[assignment]
    earned, (low, high) = world.evaluate(policy, horizon, discount), expected.value_interval
    optimum = None
    with suppress(LimitError):
        optimum = world.optimal_return(discount) if horizon < math.inf else None
    span = f"over {horizon} steps" if horizon < math.inf else "with no horizon"
    span += f" and discounted by {discount:g}" * (discount < 1)
    facts = {"return": earned, "optimal_return": optimum, "horizon": in_json(horizon)}
    return {
        **facts,
        "discount": discount,
        "value": expected.value,
        "value_interval": [low, high],
    }, [
        f"In {world.name}, {span}, the policy's exact return is {earned:.4g}.",
        "The optimum is out of reach." if optimum is None else f"The optimum is {optimum:.4g}.",
        f"The model expected {expected.value:.4g}, between {low:.4g} and {high:.4g}.",
    ]


def _on_log(rdp: "RDP | Mixture", log: "Log") -> Result:
    from langrdp.learning.scoring.score import score
    from langrdp.model.rdp import RDP

    result = score(rdp, log)
    lines = [
        f"Log-loss on {result.steps:,} steps, in nats a step: {result.log_loss:.3f} with the "
        f"model's memory, {result.memoryless:.3f} with none.",
        f"{result.unseen_share:.1%} of the steps were never seen in their state before.",
    ]
    if isinstance(rdp, RDP) and rdp.evidence and (own := rdp.evidence.log_loss):
        lines.append(f"On episodes held out from its own log, the model scored {own.model:.3f}.")
    return asdict(result), lines
