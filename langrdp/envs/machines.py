"""A machine as a world, and a world as a machine."""

from collections import defaultdict

from langrdp.core.labels import Label
from langrdp.envs import tables
from langrdp.envs.world import World
from langrdp.machines.machine import Machine, Outcome


def world_of(machine: Machine, horizon: int | None = None) -> World:
    """Its behaviour is a random walk. An action that a state does not offer ends the episode."""

    def state(outcome: Outcome) -> tables.State:
        return tables.END if outcome.target is None else outcome.target

    def step(source: int, action: Label) -> list[tables.Outcome]:
        outcomes = machine.states[source].get(action, [Outcome(1.0, None, None)])
        return [(o.probability, state(o), o.observation, o.reward) for o in outcomes]

    return World(
        actions=machine.actions,
        start=[(first.probability, state(first), first.observation) for first in machine.start],
        step=step,
        horizon=machine.horizon if horizon is None else horizon,
        behaviour=lambda source: list(machine.states[source]),
        name=machine.name,
    )


def machine_of(world: World, horizon: float | None = None) -> Machine:
    """The part that can be reached within the horizon, with every action in every state."""
    own = world.tables_for(horizon or world.horizon)
    states: list[dict[Label, list[Outcome]]] = [defaultdict(list) for _ in own.states]
    columns = (
        own.source,
        own.action,
        own.outcomes.probability,
        own.target,
        own.observation,
        own.reward,
    )
    for source, action, chance, target, seen, reward in zip(
        *(c.tolist() for c in columns), strict=True
    ):
        after = None if target == tables.ENDED else target
        states[source][own.actions[action]].append(
            Outcome(chance, after, own.observations[seen], reward)
        )
    firsts = zip(own.starts.probability, own.start_state, own.start_observation, strict=True)
    start = [Outcome(float(p), int(state), own.observations[seen]) for p, state, seen in firsts]
    return Machine(world.name, start, states, world.horizon)
