"""A world's dynamics as arrays, over the states that can be reached within its horizon."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import WorldError, did_you_mean
from langrdp.core.labels import Label, text
from langrdp.solving.distributions import Distributions
from langrdp.solving.mdp import INITIAL, MDP, START, Endings

State: TypeAlias = Any
Start: TypeAlias = tuple[float, State, Label]
Outcome: TypeAlias = tuple[float, State, Label, float]


class _End(Enum):
    END = "END"

    def __repr__(self) -> str:
        return "END"


END = _End.END
"""The next state of a step that ends its episode."""
ENDED = -1  # its code
FIRST_STATE = 2  # in the MDP, where state 0 is the initial one and state 1 follows an ending


@dataclass(frozen=True, eq=False, kw_only=True)
class ObservedMDP(MDP):
    seen: Ints

    @cached_property
    def observation(self) -> Ints:
        return self.seen


@dataclass(frozen=True, eq=False)
class Tables:
    """The outcomes of action `a` in state `s` are distribution `s * len(actions) + a`.

    A state that is first reached at the horizon has no outcomes.
    """

    states: Sequence[State]
    actions: Sequence[Label]
    observations: Sequence[Label]
    starts: Distributions
    start_state: Ints
    start_observation: Ints
    outcomes: Distributions
    target: Ints
    observation: Ints
    reward: Floats

    @cached_property
    def source(self) -> Ints:
        return self.outcomes.owner // len(self.actions)

    @cached_property
    def action(self) -> Ints:
        return self.outcomes.owner % len(self.actions)

    @cached_property
    def n_acting(self) -> int:
        """How many states have outcomes. They come first."""
        return int(self.source[-1]) + 1

    @cached_property
    def mdp(self) -> ObservedMDP:
        starts, certain = np.ones(len(self.start_state), np.int64), np.array([0, 1])
        target = np.append(self.start_state, self.target)
        return ObservedMDP(
            n_states=len(self.states) + FIRST_STATE,
            source=np.append(INITIAL * starts, self.source + FIRST_STATE),
            action=np.append(START * starts, self.action),
            target=target + FIRST_STATE,
            probability=np.append(self.starts.probability, self.outcomes.probability),
            reward=np.append(0.0 * starts, self.reward),
            samples=np.ones(len(target), np.int64),
            endings=Endings.timeless((target == ENDED) * 1, certain * 1.0, certain, certain),
            seen=np.append(self.start_observation, self.observation),
        )

    @cached_property
    def action_codes(self) -> dict[str, int]:
        return {text(action): code for code, action in enumerate(self.actions)}

    def action_code(self, action: Label) -> int:
        if text(action) not in self.action_codes:
            raise WorldError(
                f"The policy takes the action {action!r}, and the world has only "
                f"{', '.join(self.action_codes)}.{did_you_mean(text(action), self.action_codes)}"
            )
        return self.action_codes[text(action)]
