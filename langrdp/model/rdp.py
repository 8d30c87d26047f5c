"""A learned Regular Decision Process."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from langrdp.core.display import Drawable
from langrdp.core.errors import ArgumentError, did_you_mean, warn, whole_number
from langrdp.core.files import PathLike
from langrdp.core.labels import Label, text
from langrdp.episodes.episodes import Episodes
from langrdp.model.agent import Agent
from langrdp.model.checks import require
from langrdp.model.choosers.chooser import Chooser, Imitation, Strategy, chooser_dfa
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.dynamics.expansion import steps_from
from langrdp.model.evidence import Evidence
from langrdp.model.model import Model
from langrdp.model.monitor import Monitor, checked_reward
from langrdp.model.oddness import Oddness
from langrdp.model.plan_record import PlanRecord
from langrdp.model.policies.adapters import AnyPolicy
from langrdp.model.sampling import sample
from langrdp.model.trees.outline import Outline
from langrdp.solving.mdp import INITIAL

if TYPE_CHECKING:
    from automata.fa.dfa import DFA


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RDP(Model, Drawable):
    """A Regular Decision Process: a finite memory of the history, and what follows in each state.

    `learn`, `adact_h` and `load` return one. States are ints, and state 0 is the one before the
    first observation.

    Attributes:
        alphabet: The log's actions, observations and rewards.
        horizon: The most steps that an episode of the log has.
        memory: What it remembers. Its `str` is DSL text that `learn(memory=...)` takes back.
        evidence: How it was chosen and how it did on held-out episodes, if it was chosen.
    """

    evidence: Evidence | None = None
    rivals: tuple[RDP, ...] = ()  # other models, which the log cannot rule out
    name: str = ""  # of a rival: its kind, as a warning words it
    chooser: Chooser | None = None  # what a finished model of the actions needs besides
    log: Episodes | None = field(default=None, metadata={"saved": False})  # or an excerpt of it
    record: PlanRecord | None = None  # what a saved model has in the log's place

    @cached_property
    def memo(self) -> dict[object, object]:
        """What planning has worked out about it, which a copy or a pickle leaves behind."""
        return {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "memo"}

    @property
    def n_states(self) -> int:
        return self.memory.n_states

    @property
    def shape(self) -> str:
        """`"layered"` if each state belongs to one time, and `"cyclic"` if not."""
        return "cyclic" if self.memory.layers is None else "layered"

    @property
    def is_exact(self) -> bool:
        """Whether its probabilities were given, as a machine's are, and rest on no log."""
        return self.totals.steps == 0

    @property
    def n_episodes(self) -> int:
        return self.totals.episodes

    @property
    def n_steps(self) -> int:
        return self.totals.steps

    @property
    def logged_return(self) -> float:
        """The mean return of the log's own episodes."""
        return self.totals.reward / max(self.n_episodes, 1)

    @property
    def mdp(self) -> LabelledMDP:
        """Every state and transition, listed."""
        return self.compile()

    def start(self, observation: Label = None) -> int:
        """The state after a first observation."""
        return self.follow(INITIAL, None, observation)[0]

    def step(
        self, state: int, action: Label, observation: Label, reward: float | None = None
    ) -> int:
        """The state after a move, even one that the log never made there.

        The reward is needed only where the model remembers it, and it makes a difference.
        """
        return self.follow(state, action, observation, reward)[0]

    def follow(
        self, state: int, action: Label, observation: Label, reward: float | None = None
    ) -> tuple[int, bool]:
        """The state after a move, and whether the log made that move there."""
        if reward is not None and self.reads_rewards:
            return self.memory.follow(
                self.checked(state), action, observation, checked_reward(reward)
            )
        return self.memory.follow(self.checked(state), action, observation)

    def choices(self, state: int) -> dict[Label, float]:
        """A chooser's {action: probability}; {} in state 0, where nothing is chosen yet."""
        self._check_is_chooser("choices")
        if (state := self.checked(state)) == INITIAL:
            return {}
        rows = self.form.of_actions
        steps = self.memory.read(self.memory.slots_of([state] * len(rows)), rows)
        return dict(
            zip(self.alphabet.actions, self.action.distribution(steps).tolist(), strict=True)
        )

    def agent(self, seed: int | None = None) -> Agent:
        """An agent that chooses as the chooser does: `reset`, then `act` and `observe` in turn."""
        self._check_is_chooser("agent")
        return Agent(self, Imitation(self), seed)

    @property
    def controller(self) -> Imitation | None:
        """By which a chooser can be given wherever a policy is taken."""
        return Imitation(self) if self.is_chooser else None

    def monitor(self) -> Monitor:
        """What `annotate` gives, a step at a time: `reset`, and then `step` for each."""
        return Monitor([self], [1.0], (self.evidence and self.evidence.oddness) or Oddness())

    def sample(
        self, n: int, seed: int = 0, policy: AnyPolicy = None, *, horizon: int | None = None
    ) -> Episodes:
        """Draw episodes from the model.

        Args:
            n: How many.
            seed: The same seed gives the same episodes.
            policy: Any policy. By default each action is as likely as it was in the log.
            horizon: The step at which they are cut off. By default it is the model's.

        Returns:
            The episodes, as a log in memory.
        """
        return sample([self], [1.0], n, seed, policy, horizon)

    def predict(self, state: int, action: Label) -> dict[tuple[Label, float], float]:
        """{(observation, reward): probability}, if the episode goes on; {} if never tried."""
        state, code = self.checked(state), self.alphabet.action_code(action)
        self.check_has_outcomes()
        if code is None:
            hint = did_you_mean(text(action), list(map(text, self.alphabet.actions)))
            warn(f"The {'model' if self.is_exact else 'log'} has no action {action!r}.{hint}")
        if self.table:
            return self.table.predictions(state, action)
        if state == INITIAL or code is None:
            return {}
        found = steps_from(self, self.memory.slots_of([state]), self.form.of_actions[[code]])
        codes = found.steps.rows[:, self.form.observations]
        seen = map(self.alphabet.schema.observations.decode, codes)
        outcomes = zip(seen, found.reward.tolist(), strict=True)
        return dict(zip(outcomes, found.probability.tolist(), strict=True))

    def end_probability(self, state: int) -> float:
        """The share of the steps into this state that are their episode's last."""
        states, mdp = state_array([self.checked(state)]), self.compile(())
        return float(mdp.end_probability[mdp.abstraction.states(states)[0]])

    def to_dfa(self) -> DFA:
        """The states, plus `"sink"`, as a DFA that accepts the whole episodes that can happen.

        A cyclic model has no horizon of its own, so there an episode may stop after any step.
        """
        return (
            chooser_dfa(self)
            if self.is_chooser
            else self.mdp.to_dfa(self.alphabet, self.form.censored)
        )

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, which `langrdp.load` reads.

        The file holds no episodes. So the default plan is chosen now, while they are at hand.
        """
        from langrdp.model.files.codec import write_model  # which imports every kind of model
        from langrdp.planning.planner import with_record  # the one import that runs upward

        write_model(self if self.log is None else with_record(self), path)

    def __repr__(self) -> str:
        source = "exact" if self.is_exact else f"from {self.n_episodes:,} episodes"
        kind = "RDP of actions" if self.is_chooser else "RDP"
        return f"<{kind}: {self.n_states:,} states, {self.shape}, horizon {self.horizon}, {source}>"

    def check(self) -> None:
        super().check()
        for other in filter(None, [*self.rivals, *(self.chooser or ())[:2]]):
            other.check()
        if self.record:
            self.record.check(self.memory)
        if self.chooser:
            world, sketch, share = self.chooser
            shown = sketch or self
            is_shown = bool(shown.chooses_by_sum or Strategy.of(shown) or Outline.of(shown))
            is_shown &= 0 <= share <= 1
            require(self.is_chooser and is_shown and not world.is_chooser, "the chooser is amiss")

    def checked(self, state: int) -> int:
        if (state := whole_number("state", state, least=0)) >= self.n_states:
            raise ArgumentError(f"state={state} must be below the model's {self.n_states} states.")
        return state

    def _check_is_chooser(self, method: str) -> None:
        if not self.is_chooser:
            raise ArgumentError(
                f"`{method}` is for a model of the chooser, and this is one of outcomes. Learn "
                'with of="actions" (--of actions), or use `plan(rdp)` for the best actions.'
            )


def check_model(name: str, rdp: object) -> None:
    if not isinstance(rdp, RDP):
        hint = " Give one of the mixture's `models`." if hasattr(rdp, "models") else ""
        raise ArgumentError(
            f"{name}={rdp!r} must be a model, from `learn`, `adact_h` or `load`.{hint}"
        )
