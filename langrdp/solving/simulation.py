"""Drawing episodes, many at once."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.solving.batched import BatchedController
from langrdp.solving.distributions import Distributions
from langrdp.solving.mdp import MDP

MOST_SAMPLES = 2**31 - 1
SIMULATED_STEPS, EPISODES = 40_000, (20, 5_000)  # a few seconds, if they are played one by one
NEGLIGIBLE = 1e-4  # the weight of a step that a discounted episode is cut off at


class Moves(NamedTuple):
    """One transition of each of some episodes."""

    state: Ints  # a number, or a row of them
    observation: Ints
    reward: Floats
    samples: Ints  # the logged steps that it rests on
    ended: Bools


class Simulator(Protocol):
    def start(self, n: int, rng: np.random.Generator) -> Moves: ...

    def step(
        self, states: Ints, actions: Ints, time: int, rng: np.random.Generator
    ) -> tuple[Bools, Moves]:
        """Whether each action is known in its state, and the moves of those that are."""


class Rollouts(NamedTuple):
    """The first four go by episode, and the rest by time and episode."""

    first: Ints
    lengths: Ints
    ended: Bools
    stuck: Bools  # it stops since its next action has no known outcome
    action: Ints
    observation: Ints
    reward: Floats
    samples: Ints  # up to `MOST_SAMPLES`


def returns(played: Rollouts, discount: float) -> Floats:
    return np.asarray(discount ** np.arange(len(played.reward)) @ played.reward)


def simulation_size(horizon: float, discount: float) -> tuple[int, int]:
    """The episodes that an estimate of a return rests on, and the steps of each."""
    if discount < 1:
        horizon = min(horizon, np.ceil(np.log(NEGLIGIBLE) / np.log(discount)))
    return int(np.clip(SIMULATED_STEPS // horizon, *EPISODES)), int(horizon)


def roll_out(
    system: Simulator,
    controller: BatchedController,
    n: int,
    horizon: int,
    rng: np.random.Generator,
    *,
    one_by_one: bool = False,
) -> Rollouts:
    """Simulate `n` episodes of up to `horizon` steps: side by side, or `one_by_one`."""
    action, observation, samples = (np.zeros((horizon, n), np.int32) for _ in range(3))
    (first, lengths), (ended, stuck) = np.zeros((2, n), np.int64), np.zeros((2, n), bool)
    reward = np.zeros((horizon, n))
    log = Rollouts(first, lengths, ended, stuck, action, observation, reward, samples)
    for going in np.arange(n).reshape((n, 1) if one_by_one else (1, n)):
        _fill(log, going, system, controller, rng)
    used = slice(max(lengths.max(), 1))
    return Rollouts(*log[:4], action[used], observation[used], reward[used], samples[used])


def _fill(
    log: Rollouts,
    going: Ints,
    system: Simulator,
    controller: BatchedController,
    rng: np.random.Generator,
) -> None:
    moves = system.start(len(going), rng)
    log.first[going], memories = moves.observation, controller.start(moves.observation)
    for time in range(len(log.action) + 1):
        states = moves.state
        if moves.ended.any():
            log.ended[going[moves.ended]] = True
            going, states, memories = (each[~moves.ended] for each in (going, states, memories))
        if not len(going) or time == len(log.action):
            return
        distributions, action, which = controller.choices(states, memories, time)
        actions = action[distributions.draw(which, rng)]
        known, moves = system.step(states, actions, time, rng)
        if not known.all():
            log.stuck[going[~known]] = True
            going, actions, memories = going[known], actions[known], memories[known]
        if len(going):
            log.action[time, going], log.observation[time, going] = actions, moves.observation
            log.reward[time, going], log.lengths[going] = moves.reward, time + 1
            log.samples[time, going] = np.minimum(moves.samples, MOST_SAMPLES)
            memories = controller.step(memories, actions, moves.observation, moves.reward)


class MDPSimulator:
    def __init__(self, mdp: MDP) -> None:
        self._mdp, self._outcomes = mdp, Distributions(mdp.probability, mdp.first_transition)

    def start(self, n: int, rng: np.random.Generator) -> Moves:
        return self._moves(np.zeros(n, np.int64), 0, rng)

    def step(
        self, states: Ints, actions: Ints, time: int, rng: np.random.Generator
    ) -> tuple[Bools, Moves]:
        choices = self._mdp.choices_of(states, actions)
        return choices >= 0, self._moves(choices[choices >= 0], time + 1, rng)

    def _moves(self, choices: Ints, step: int, rng: np.random.Generator) -> Moves:
        mdp, taken = self._mdp, self._outcomes.draw(choices, rng)
        ending = mdp.endings.chance(taken, step)
        ended = ending > (rng.random(len(taken)) if self._ends_by_chance else 0)
        return Moves(
            mdp.target[taken], mdp.observation[taken], mdp.reward[taken], mdp.samples[taken], ended
        )

    @cached_property
    def _ends_by_chance(self) -> bool:
        return bool((self._mdp.endings.rate % 1).any())
