"""The one type that every world is."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import cloudpickle

from langrdp.core.errors import LimitError, WorldError, horizon_and_discount, whole_number
from langrdp.core.labels import Label, plain, text
from langrdp.envs import beliefs, evaluation
from langrdp.envs.rules import Rule
from langrdp.envs.tables import Outcome, Start, State, Tables
from langrdp.envs.tabulation import tabulate
from langrdp.episodes.episodes import Episodes
from langrdp.model.policies.adapters import AnyPolicy

MAX_HORIZON = 1_000_000
MAX_STEPS = 200_000_000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class World:
    """A system with known dynamics and a hidden state, which is any hashable value.

    Args:
        actions: The actions' labels.
        start: A list of (probability, state, first observation).
        step: From a state and an action to a list of (probability, next state, observation,
            reward). The next state `END` ends the episode.
        horizon: The most steps in an episode.
        behaviour: The logging policy, from a state to a list of actions or to
            `{action: probability}`. By default it takes all actions evenly.
    """

    actions: Sequence[Label]
    start: Sequence[Start]
    step: Callable[[State, Label], Iterable[Outcome]]
    horizon: int
    behaviour: Rule | None = None
    name: str = "world"
    discount: float = 1.0  # as its author gave it; a return is discounted only on request

    def __post_init__(self) -> None:
        listed = isinstance(self.actions, Iterable) and not isinstance(self.actions, str)
        actions = tuple(map(plain, self.actions)) if listed else ()
        if not actions or len(set(map(text, actions)) - {""}) < len(actions):
            raise WorldError(f"actions={self.actions!r} must be a list of distinct labels.")
        if not callable(self.step):
            raise WorldError(f"step={self.step!r} must be a function of a state and an action.")
        if self.behaviour is not None and not callable(self.behaviour):
            raise WorldError(f"behaviour={self.behaviour!r} must be a function of a state.")
        if whole_number("horizon", self.horizon) > MAX_HORIZON:
            raise LimitError(f"horizon={self.horizon} must be at most {MAX_HORIZON:,}.")
        object.__setattr__(self, "actions", actions)

    def __repr__(self) -> str:
        return f"<World {self.name}: {len(self.actions)} actions, horizon {self.horizon}>"

    def __getstate__(self) -> bytes:
        """`step` is most often a closure, which plain pickle refuses."""
        return bytes(cloudpickle.dumps({f.name: getattr(self, f.name) for f in fields(self)}))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def sample(self, n: int, seed: int = 0, *, behaviour: AnyPolicy = None) -> Episodes:
        """Simulate a log.

        Args:
            n: The number of episodes.
            seed: The same seed gives the same log.
            behaviour: Any policy, in place of the world's own.

        Returns:
            The `Episodes`.
        """
        n, seed = whole_number("n", n), whole_number("seed", seed, least=0)
        if n * self.horizon > MAX_STEPS:
            raise LimitError(
                f"{n:,} episodes of {self.horizon:,} steps are past the limit of {MAX_STEPS:,} "
                "steps. Draw several smaller logs, each with its own seed."
            )
        policy = self.rule if behaviour is None else behaviour
        return evaluation.episodes(self.tables, policy, n, self.horizon, seed)

    def evaluate(
        self, policy: AnyPolicy = None, horizon: float | None = None, discount: float = 1.0
    ) -> float:
        """Compute a policy's expected return.

        Args:
            policy: A function of the hidden state, or any other policy; by default the world's.
            horizon: The number of steps, or `math.inf`; by default the world's.
            discount: The factor on each later step's reward. With no horizon it must be below 1.

        Returns:
            The exact return or, with a warning, the mean over simulated episodes if the policy's
            choices cannot be listed.
        """
        steps, discount = horizon_and_discount(
            self.horizon if horizon is None else horizon, discount
        )
        if MAX_HORIZON < steps < math.inf:
            raise LimitError(f"horizon={steps} must be at most {MAX_HORIZON:,}, or math.inf.")
        policy = self.rule if policy is None else policy
        return evaluation.expected_return(self.tables_for(steps), policy, steps, discount)

    def optimal_return(self, discount: float = 1.0) -> float:
        """Compute the best expected return within the horizon, by listing beliefs.

        Args:
            discount: The factor on each later step's reward.

        Returns:
            That of the best policy that remembers all its actions and observations.
        """
        discount = horizon_and_discount(self.horizon, discount)[1]
        return beliefs.optimal_return(self.tables, self.horizon, discount)

    def tables_for(self, horizon: float) -> Tables:
        if horizon <= self.horizon or self.tables.n_acting == len(self.tables.states):
            return self.tables
        return tabulate(self.actions, self.start, self.step, horizon)

    def rule(self, state: State) -> Iterable[Label]:
        return self.actions if self.behaviour is None else self.behaviour(state)

    @cached_property
    def tables(self) -> Tables:
        return tabulate(self.actions, self.start, self.step, self.horizon)
