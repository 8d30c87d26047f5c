"""A learned Regular Decision Process."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from langrdp.core.display import Drawable
from langrdp.core.errors import ArgumentError, did_you_mean, warn, whole_number
from langrdp.core.files import PathLike
from langrdp.core.labels import Label, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.episodes import Episodes
from langrdp.model import file
from langrdp.model.agent import Agent
from langrdp.model.chooser.chooser import Chooser
from langrdp.model.chooser.dfa import chooser_dfa
from langrdp.model.chooser.imitation import Imitation
from langrdp.model.compiled import LabelledMDP
from langrdp.model.evidence import Evidence
from langrdp.model.exact import Exact
from langrdp.model.monitor import Monitor, checked_reward
from langrdp.model.parts import Memory, Predictor, Rival
from langrdp.model.policies.adapters import AnyPolicy
from langrdp.model.sampling import sample
from langrdp.model.tabular.table import Table
from langrdp.solving.mdp import INITIAL

if TYPE_CHECKING:
    from automata.fa.dfa import DFA


@dataclass(frozen=True, eq=False, repr=False)
class RDP(Drawable):
    """A memory of the history, and a predictor of what follows each action in each of its states.

    The labels that both read, and their columns, are `alphabet` and its `schema`.
    """

    alphabet: Alphabet
    horizon: int
    memory: Memory
    predictor: Predictor
    evidence: Evidence | None = None
    rivals: tuple[Rival, ...] = ()

    @classmethod
    def of(cls, table: Table, evidence: Evidence | None = None) -> RDP:
        return cls(table.memory.alphabet, table.horizon, table.memory, table, evidence)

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
        return isinstance(self.predictor, Exact)

    @property
    def is_chooser(self) -> bool:
        """Whether it predicts the actions, and not what follows them."""
        return isinstance(self.predictor, Chooser)

    @property
    def n_episodes(self) -> int:
        return self.predictor.totals.episodes

    @property
    def n_steps(self) -> int:
        return self.predictor.totals.steps

    @property
    def logged_return(self) -> float:
        """The mean return of the log's own episodes."""
        return self.predictor.totals.reward / max(self.n_episodes, 1)

    @cached_property
    def mdp(self) -> LabelledMDP:
        """Every state and transition, listed."""
        return self.predictor.compile()

    def start(self, observation: Label = None) -> int:
        """The state after a first observation."""
        return self.follow(INITIAL, None, observation)[0]

    def step(
        self, state: int, action: Label, observation: Label, reward: float | None = None
    ) -> int:
        """The state after a move, even one that the log never made there.

        Only a chooser reads the reward, and needs it only where that makes a difference.
        """
        return self.follow(state, action, observation, reward)[0]

    def follow(
        self, state: int, action: Label, observation: Label, reward: float | None = None
    ) -> tuple[int, bool]:
        """The state after a move, and whether the log made that move there."""
        if isinstance(self.memory, Chooser):
            reward = None if reward is None else checked_reward(reward)
            return self.memory.read(self.checked(state), action, observation, reward)
        return self.memory.follow(self.checked(state), action, observation)

    def choices(self, state: int) -> dict[Label, float]:
        """A chooser's {action: probability}; {} in state 0, where nothing is chosen yet."""
        return self._chooser("choices").choices(self.checked(state))

    def agent(self, seed: int | None = None) -> Agent:
        """An agent that chooses as the chooser does: `reset`, then `act` and `observe` in turn."""
        return Agent(self, Imitation(self, self._chooser("agent")), seed)

    @property
    def controller(self) -> Imitation | None:
        """By which a chooser can be given wherever a policy is taken."""
        return Imitation(self, self.memory) if isinstance(self.memory, Chooser) else None

    def monitor(self) -> Monitor:
        """What `annotate` gives, a step at a time: `reset`, and then `step` for each."""
        return Monitor([self], [1.0])

    def sample(
        self, n: int, seed: int = 0, policy: AnyPolicy = None, *, horizon: int | None = None
    ) -> Episodes:
        """`n` episodes of the model, cut off at `horizon`. By default it acts as its log did."""
        return sample([self], [1.0], n, seed, policy, horizon)

    def predict(self, state: int, action: Label) -> dict[tuple[Label, float], float]:
        """{(observation, reward): probability}, if the episode goes on; {} if never tried."""
        state = self.checked(state)
        if self.alphabet.action_code(action) is None:
            hint = did_you_mean(text(action), list(map(text, self.alphabet.actions)))
            warn(f"The {'model' if self.is_exact else 'log'} has no action {action!r}.{hint}")
        return self.predictor.outcomes(state, action)

    def end_probability(self, state: int) -> float:
        """The share of the steps into this state that are their episode's last."""
        return self.predictor.end_probability(self.checked(state))

    def to_dfa(self) -> DFA:
        """The states, plus `"sink"`, as a DFA that accepts the whole episodes that can happen.

        A cyclic model has no horizon of its own, so there an episode may stop after any step.
        """
        if isinstance(self.memory, Chooser):
            return chooser_dfa(self.memory)
        return self.mdp.to_dfa(self.alphabet)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, which `langrdp.load` reads."""
        file.write(self.contents, path)

    @property
    def contents(self) -> file.Contents:
        return file.Contents(
            self.alphabet, self.horizon, self.memory, self.predictor, self.evidence, self.rivals
        )

    def __repr__(self) -> str:
        source = "exact" if self.is_exact else f"from {self.n_episodes:,} episodes"
        kind = "RDP of actions" if self.is_chooser else "RDP"
        return f"<{kind}: {self.n_states:,} states, {self.shape}, horizon {self.horizon}, {source}>"

    def checked(self, state: int) -> int:
        if (state := whole_number("state", state, least=0)) >= self.n_states:
            raise ArgumentError(f"state={state} must be below the model's {self.n_states} states.")
        return state

    def _chooser(self, method: str) -> Chooser:
        if not isinstance(self.predictor, Chooser):
            raise ArgumentError(
                f"`{method}` is for a model of the chooser, and this is one of outcomes. Learn "
                'with of="actions" (--of actions), or use `plan(rdp)` for the best actions.'
            )
        return self.predictor


def check_model(name: str, rdp: object) -> None:
    if not isinstance(rdp, RDP):
        hint = " Give one of the mixture's `models`." if hasattr(rdp, "models") else ""
        raise ArgumentError(
            f"{name}={rdp!r} must be a model, from `learn`, `adact_h` or `load`.{hint}"
        )
