"""A machine's exact RDP, whose states are beliefs: distributions over the machine's states.

Beliefs are updated one at a time, which suits deep machines and numbers them as they are met.
`envs.beliefs` updates a whole layer at once, which suits the many beliefs of a noisy world.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import fsum, inf, pi
from typing import NamedTuple, TypeAlias

from langrdp.core.errors import LimitError, ModelError
from langrdp.core.labels import Label, text
from langrdp.core.wording import shortlist
from langrdp.episodes.coding import alphabet_for
from langrdp.machines.machine import MAX_STATES, Machine, Outcome
from langrdp.model.rdp import RDP
from langrdp.model.tables.exact import exact_rdp
from langrdp.solving.mdp import INITIAL

GRAIN = 1e-11 / pi  # irrational, so that no short decimal lies between two grains
MAX_WORK = 500_000  # products of a belief's weight and an outcome: a few seconds

Belief: TypeAlias = Mapping[int, float]
Weights: TypeAlias = dict[int | None, float]  # of each next state, and of the ending


class _Transition(NamedTuple):
    action: Label
    observation: Label
    reward: float
    target: int
    probability: float
    ending: float


def exact_model(machine: Machine, *, bounded: bool = False, joint_rewards: bool = True) -> RDP:
    """The RDP of a machine's beliefs.

    Args:
        machine: The machine.
        bounded: List beliefs only within the machine's horizon, past which the RDP is wrong.
        joint_rewards: Remember rewards where they tell of the hidden state. Otherwise a step's
            chance is conditional on actions and observations alone.
    """
    search = _Search(machine, machine.horizon if bounded else inf, joint_rewards)
    states = search.states()
    return _model(states, machine.horizon, search.rewards_move, search.names())


class _Search:
    """Breadth first over beliefs. The empty one follows an episode's last step."""

    def __init__(self, machine: Machine, depth: float, joint_rewards: bool) -> None:
        self._joint_rewards, self.rewards_move = joint_rewards, False
        self._machine, self._depth, self._work = machine, depth, 0
        self._found: list[tuple[Belief, int]] = []
        self._numbers: dict[object, int] = {}

    def states(self) -> list[list[_Transition]]:
        states = [self._transitions(None, [(1.0, self._machine.start)], 0)]
        for belief, time in self._found:
            offers = [self._machine.states[state] for state in belief]
            if any(offer.keys() != offers[0].keys() for offer in offers):
                raise ModelError(
                    f"In {self._machine.name}, one history can lead to states that offer different "
                    "inputs, so it is no RDP. Give each state a transition for every input."
                )
            states.append([])
            for action in offers[0] if offers else ():
                mixture = zip(belief.values(), (offer[action] for offer in offers), strict=True)
                states[-1] += self._transitions(action, mixture, time + 1)
            if self._work > MAX_WORK or len(self._found) > MAX_STATES:
                raise self._too_many(time)
        return states

    def names(self) -> list[str]:
        """A belief is named by the states that it allows."""
        own = self._machine.names
        each = (shortlist([own[q] for q in belief], 3) or "end" for belief, _ in self._found)
        return list(each) if own else []

    def _transitions(
        self, action: Label, mixture: Iterable[tuple[float, Sequence[Outcome]]], time: int
    ) -> list[_Transition]:
        moves: dict[str, dict[float, Weights]] = defaultdict(dict)
        labels: dict[str, Label] = {}
        for weight, outcomes in mixture:
            self._work += len(outcomes)
            for probability, target, observation, reward in outcomes:
                if weight * probability > 0:
                    labels[seen := text(observation)] = observation
                    weights = moves[seen].setdefault(reward, defaultdict(float))
                    weights[target] += weight * probability
        found = []
        for seen, by_reward in moves.items():
            belief = _posterior(by_reward.values()) if time < self._depth else {}
            reveals = belief and self._joint_rewards and _rewards_reveal_state(by_reward.values())
            self.rewards_move |= bool(reveals)
            for reward, weights in by_reward.items():
                number = self._number(_posterior([weights]) if reveals else belief, time)
                total = fsum(weights.values())
                chances = min(total, 1.0), weights.get(None, 0) / total
                found.append(_Transition(action, labels[seen], reward, number, *chances))
        return found

    def _number(self, belief: Belief, time: int) -> int:
        if (key := _key(belief)) not in self._numbers:
            self._found.append((belief, time))
            self._numbers[key] = len(self._found)
        return self._numbers[key]

    def _too_many(self, time: int) -> LimitError:
        cure = f"Give a horizon of at most {time}."
        if self._depth == inf:
            cure = (
                f"It is still a world: see `langrdp.envs.make`. Verify that for up to {time} steps."
            )
        return LimitError(
            f"The outputs of {self._machine.name} do not determine its state, or it is very large: "
            f"it has too many beliefs to list as an RDP. {cure}"
        )


def _posterior(cases: Iterable[Weights]) -> Belief:
    """The belief, given that one of the cases came about and the episode did not end."""
    going: dict[int, float] = defaultdict(float)
    for weights in cases:
        for state, weight in weights.items():
            if state is not None:
                going[state] += weight
    total = fsum(going.values())
    return {state: weight / total for state, weight in going.items()}


def _rewards_reveal_state(cases: Iterable[Weights]) -> bool:
    return len({_key(belief) for weights in cases if (belief := _posterior([weights]))}) > 1


def _key(belief: Belief) -> frozenset[tuple[int, int]]:
    return frozenset((state, round(weight / GRAIN)) for state, weight in belief.items())


def _model(
    states: list[list[_Transition]], horizon: int, rewards_move: bool, names: list[str]
) -> RDP:
    firsts = [first.observation for first in states[INITIAL]]
    alphabet, codes = alphabet_for([step[:3] for own in states[1:] for step in own], firsts)
    observations = {text(label): code for code, label in enumerate(alphabet.observations)}
    events = iter([*(alphabet.first_event + observations[text(seen)] for seen in firsts), *codes])
    rows = [
        sorted((next(events), step.target, step.probability, step.ending) for step in own)
        for own in states
    ]
    return exact_rdp(replace(alphabet, rewards_move=rewards_move), horizon, rows, names)
