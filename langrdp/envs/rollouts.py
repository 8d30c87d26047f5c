"""Running an actor through a world: by drawing episodes, or on all of them at once."""

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.envs.actors import Actor
from langrdp.envs.tables import ENDED, Tables
from langrdp.episodes.episodes import Episodes


def draw_episodes(
    tables: Tables, actor: Actor, n: int, horizon: int, rng: np.random.Generator
) -> Episodes:
    starts = tables.starts.draw(np.zeros(n, np.int64), rng)
    first = tables.start_observation[starts]
    going, states, memories = np.arange(n), tables.start_state[starts], actor.begin(first)
    drawn, lengths = np.zeros((horizon, n), np.int32), np.full(n, horizon)
    for time in range(horizon):
        actions = actor.action[actor.choices.draw(actor.choose(states, memories, time), rng)]
        outcomes = tables.outcomes.draw(states * len(tables.actions) + actions, rng)
        drawn[time, going] = outcomes
        states, memories = tables.target[outcomes], actor.remember(memories, outcomes)
        if (over := states == ENDED).any():
            lengths[going[over]] = time + 1
            going, states, memories = going[~over], states[~over], memories[~over]
            if not len(going):
                break
    outcomes = np.ascontiguousarray(drawn[: lengths.max()].T)
    return Episodes.from_codes(
        tables.action.astype(np.int32)[outcomes],
        np.column_stack([first.astype(np.int32), tables.observation.astype(np.int32)[outcomes]]),
        tables.reward[outcomes],
        action_labels=tables.actions,
        observation_labels=tables.observations,
        lengths=lengths,
        horizon=horizon,
    )


def expected_return(tables: Tables, actor: Actor, horizon: int) -> float:
    """Carry the joint distribution of the world's state and the actor's memory forward."""
    states, memories = tables.start_state, actor.begin(tables.start_observation)
    mass, total = tables.starts.probability, 0.0
    for time in range(horizon):
        states, memories, mass = _pooled(states, memories, mass, len(tables.states))
        if not len(states):
            break
        choosers, choices = actor.choices.spread(actor.choose(states, memories, time))
        rows = states[choosers] * len(tables.actions) + actor.action[choices]
        places, outcomes = tables.outcomes.spread(rows)
        mass = (mass[choosers] * actor.choices.probability[choices])[places]
        mass *= tables.outcomes.probability[outcomes]
        total += float(mass @ tables.reward[outcomes])
        states = tables.target[outcomes]
        memories = actor.remember(memories[choosers][places], outcomes)
    return total


def _pooled(states: Ints, memories: Ints, mass: Floats, n_states: int) -> tuple[Ints, Ints, Floats]:
    """The mass of each distinct pair, among the episodes that go on."""
    going = states != ENDED
    pairs, places = np.unique((memories * n_states + states)[going], return_inverse=True)
    return pairs % n_states, pairs // n_states, np.bincount(places, mass[going]).astype(float)
