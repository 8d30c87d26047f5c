"""The smallest layered RDP of a known world: what AdaCT-H should find, given enough episodes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.errors import ArgumentError, LimitError
from langrdp.core.labels import Label
from langrdp.envs import END, World
from langrdp.envs.beliefs import Layer, belief_layers, distinct_runs
from langrdp.envs.rules import rule_table
from langrdp.envs.tables import ENDED, Tables
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.coding import alphabet_for
from langrdp.machines.beliefs import GRAIN
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL


@dataclass(frozen=True, eq=False)
class Stage:
    """The events that lead from one layer's states to the next's. Each layer counts from 0."""

    chances: csr_array  # [state, event]; a row sums to less than 1 where episodes end
    target: Ints  # for each entry of `chances`

    @property
    def source(self) -> Ints:
        return np.repeat(np.arange(self.chances.shape[0]), np.diff(self.chances.indptr))

    @property
    def event(self) -> Ints:
        return np.asarray(self.chances.indices)

    @property
    def probability(self) -> Floats:
        return np.asarray(self.chances.data)

    @property
    def n_targets(self) -> int:
        return int(self.target.max()) + 1


@dataclass(frozen=True, eq=False, repr=False)
class MinimalRDP:
    """A world's histories under its behaviour policy, merged wherever their futures agree."""

    alphabet: Alphabet
    stages: tuple[Stage, ...]  # the first observations, then the steps of each time

    def __repr__(self) -> str:
        return f"<MinimalRDP: {self.n_states:,} states>"

    @property
    def n_states(self) -> int:
        """As `RDP.n_states`, this counts the initial state and the final one."""
        return 1 + sum(stage.n_targets for stage in self.stages)

    @property
    def rarest_candidate(self) -> float:
        """The least share of episodes that takes any (state, action, observation)."""
        mass, rarest = np.ones(1), 1.0
        for stage in self.stages:
            flow = mass[stage.source] * stage.probability
            edges = stage.source * self.alphabet.n_moves + self.alphabet.event_move[stage.event]
            rarest = min(rarest, np.bincount(np.unique(edges, return_inverse=True)[1], flow).min())
            mass = np.bincount(stage.target, flow).astype(float)
        return float(rarest)

    def is_isomorphic(self, rdp: RDP) -> bool:
        """Whether a learned RDP has the same states and moves, apart from their numbers."""
        if rdp.shape != "layered" or rdp.n_states != self.n_states:
            return False
        images, edges = {0: INITIAL}, set()
        for stage in self.stages:
            before, images = images, {}
            for source, action, observation, target in self._moves(stage):
                image, logged = rdp.follow(before[source], action, observation)
                if not logged or images.setdefault(target, image) != image:
                    return False
                edges.add((before[source], action, observation))
            if len(set(images.values())) < len(images):
                return False
        learned = zip(rdp.mdp.source, rdp.alphabet.event_move[rdp.mdp.event], strict=True)
        return len(edges) == len(set(learned))

    def _moves(self, stage: Stage) -> Iterator[tuple[int, Label, Label, int]]:
        first = self.alphabet.first_event
        for source, event, target in zip(stage.source, stage.event, stage.target, strict=True):
            if event >= first:
                yield source, None, self.alphabet.observations[event - first], target
            else:
                yield source, *self.alphabet.step(event)[:2], target


def minimal_rdp(world: World) -> MinimalRDP:
    """Compute the smallest layered RDP that predicts a world's logs as well as any history does.

    Args:
        world: The world, whose behaviour policy decides which histories occur.

    Returns:
        The `MinimalRDP`, which AdaCT-H should find given enough episodes.
    """
    if not isinstance(world, World):
        raise ArgumentError(f"{world!r} is no world. Make one with langrdp.envs.make.")
    tables = _with_end_state(world.tables)
    behaviour = rule_table(tables, world.rule)[tables.source, tables.action]
    weights = behaviour * tables.outcomes.probability
    layers = _layers_to_the_end(tables, weights, world.horizon)
    acting = np.concatenate([layer.beliefs.indices for layer in layers[:-1]])
    logged = np.isin(tables.source, acting) & (weights > 0)
    alphabet, steps = _alphabet(tables, logged)
    shape = len(tables.states), len(alphabet.steps)
    emissions = csr_array((weights[logged], (tables.source[logged], steps)), shape)
    moves = np.zeros((len(alphabet.steps), 2), np.int64)  # in the tables' own codes
    moves[steps] = np.column_stack([tables.action, tables.observation])[logged]

    stages, classes = [], np.zeros(layers[-1].beliefs.shape[0], np.int64)
    for now, later in reversed(list(pairwise(layers))):
        chances = (now.beliefs @ emissions).sorted_indices()
        children = _children(later, chances.tocoo().row, moves[chances.indices], tables)
        classes, stage = _merged(Stage(chances, classes[children]))
        stages.append(stage)
    return MinimalRDP(alphabet, (_first_stage(layers[0], classes, tables, alphabet), *stages[::-1]))


def _layers_to_the_end(tables: Tables, weights: Floats, horizon: int) -> list[Layer]:
    try:
        return list(belief_layers(tables, weights, horizon + 1))
    except LimitError:
        raise LimitError(
            f"The minimal RDP is out of reach at horizon {horizon}: this world has too many "
            "beliefs. Shorten the horizon."
        ) from None


def _children(layer: Layer, parents: Ints, moves: Ints, tables: Tables) -> Ints:
    """Where each parent's (action, observation) leads."""
    shape = layer.parent[-1] + 1, len(tables.actions), len(tables.observations)
    edges = np.ravel_multi_index((layer.parent, layer.action, layer.observation), shape)
    wanted = np.ravel_multi_index((parents, *moves.T), shape)
    return layer.child[np.searchsorted(edges, wanted)]


def _first_stage(layer: Layer, classes: Ints, tables: Tables, alphabet: Alphabet) -> Stage:
    codes = [alphabet.observation_code(tables.observations[o]) for o in layer.observation]
    events = alphabet.first_event + np.array(codes)
    chances = csr_array((layer.probability, events, [0, len(events)]), (1, alphabet.n_events))
    return Stage(chances, classes[layer.child])


def _merged(stage: Stage) -> tuple[Ints, Stage]:
    """Each state's class, by its events, chances and targets, and the stage on those classes."""
    columns = stage.event, np.round(stage.probability / (100 * GRAIN)), stage.target
    classes, firsts = distinct_runs(columns, stage.chances.indptr)
    return classes, Stage(stage.chances[firsts], stage.target[np.isin(stage.source, firsts)])


def _with_end_state(tables: Tables) -> Tables:
    """The tables with END as a state, since a learner gives ended histories one too."""
    target = np.where(tables.target == ENDED, len(tables.states), tables.target)
    return replace(tables, states=[*tables.states, END], target=target)


def _alphabet(tables: Tables, logged: Bools) -> tuple[Alphabet, Ints]:
    """The alphabet of an endless log, and the step of each outcome that it holds."""
    outcomes = np.column_stack([tables.action, tables.observation, tables.reward])[logged]
    distinct, which = np.unique(outcomes, axis=0, return_inverse=True)
    steps = [(tables.actions[int(a)], tables.observations[int(o)], r) for a, o, r in distinct]
    firsts = [tables.observations[o] for o in tables.start_observation]
    alphabet, codes = alphabet_for(steps, firsts)
    return alphabet, np.array(codes)[which.ravel()]
