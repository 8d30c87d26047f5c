"""What `verify` returns."""

from dataclasses import dataclass
from math import inf
from typing import Any

from langrdp.core.arrays import Ints
from langrdp.core.wording import counted, shortlist
from langrdp.model.agent import Agent
from langrdp.verification.agents import attaining
from langrdp.verification.findings import Origin
from langrdp.verification.monitoring import Monitored
from langrdp.verification.wording import Printable, chance, headline, percent, trace_lines


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Verdict(Printable):
    """Whether a property holds of a model, how likely it is, and how far the log bears that out."""

    holds: bool | None
    vacuous: bool  # whether it has no counterexample only because it names what the model lacks
    reason: str
    counterexample: list[Any] | None  # a trace
    counts: list[int] | None  # how often the log took each item of the counterexample, by itself
    origin: Origin | None  # of the counterexample: the log, the model, or a model that is wrong
    episode: Any  # the key of the logged episode that it is, if it was seen
    rival_probabilities: dict[str, tuple[float, float]]  # the least and the greatest, by name
    min_probability: float
    max_probability: float
    min_bounds: tuple[float, float]
    max_bounds: tuple[float, float]
    confidence: float
    horizon: Any  # a whole number, or `math.inf`
    _property: str
    _monitored: Monitored
    _plans: tuple[Ints, Ints]

    @property
    def probability(self) -> float | None:
        """The probability under the policy, or None if there was none."""
        return self.min_probability if self._monitored.has_policy else None

    @property
    def bounds(self) -> tuple[float, float]:
        """Where the true probability lies: the policy's or, with none, every policy's."""
        return self.min_bounds[0], self.max_bounds[1]

    def min_agent(self) -> Agent:
        """An agent that attains `min_probability`."""
        return attaining(self._monitored, self._plans[0])

    def max_agent(self) -> Agent:
        """An agent that attains `max_probability`."""
        return attaining(self._monitored, self._plans[1])

    def __bool__(self) -> bool:
        """So that `assert verdict` passes only if the property holds."""
        return self.holds is True

    def __str__(self) -> str:
        scope = "the policy" if self._monitored.has_policy else "every policy"
        span = "with no horizon" if self.horizon == inf else f"for {counted(self.horizon, 'step')}"
        lines = [
            f"{headline(self.holds, self.vacuous)}: {self._property}, under {scope}, {span}.",
            *self._probability_lines(),
            self.reason,
        ]
        if self.counterexample:
            lines += trace_lines(self.counterexample, self.counts or ())
            lines += self._idle_columns() if self.origin != "seen" else []
        return "\n".join(lines)

    def _idle_columns(self) -> list[str]:
        mdp = self._monitored.mdp
        columns, kept = mdp.alphabet.schema.observations.columns, mdp.abstraction.columns
        idle = [] if kept is None else [c.name for i, c in enumerate(columns) if i not in kept]
        note = "The trace shows a usual value for each, and its counts take in any"
        return [f"These columns make no difference: {shortlist(idle, 6)}. {note}."] if idle else []

    def _chance(self, value: float) -> str:
        """A counterexample can be too unlikely to show in a float."""
        is_refuted = self.holds is False and value == self.min_probability
        return "just under 1" if is_refuted and chance(value) == "1" else chance(value)

    def _probability_lines(self) -> list[str]:
        rows = [
            ("Least probability", self.min_probability, self.min_bounds),
            ("Greatest probability", self.max_probability, self.max_bounds),
        ]
        if self._monitored.has_policy:
            rows = [("Probability", self.min_probability, self.bounds)]
        if self._monitored.mdp.is_exact:
            return [f"{name} {self._chance(value)}." for name, value, _ in rows]
        return [
            f"{name} {self._chance(value)} ({chance(low)} to {chance(high)} "
            f"at {percent(self.confidence)} confidence)."
            for name, value, (low, high) in rows
        ]
