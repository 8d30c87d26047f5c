"""`langrdp evaluate`: a model's policy in a known world, or its predictions on another log."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langrdp.cli import world_options
from langrdp.cli.console import AsJson, out, print_json
from langrdp.cli.log_options import LogArgument, reads_log
from langrdp.cli.world_options import Horizon, Length, Normalize, WorldSeed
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
    ],
    horizon: Horizon = None,
    length: Length = None,
    world_seed: WorldSeed = None,
    normalize: Normalize = False,
    as_json: AsJson = False,
) -> None:
    """Give a policy's exact return in a known world, or score a model on another log."""
    from langrdp import envs
    from langrdp.machines.loading import load, load_rdp

    name, *others = target.paths
    if not others and world_options.names_world(name):
        rdp = load_rdp(model)
        if world_options.is_file(name):
            horizon = rdp.horizon if horizon is None else horizon
        world = world_options.open_world(
            name, horizon=horizon, length=length, seed=world_seed, normalize=normalize
        )
        facts, lines = _in_world(rdp, world)
        lines += [world_options.UNDISCOUNTED] if world_options.is_pomdp(name) else []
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


def _in_world(rdp: "RDP", world: "World") -> Result:
    from langrdp.planning.planner import plan

    known = [rdp.alphabet.observation_code(o) is not None for o in world.tables.observations]
    if sum(known) < len(known) / 2:
        warn(
            f"The model knows only {sum(known)} of {world.name}'s {len(known)} observations. "
            "Check that its log came from this world."
        )
    policy = plan(rdp, world.horizon)
    earned, (low, high) = world.evaluate(policy), policy.value_interval
    try:
        optimum: float | None = world.optimal_return()
    except LimitError:
        optimum = None
    facts = {"return": earned, "optimal_return": optimum, "horizon": world.horizon}
    return {**facts, "value": policy.value, "value_interval": [low, high]}, [
        f"In {world.name}, over {world.horizon} steps, the policy's exact return is {earned:.4g}.",
        "The optimum is out of reach." if optimum is None else f"The optimum is {optimum:.4g}.",
        f"The model expected {policy.value:.4g}, between {low:.4g} and {high:.4g}.",
    ]


def _on_log(rdp: "RDP | Mixture", log: "Log") -> Result:
    from langrdp.learning.assessment import score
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
