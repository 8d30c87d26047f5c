"""What a learner records beside the automaton, so that a model can be judged without its log."""

from dataclasses import dataclass

ASSUMPTIONS = (
    "All this assumes that episodes are independent, that nothing unlogged drives both an action "
    "and its outcome, and that no state hides a difference which the log is too small to show."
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
class LogLoss:
    """Nats per step on episodes that were not learned from; lower is better."""

    steps: int
    model: float
    last_observation: float  # of a model that remembers only the last observation
    memoryless: float  # of a model that remembers nothing
    standard_error: float  # of `gain`
    remembers: bool  # whether the model's state depends on more than the last observation
    foresees_endings: bool  # better than the time and the last observation do

    @property
    def gain(self) -> float:
        """What the model's memory saves over the better of the two simple models."""
        return min(self.last_observation, self.memoryless) - self.model

    @property
    def history_matters(self) -> bool:
        return self.remembers and (self._gains or self.foresees_endings)

    @property
    def _gains(self) -> bool:
        return self.gain > max(2 * self.standard_error, 1e-9)

    @property
    def finding(self) -> str:
        """One sentence on whether history matters here."""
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


@dataclass(frozen=True)
class Evidence:
    """How a model was chosen, and how it did on held-out episodes."""

    reason: str
    log_loss: LogLoss | None  # None if the log is too small to hold any of it out
