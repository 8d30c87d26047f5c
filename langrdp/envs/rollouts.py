"""Drawing a world's episodes, many at once."""

import numpy as np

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
