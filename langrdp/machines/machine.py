"""A machine whose state may be hidden, which is the form in which automata come and go."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from langrdp.core.errors import LimitError
from langrdp.core.labels import Label
from langrdp.core.numbering import Numbering
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL, START

MAX_STATES = 200_000


class Outcome(NamedTuple):
    probability: float
    target: int | None  # None if the episode ends
    observation: Label
    reward: float = 0.0


@dataclass(frozen=True, eq=False)
class Machine:
    name: str
    start: Sequence[Outcome]
    states: Sequence[Mapping[Label, Sequence[Outcome]]]  # of each action that the state offers
    horizon: int
    names: Sequence[str] = ()  # of the states, if its file gave any

    @classmethod
    def of(cls, rdp: RDP) -> Machine:
        """The states that an episode can go on from, each with the time if endings depend on it."""
        mdp, last_change = rdp.mdp, int(rdp.mdp.endings.periods[-1])
        numbers = Numbering((INITIAL, 0))
        states: list[dict[Label, list[Outcome]]] = []
        for state, time in numbers.found:
            states.append({})
            for i in mdp.transitions(state):
                action, seen, reward = mdp.step(i)
                chance = float(mdp.probability[i])
                after = int(mdp.target[i]), min(time + 1, last_change)
                ending = float(mdp.endings.chance(i, time)) if mdp.choices(after[0]) else 1.0
                outcomes = states[-1].setdefault(START if state == INITIAL else action, [])
                if ending < 1:
                    target = numbers[after] - 1  # the initial state is not one of the machine's
                    outcomes.append(Outcome(chance * (1 - ending), target, seen, reward))
                if ending > 0:
                    outcomes.append(Outcome(chance * ending, None, seen, reward))
            if len(numbers) > MAX_STATES:
                raise LimitError(
                    f"As a machine, this model is past the limit of {MAX_STATES:,} states."
                )
        return cls("model", states[0][START], states[1:], rdp.horizon)

    @property
    def actions(self) -> list[Label]:
        return list(dict.fromkeys(action for state in self.states for action in state))
