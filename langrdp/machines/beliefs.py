"""A machine's exact RDP, whose states are what the history says of the machine's own."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import fsum, inf, pi
from typing import NamedTuple, TypeAlias

from langrdp.core.errors import LimitError, ModelError
from langrdp.core.labels import Label, quoted, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.machines.machine import MAX_STATES, Machine, Outcome
from langrdp.model.exact import Exact, Row
from langrdp.model.rdp import RDP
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
    """If `bounded`, it is right only within the machine's horizon, and needs fewer beliefs.

    An RDP does not remember rewards. Without `joint_rewards` it need only give each step its right
    chance after the actions and observations so far, and not after the rewards too.
    """
    search = _Search(machine, machine.horizon if bounded else inf, joint_rewards)
    return _model(search.states(), machine.horizon)


class _Search:
    """Breadth first over beliefs. The empty one follows an episode's last step."""

    def __init__(self, machine: Machine, depth: float, joint_rewards: bool) -> None:
        self._joint_rewards = joint_rewards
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
            belief = _going_on(by_reward.values()) if time < self._depth else {}
            if belief and self._joint_rewards and _rewards_tell(by_reward.values()):
                raise ModelError(
                    f"In {self._machine.name}, the reward of [{quoted(action)} {quoted(seen)}/R] "
                    "tells something of the hidden state, and an RDP remembers only actions and "
                    "observations. Make that reward a part of the observation."
                )
            number = self._number(belief, time)
            for reward, weights in by_reward.items():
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


def _going_on(cases: Iterable[Weights]) -> Belief:
    """The belief, given that one of the cases came about and the episode did not end."""
    going: dict[int, float] = defaultdict(float)
    for weights in cases:
        for state, weight in weights.items():
            if state is not None:
                going[state] += weight
    total = fsum(going.values())
    return {state: weight / total for state, weight in going.items()}


def _rewards_tell(cases: Iterable[Weights]) -> bool:
    return len({_key(belief) for weights in cases if (belief := _going_on([weights]))}) > 1


def _key(belief: Belief) -> frozenset[tuple[int, int]]:
    return frozenset((state, round(weight / GRAIN)) for state, weight in belief.items())


def _model(states: list[list[_Transition]], horizon: int) -> RDP:
    steps = [transition for state in states[1:] for transition in state]
    actions = _sorted(step.action for step in steps)
    observations = _sorted(step.observation for step in [*states[INITIAL], *steps])
    rewards = sorted({float(step.reward) for step in steps})
    a, o = ({word: code for code, word in enumerate(labels)} for labels in (actions, observations))
    r = {reward: code for code, reward in enumerate(rewards)}

    def codes(step: _Transition) -> tuple[int, int, int]:
        return a[text(step.action)], o[text(step.observation)], r[step.reward]

    events = {step: event for event, step in enumerate(sorted(set(map(codes, steps))))}
    alphabet = Alphabet(
        tuple(actions.values()), tuple(observations.values()), tuple(rewards), tuple(events)
    )

    def row(state: int, step: _Transition) -> Row:
        first = state == INITIAL
        event = alphabet.first_event + o[text(step.observation)] if first else events[codes(step)]
        return event, step.target, step.probability, step.ending

    rows = [sorted(row(state, step) for step in own) for state, own in enumerate(states)]
    exact = Exact.of(alphabet, horizon, rows)
    return RDP(alphabet, horizon, exact.table.memory, exact)


def _sorted(labels: Iterable[Label]) -> dict[str, Label]:
    return dict(sorted({text(label): label for label in labels}.items()))
