"""A policy that was planned subject to a property, and the bound on its probability."""

from __future__ import annotations

from dataclasses import dataclass

from langrdp.planning.policy import Policy
from langrdp.verification.wording import Printable, chance, percent


@dataclass(frozen=True, repr=False)
class Safety(Printable):
    """How surely a policy satisfies its property, and what that costs of the return."""

    at_least: float
    is_met: bool  # whether the lower bound reaches `at_least`
    probability: float  # of the property, under the policy and in the model
    lower_bound: float
    confidence: float | None  # None if the model is exact
    unconstrained_value: float  # of the plan that ignores the property
    unconstrained_probability: float
    cost: float  # how much less the policy earns

    def __str__(self) -> str:
        odds = f"The policy satisfies the property with probability {chance(self.probability)}"
        if self.confidence is not None:
            sureness = percent(self.confidence)
            odds += f", and at least {chance(self.lower_bound)} at {sureness} confidence"
        price = (
            f"That costs {self.cost:.4g} of the return: without the property, a plan earns "
            f"{self.unconstrained_value:.4g} and satisfies it with probability "
            f"{chance(self.unconstrained_probability)}."
        )
        return f"{odds}.\n{price if self.cost else 'That costs nothing of the return.'}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SafePolicy(Policy):
    """A `Policy` that was planned subject to a property, which `safety` reports on."""

    safety: Safety

    def __repr__(self) -> str:
        sign = "at least" if self.safety.is_met else "only"
        return f"{super().__repr__()[:-1]}, safe with {sign} {chance(self.safety.lower_bound)}>"

    def _repr_svg_(self) -> None:
        return None
