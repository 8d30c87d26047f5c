"""`langrdp sample`: draw a log from a world or a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import langrdp
from langrdp.cli import world_options
from langrdp.cli.console import AsJson, show
from langrdp.cli.policy_options import OtherPolicy, open_policy
from langrdp.core.errors import ArgumentError
from langrdp.core.files import check_writable

if TYPE_CHECKING:
    from langrdp.envs import World
    from langrdp.model.rdp import RDP


def sample(
    world: Annotated[
        str,
        typer.Argument(help="A world, such as tmaze or a .POMDP or .dot file, or a saved model."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The log to write.")],
    n: Annotated[int, typer.Option("--episodes", "-n", help="How many episodes.")] = 1000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same log.")] = 0,
    policy: OtherPolicy = None,
    explore: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Act so as to find out what this model is unsure of."),
    ] = None,
    horizon: world_options.Horizon = None,
    length: world_options.Length = None,
    world_seed: world_options.WorldSeed = None,
    normalize: world_options.Normalize = False,
    as_json: AsJson = False,
) -> None:
    """Draw a log of episodes from a world or a model, by default as its own log would act."""
    from langrdp.machines.loading import load_rdp

    if policy and explore:
        raise ArgumentError("Give --policy or --explore, not both.")
    given = map(str, filter(None, [world, policy, explore]))
    check_writable(output, inputs=[name for name in given if Path(name).is_file()])

    def behaviour(system: "RDP | World", steps: int | None) -> object:
        if explore:
            return langrdp.explore(load_rdp(explore), steps)
        return open_policy(policy, system, steps) if policy else None

    is_model = Path(world).suffix.lower() == ".json"
    if is_model:
        if (length, world_seed, normalize) != (None, None, False):
            raise ArgumentError(
                "--length, --world-seed and --normalize are for worlds, not models."
            )
        model = langrdp.load(world)
        acting = behaviour(getattr(model, "models", [model])[0], horizon)
        name, episodes = world, model.sample(n, seed, acting, horizon=horizon)
    else:
        source = world_options.open_world(
            world, horizon=horizon, length=length, seed=world_seed, normalize=normalize
        )
        acting = behaviour(source, source.horizon)
        name, episodes = source.name, source.sample(n, seed, behaviour=acting)
    langrdp.write_episodes(episodes, output)
    sizes = {"episodes": n, "steps": episodes.n_steps, "horizon": episodes.horizon}
    lines = [f"Wrote {n:,} episodes of {name} ({episodes.n_steps:,} steps) to {output}."]
    if not is_model and world_options.is_pomdp(world):
        lines.append(world_options.UNDISCOUNTED)
    show(as_json, {"world": name, **sizes, "discounted": False, "output": str(output)}, lines)
