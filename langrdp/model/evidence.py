"""What a learner records beside the automaton, so that a model can be judged without its log."""

from dataclasses import dataclass, field
from math import log10
from typing import Annotated, NamedTuple

from msgspec import Meta

from langrdp.core.wording import counted
from langrdp.model.oddness import Oddness

SLIGHT = 0.002  # nats a step, which smoothing alone can make


INPUTS, TIME, SUBJECT, HISTORY = SOURCES = "inputs", "time", "subject", "history"
_SOURCES_IN_WORDS = "the present inputs", "the time", "differences between episodes", "history"
_ASSUMED = (
    "All this assumes that episodes, or their groups, are independent,{} and that no state hides a "
    "difference which the log is too small to show."
)
ASSUMPTIONS = _ASSUMED.format(" that nothing unlogged drives both an action and its outcome,")
ASSUMPTIONS_OF_PREDICTION = _ASSUMED.format("")


class Share(NamedTuple):
    """A part of a gain, in nats a step."""

    value: float
    standard_error: float

    @property
    def is_clear(self) -> bool:
        return self.value > max(2 * self.standard_error, SLIGHT / 2)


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
        states = "too many states to list" if most > 10**9 else states
        return (
            f"{counted(n, 'model')} learned from part of the log had {states}. A step's "
            f"probability there differs from this model's by {self.shift:.2g} on average."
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
    # Where subjects differ, what history adds to that, or 0 if that is unclear. Otherwise None.
    order_gain: float | None = None
    stability: Stability | None = None
    forgone: Forgone | None = None
    gains: dict[str, Share] | None = None  # over having no memory, by each of the `SOURCES`
    reads_rewards: bool = False  # whether the model of outcomes remembers past rewards
    unseen: int = 0  # the steps that the model had never seen in their state

    @property
    def gain(self) -> float:
        """What the model's memory saves over the better of the two simple models."""
        return min(self.last_observation, self.memoryless) - self.model

    @property
    def history_matters(self) -> bool:
        helps = self._history.is_clear or self.foresees_endings
        return self.remembers and helps and not self.subjects_differ

    @property
    def subjects_differ(self) -> bool:
        """Whether that alone explains why history helps to predict."""
        return self.order_gain == 0

    @property
    def _history(self) -> Share:
        return self.gains[HISTORY] if self.gains else Share(self.gain, self.standard_error)

    @property
    def finding(self) -> str:
        """One sentence on whether history matters here."""
        if self.subjects_differ and self.reads_rewards:
            return (
                "Subjects differ: an episode's past rewards show what kind it is, in whatever "
                "order they came, and the model remembers them for that."
            )
        if self.subjects_differ:
            return (
                "Subjects differ, and no memory was found: an episode's past only shows what kind "
                "of subject or episode it is, or how its bias drifts."
            )
        if self.history_matters and not self._history.is_clear:
            return (
                "History matters for when episodes end, though it does not clearly help to "
                "predict what follows an action."
            )
        if self.history_matters:
            return (
                "History matters: it saves {:.3g} ± {:.2g} nats a step, beyond what is explained "
                "by the last observation, the time and differences between episodes."
            ).format(*self._history)
        if self.gains and self.gains[TIME].is_clear:
            return "No memory was found but a clock: the time explains what history seems to."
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
        parts = [
            f"{words} ({share.value:.3g} ± {share.standard_error:.2g})"
            for words, share in zip(_SOURCES_IN_WORDS, (self.gains or {}).values(), strict=False)
            if share.is_clear
        ]
        if parts:
            remarks.append(f"Its gain over having no memory comes from {', '.join(parts)}.")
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
    family: tuple[str, ...] = ()  # what the user's own family did, in sentences
    oddness: Oddness | None = field(default=None, repr=False)
