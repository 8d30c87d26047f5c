"""What a learner records beside the automaton, so that a model can be judged without its log."""

from dataclasses import dataclass
from math import log10
from typing import Annotated

from msgspec import Meta

from langrdp.core.wording import counted

SLIGHT = 0.002  # nats a step, which smoothing alone can make


ASSUMPTIONS = (
    "All this assumes that episodes are independent, that nothing unlogged drives both an action "
    "and its outcome, and that no state hides a difference which the log is too small to show."
)
ASSUMPTIONS_OF_PREDICTION = (
    "All this assumes that episodes are independent, and that no state hides a difference which "
    "the log is too small to show."
)


@dataclass(frozen=True)
class Separator:
    """A language that tells a state from its nearest neighbour, with (in it, out of) at each."""

    neighbour: int
    language: str
    condition: str | None  # a question counts only the suffixes that meet its condition
    here: tuple[int, int]
    there: tuple[int, int]


@dataclass(frozen=True)
class Markov:
    """The best model whose state is the last few moves, backing off to fewer where it is thin."""

    order: int
    loss: float
    standard_error: float  # of the difference between its loss and the model's


@dataclass(frozen=True)
class Stability:
    """How the model changes when it is learned again without some of the log."""

    # In each such model; hidden states, where it has those.
    states: Annotated[tuple[int, ...], Meta(min_length=1)]
    shift: float  # the mean change in the probability of a step that they were not learned from

    @property
    def finding(self) -> str:
        least, most, n = min(self.states), max(self.states), len(self.states)
        states = counted(most, "state") if least == most else f"{least:,} to {most:,} states"
        times = f", {n} times" if n > 1 else ""
        return (
            f"Learned again from part of the log{times}, it had {states}, "
            f"and the probability of a step moved by {self.shift:.2g} on average."
        )


@dataclass(frozen=True)
class Forgone:
    """A model that predicts clearly better, and was past `max_states`."""

    states: str  # in words, since they may be past any number that JSON holds
    gain: float

    @classmethod
    def of(cls, n: int, gain: float) -> "Forgone":
        return cls(f"{n:,}" if n < 10**9 else f"about 10^{log10(n):.0f}", gain)

    @property
    def finding(self) -> str:
        return (
            f"A model with {self.states} states predicts clearly better, by {self.gain:.3g} nats "
            "a step."
        )

    @property
    def warning(self) -> str:
        return (
            f"{self.finding} To have it, raise max_states (--max-states), or lift the limit with "
            "None (none)."
        )


@dataclass(frozen=True)
class LogLoss:
    """Nats per step on episodes that were not learned from; lower is better."""

    steps: int
    model: float
    last_observation: float  # of a model that remembers only the last observation
    memoryless: float  # of a model that remembers nothing
    standard_error: float  # of `gain`
    remembers: bool  # whether the model's state depends on more than the last observation
    foresees_endings: bool  # better than the time and the last observation do
    markov: Markov | None = None
    # What is lost when each episode's steps are shuffled, or 0 if that is unclear. It is None
    # unless differences between subjects could explain the rest of the gain.
    order_gain: float | None = None
    stability: Stability | None = None
    forgone: Forgone | None = None

    @property
    def gain(self) -> float:
        """What the model's memory saves over the better of the two simple models."""
        return min(self.last_observation, self.memoryless) - self.model

    @property
    def history_matters(self) -> bool:
        helps = self._gains or self.foresees_endings
        return self.remembers and helps and not self.subjects_differ

    @property
    def subjects_differ(self) -> bool:
        """Whether that alone explains why history helps to predict."""
        return self.order_gain == 0

    @property
    def _gains(self) -> bool:
        return self.gain > max(2 * self.standard_error, 1e-9)

    @property
    def finding(self) -> str:
        """One sentence on whether history matters here."""
        if self.subjects_differ:
            return (
                "Subjects differ, and no memory was found: an episode's past only shows what kind "
                "of subject or episode it is, and predicts as well in another order."
            )
        if self.history_matters and not self._gains:
            return (
                "History matters for when episodes end, though it does not clearly help to "
                "predict what follows an action."
            )
        if self.history_matters:
            return (
                f"History matters: it saves {self.gain:.3g} ± {self.standard_error:.2g} nats a "
                "step over the best model that remembers at most the last observation."
            )
        if self.remembers:
            return (
                "No memory was confirmed: the model remembers more than the last observation, "
                "but that does not clearly help to predict held-out steps."
            )
        if self.last_observation < self.memoryless - 0.01:
            return "No memory was found beyond the last observation."
        return "No memory was found: history does not help to predict this log."

    @property
    def remarks(self) -> list[str]:
        """Sentences on how the model compares with a Markov model, and how stable it is."""
        remarks = []
        if self.order_gain and self.order_gain < self.gain / 2:
            remarks.append(
                f"Shuffling each episode's steps takes away {self.order_gain:.2g} of that. The "
                "rest may only show that subjects differ."
            )
        if (markov := self.markov) and (self.remembers or markov.loss < self.model):
            saved, error = markov.loss - self.model, markov.standard_error
            rival = f"the best Markov model, whose order is {markov.order}"
            if abs(saved) > max(2 * error, SLIGHT):
                verb = "saves" if saved > 0 else "loses"
                remarks.append(f"It {verb} {abs(saved):.3g} ± {error:.2g} against {rival}.")
            elif self.remembers:
                remarks.append(f"It predicts about as well as {rival}.")
        if self.remembers and (stability := self.stability):
            remarks.append(stability.finding)
        return remarks


@dataclass(frozen=True)
class Evidence:
    """How a model was chosen, and how it did on held-out episodes."""

    reason: str
    log_loss: LogLoss | None  # None if the log is too small to hold any of it out
    doubts: tuple[str, ...] = ()  # the warnings of the checks against its own log
