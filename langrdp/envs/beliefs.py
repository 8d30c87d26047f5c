"""What can be known of the hidden state after each history of actions and observations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.envs.tables import ENDED, Tables
from langrdp.machines.beliefs import GRAIN

MAX_WORK = 30_000_000  # products of a belief's weight and an outcome: a few seconds
EDGE_WORK = 15  # what an edge costs, in those products
LAYER_WORK = 3_000


@dataclass(frozen=True, eq=False)
class Layer:
    """The beliefs at one time, and the edges that lead to them from those of the time before.

    Before the first observation there is one belief and one action, both numbered 0.
    """

    parent: Ints
    action: Ints
    observation: Ints
    probability: Floats
    child: Ints
    beliefs: csr_array  # a row for each belief, a column for each state


def belief_layers(tables: Tables, weights: Floats, horizon: int) -> Iterator[Layer]:
    """The beliefs at each time before the horizon, given each outcome's weight in its state."""
    n_states, n_observations = len(tables.states), len(tables.observations)
    going = (tables.target != ENDED) & (weights > 0)
    moves = tables.action * n_observations + tables.observation
    # Only the (move, next state) pairs that occur get a column: there may be billions of others.
    pairs, columns = np.unique((moves * n_states + tables.target)[going], return_inverse=True)
    onward = csr_array((weights[going], (tables.source[going], columns)), (n_states, len(pairs)))
    fan_out = np.diff(onward.indptr)

    starts, places = np.unique(
        tables.start_observation * n_states + tables.start_state, return_inverse=True
    )
    layer = _layer(csr_array(np.bincount(places, tables.starts.probability)[None]), starts, tables)
    yield layer
    work = 0
    for time in range(1, horizon):
        work += LAYER_WORK + int(fan_out[layer.beliefs.indices].sum())
        _check_work(work, time, horizon)
        joint = layer.beliefs @ onward
        joint.sort_indices()
        work += EDGE_WORK * int(np.count_nonzero(np.diff(pairs[joint.indices] // n_states)))
        _check_work(work, time, horizon)
        if not joint.nnz:  # every episode has ended
            return
        layer = _layer(joint, pairs, tables)
        yield layer


def optimal_return(tables: Tables, horizon: int, discount: float = 1.0) -> float:
    shape = len(tables.states), len(tables.actions)
    earned = tables.outcomes.probability * tables.reward
    rewards = np.bincount(tables.outcomes.owner, earned, shape[0] * shape[1]).reshape(shape)
    layers = list(belief_layers(tables, tables.outcomes.probability, horizon))
    values = (layers[-1].beliefs @ rewards).max(axis=1)
    for before, layer in reversed(list(pairwise(layers))):
        returns = before.beliefs @ rewards
        later = discount * layer.probability * values[layer.child]
        np.add.at(returns, (layer.parent, layer.action), later)
        values = returns.max(axis=1)
    return float(layers[0].probability @ values[layers[0].child])


def _layer(joint: csr_array, pairs: Ints, tables: Tables) -> Layer:
    """Condition on the move. `joint` weighs each of the (move, state) `pairs` for each parent."""
    parents = np.repeat(np.arange(joint.shape[0]), np.diff(joint.indptr))
    moves, states = np.divmod(pairs[joint.indices], len(tables.states))
    heads = np.flatnonzero(np.diff(parents, prepend=-1) | np.diff(moves, prepend=-1))
    bounds = np.append(heads, len(states))
    probability = np.add.reduceat(joint.data, heads)
    posterior = joint.data / np.repeat(probability, np.diff(bounds))
    child, firsts = distinct_runs([states, np.round(posterior / GRAIN)], bounds)
    beliefs = csr_array((posterior, states, bounds), (len(heads), len(tables.states)))
    actions, observations = np.divmod(moves[heads], len(tables.observations))
    return Layer(parents[heads], actions, observations, probability, child, beliefs[firsts])


def distinct_runs(columns: Sequence[Ints | Floats], bounds: Ints) -> tuple[Ints, Ints]:
    """A number for each run of rows, shared by equal runs, and the first run with each number."""
    rows = np.column_stack(columns)
    data, known = rows.tobytes(), dict[bytes, int]()
    spans = pairwise((bounds * rows.shape[1] * rows.itemsize).tolist())
    numbers = np.array([known.setdefault(data[a:b], len(known)) for a, b in spans], np.int64)
    return numbers, np.unique(numbers, return_index=True)[1]


def _check_work(work: int, time: int, horizon: int) -> None:
    if work > MAX_WORK:
        raise LimitError(
            f"The exact answer is out of reach at horizon {horizon}: this world has too many "
            f"beliefs. It is within reach up to horizon {time}."
        )
