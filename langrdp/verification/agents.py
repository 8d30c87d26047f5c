"""Policies that make a property as likely, or as unlikely, as the model allows."""

from collections.abc import Collection, Hashable
from functools import cached_property
from typing import Any

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label, quoted
from langrdp.model.agent import StateController
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.policies.controller import Choices, Controller
from langrdp.model.tracker import Followed
from langrdp.solving.actor import Actor, Draws
from langrdp.solving.lotteries import Lotteries
from langrdp.verification.monitoring import Monitored

ROUNDING = 1e-12  # by which a mean reward may fall below its bin


def attaining(monitored: Monitored, plan: Ints) -> StateController:
    """Under a policy, nothing is left to choose."""
    if (policy := monitored.policy) is None:
        return PropertyController(monitored, plan)
    return policy if isinstance(policy, StateController) else _Beside(monitored.rdp, policy)


class PropertyController(StateController):
    """It follows a plan over a product's cells, so its note is how far the property has got.

    `blend` is another plan, and for each cell the probability of following that one.
    """

    reads_rewards = True

    def __init__(
        self, monitored: Monitored, plan: Ints, blend: tuple[Ints, Floats] | None = None
    ) -> None:
        super().__init__(monitored.rdp)
        self._monitored, self._mdp, self.plan = monitored, monitored.mdp, plan
        self._other, self._share = blend or (plan, np.zeros(len(plan)))
        self.steady_from = int(monitored.product.time[-1]) + 1
        self._steps: dict[tuple[int | None, int | None, float | None], Ints] = {}

    def first_note(self, observation: Label) -> Hashable:
        return int(self._monitored.dfa.start[self._code(observation) or 0])

    def next_note(
        self, memory: Any, action: Label, observation: Label, reward: float | None
    ) -> Hashable:
        following = set(
            self._monitored.dfa.next[memory[1], self._like(action, observation, reward)]
        )
        if len(following) > 1:
            raise ArgumentError(
                f"The property depends on the reward that came with {quoted(observation)}. "
                "Call agent.observe(observation, reward)."
            )
        return int(next(iter(following), memory[1]))

    def knows(self, action: Label, observation: Label, reward: float | None) -> bool:
        return bool(len(self._like(action, observation, reward)))

    def choices(self, memory: Any, t: int) -> Choices:
        states = self._mdp.abstraction.states(state_array([memory[0]]))
        lotteries, actions, _ = self.choose(states, np.array([memory[1]]), t)
        labels = (self._mdp.alphabet.actions[action] for action in actions)
        return list(zip(labels, lotteries.probability.tolist(), strict=True))

    def columns_in(self, model: object) -> Collection[int] | None:
        return self._mdp.abstraction.columns if model is self.rdp else None

    def own_actor(self, model: object, mdp: LabelledMDP) -> Actor | None:
        return self if mdp is self._mdp else None

    # In its own MDP it is an `Actor` too, whose mind is its note.

    def begin(self, observations: Ints) -> Ints:
        return self._monitored.dfa.start[observations].astype(np.int64)

    def choose(self, states: Ints, minds: Ints, time: int) -> Draws:
        product, (keys, cells) = self._monitored.product, self._cells
        time = min(time, int(product.time[-1]) + (not product.graph.is_endless))
        wanted = self._key(time, minds, states)
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        cells, is_planned = cells[places], keys[places] == wanted
        both = np.transpose([self.plan[cells], self._other[cells]])
        # Elsewhere the property is settled, or the episode has left the model.
        both = np.where(is_planned[:, None] & (both >= 0), both, self._usual[states, None])
        share = self._share[cells] * (both[:, 0] != both[:, 1])
        chances = np.transpose([1 - share, share])
        offsets = np.append(0, np.cumsum((chances > 0).sum(axis=1)))
        actions = self._mdp.choice_action[both[chances > 0]]
        return Draws(Lotteries(chances[chances > 0], offsets), actions, np.arange(len(states)))

    def remember(self, minds: Ints, actions: Ints, observations: Ints, rewards: Floats) -> Ints:
        alphabet = self._mdp.alphabet
        shape = len(alphabet.actions), len(alphabet.observations), len(alphabet.rewards)
        lows = np.array(alphabet.reward_bins)[:, 0] if alphabet.reward_bins else alphabet.rewards
        paid = np.searchsorted(lows, rewards + ROUNDING * np.abs(rewards), side="right") - 1
        known = alphabet.step_action, alphabet.step_observation, alphabet.step_reward
        taken = np.ravel_multi_index((actions, observations, paid), shape)
        steps = np.searchsorted(np.ravel_multi_index(known, shape), taken)
        return self._monitored.dfa.next[minds, steps].astype(np.int64)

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

    def _code(self, observation: Label) -> int | None:
        return self._mdp.alphabet.observation_code(self._mdp.abstraction.observation(observation))

    def _like(self, action: Label, observation: Label, reward: float | None) -> Ints:
        codes = self._mdp.alphabet.action_code(action), self._code(observation), reward
        if codes not in self._steps:
            self._steps[codes] = self._steps_like(*codes)
        return self._steps[codes]

    def _steps_like(self, action: int | None, seen: int | None, reward: float | None) -> Ints:
        alphabet = self._mdp.alphabet
        steps = (alphabet.step_action == action) & (alphabet.step_observation == seen)
        if reward is not None:
            steps &= alphabet.step_reward == alphabet.reward_code(reward)
        return np.flatnonzero(steps)


class _Beside(StateController):
    """Another policy, whose memory is the note."""

    def __init__(self, rdp: Followed, policy: Controller) -> None:
        super().__init__(rdp)
        self._policy, self.steady_from = policy, policy.steady_from
        self.reads_rewards, self.is_live = policy.reads_rewards, policy.is_live

    def live(self) -> StateController:
        live = self._policy.live()
        return self if live is self._policy else _Beside(self.rdp, live)

    def first_note(self, observation: Label) -> Hashable:
        return self._policy.start(observation)

    def next_note(self, memory: Any, action: Label, observation: Label, reward: Any) -> Hashable:
        return self._policy.step(memory[1], action, observation, reward)

    def choices(self, memory: Any, t: int) -> Choices:
        return self._policy.choices(memory[1], t)
