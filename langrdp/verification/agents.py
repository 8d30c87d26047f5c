"""Policies that make a property as likely, or as unlikely, as the model allows."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label, quoted
from langrdp.model.agent import Agent
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.policies.controller import Choices, ModelController
from langrdp.solving.batched import BatchedController, Draws
from langrdp.solving.distributions import Distributions
from langrdp.verification.monitoring import Monitored

ROUNDING = 1e-12  # by which a mean reward may fall below its bin


def attaining(monitored: Monitored, plan: Ints) -> Agent:
    """An agent that follows this plan, or the policy that was monitored, if there is one."""
    return Agent(monitored.rdp, monitored.policy or PropertyController(monitored, plan))


class PropertyController(ModelController):
    """It follows a plan over a product's cells. Its memory is the model's state and the DFA's.

    `blend` is another plan, and for each cell the probability of following that one.
    """

    reads_rewards = True

    def __init__(
        self, monitored: Monitored, plan: Ints, blend: tuple[Ints, Floats] | None = None
    ) -> None:
        super().__init__(monitored.rdp)
        self._dfa, self._mdp, self.plan = monitored.dfa, monitored.mdp, plan
        self._batched = _BatchedProperty(monitored, plan, *(blend or (plan, np.zeros(len(plan)))))
        self.steady_from = self._batched.steady_from
        self._steps: dict[tuple[int | None, int | None, float | None], Ints] = {}

    def start(self, observation: Label) -> tuple[int, int]:
        return super().start(observation), int(self._dfa.start[self._code(observation) or 0])

    def step(
        self, memory: tuple[int, int], action: Label, observation: Label, reward: float | None
    ) -> tuple[int, int]:
        state, progress = memory
        following = set(self._dfa.next[progress, self._like(action, observation, reward)])
        if len(following) > 1:
            raise ArgumentError(
                f"The property depends on the reward that came with {quoted(observation)}. "
                "Call agent.observe(observation, reward)."
            )
        state = super().step(state, action, observation, reward)
        return state, int(next(iter(following), progress))

    def knows(self, action: Label, observation: Label, reward: float | None) -> bool:
        return bool(len(self._like(action, observation, reward)))

    def choices(self, memory: tuple[int, int], t: int) -> Choices:
        states = self._mdp.abstraction.states(state_array([memory[0]]))
        distributions, actions, _ = self._batched.choices(states, np.array([memory[1]]), t)
        labels = (self._mdp.alphabet.actions[action] for action in actions)
        return list(zip(labels, distributions.probability.tolist(), strict=True))

    def columns_in(self, model: object) -> Collection[int] | None:
        return self._mdp.abstraction.columns if model is self.rdp else None

    def batched(self, model: object, mdp: LabelledMDP) -> BatchedController | None:
        return self._batched if mdp is self._mdp else None

    def _code(self, observation: Label) -> int | None:
        return self._mdp.alphabet.observation_code(self._mdp.abstraction.observation(observation))

    def _like(self, action: Label, observation: Label, reward: float | None) -> Ints:
        """The codes of the logged steps that this one can be."""
        alphabet = self._mdp.alphabet
        key = alphabet.action_code(action), self._code(observation), reward
        if key not in self._steps:
            steps = (alphabet.step_action == key[0]) & (alphabet.step_observation == key[1])
            if reward is not None:
                steps &= alphabet.step_reward == alphabet.reward_code(reward)
            self._steps[key] = np.flatnonzero(steps)
        return self._steps[key]


class _BatchedProperty(BatchedController):
    """It reads the states of its own MDP, so its memory is only the DFA's state."""

    def __init__(self, monitored: Monitored, plan: Ints, other: Ints, share: Floats) -> None:
        self._monitored, self._mdp = monitored, monitored.mdp
        self._plan, self._other, self._share = plan, other, share
        self.steady_from = int(monitored.product.time[-1]) + 1

    def start(self, observations: Ints) -> Ints:
        return self._monitored.dfa.start[observations].astype(np.int64)

    def choices(self, states: Ints, memories: Ints, time: int) -> Draws:
        product, (keys, cells) = self._monitored.product, self._cells
        time = min(time, int(product.time[-1]) + (not product.graph.is_endless))
        wanted = self._key(time, memories, states)
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        cells, is_planned = cells[places], keys[places] == wanted
        both = np.transpose([self._plan[cells], self._other[cells]])
        # Elsewhere the property is settled, or the episode has left the model.
        both = np.where(is_planned[:, None] & (both >= 0), both, self._usual[states, None])
        share = self._share[cells] * (both[:, 0] != both[:, 1])
        chances = np.transpose([1 - share, share])
        offsets = np.append(0, np.cumsum((chances > 0).sum(axis=1)))
        actions = self._mdp.choice_action[both[chances > 0]]
        return Draws(Distributions(chances[chances > 0], offsets), actions, np.arange(len(states)))

    def step(self, memories: Ints, actions: Ints, observations: Ints, rewards: Floats) -> Ints:
        alphabet = self._mdp.alphabet
        shape = len(alphabet.actions), len(alphabet.observations), len(alphabet.rewards)
        lows = np.array(alphabet.reward_bins)[:, 0] if alphabet.reward_bins else alphabet.rewards
        paid = np.searchsorted(lows, rewards + ROUNDING * np.abs(rewards), side="right") - 1
        known = alphabet.step_action, alphabet.step_observation, alphabet.step_reward
        taken = np.ravel_multi_index((actions, observations, paid), shape)
        steps = np.searchsorted(np.ravel_multi_index(known, shape), taken)
        return self._monitored.dfa.next[memories, steps].astype(np.int64)

    @cached_property
    def _usual(self) -> Ints:
        """Each state's best-logged choice, or that of the whole log."""
        mdp = self._mdp
        order = np.lexsort((-np.arange(1, mdp.n_choices), mdp.choice_samples[1:])) + 1
        usual = np.full(mdp.n_states, order[-1])
        usual[mdp.choice_state[order]] = order
        return usual

    @cached_property
    def _cells(self) -> tuple[Ints, Ints]:
        product = self._monitored.product
        cells = np.flatnonzero(~product.graph.choiceless)
        keys = self._key(product.time[cells], product.memory[cells], product.state[cells])
        return np.sort(keys), cells[np.argsort(keys)]

    def _key(self, time: Any, memory: Any, state: Any) -> Any:
        return (time * len(self._monitored.dfa.accepting) + memory) * self._mdp.n_states + state
