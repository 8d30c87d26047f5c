"""Whether two models predict alike, and if not, the shortest history that tells them apart."""

from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any

from langrdp.core.errors import ArgumentError, LimitError, fraction, whole_number
from langrdp.core.labels import Label
from langrdp.core.wording import counted
from langrdp.envs.world import World
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import EXACT
from langrdp.verification.forecasts import Forecast, Pair, forecast_pairs
from langrdp.verification.noise import as_logged, p_values
from langrdp.verification.problem import checked_model
from langrdp.verification.wording import Printable, chance, times, trace_lines

MAX_PAIRS = 1_000_000
MOST_TESTED = 100_000  # predictions, once a difference has been found
ROUNDING = 1e-12


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Printable):
    """What `compare` found."""

    equivalent: bool
    gap: float  # where they differ or, if they are equivalent, the largest anywhere
    history: list[Any] | None  # a trace; empty if they differ in their first observations
    action: Label  # whose outcome differs; None if it is the start or the ending that does
    reason: str
    beyond_noise: bool  # whether any two predictions differ by more than sampling explains
    p_value: float  # that allows for how many were compared
    n_compared: int
    clear_history: list[Any] | None  # the shortest with a difference that is beyond noise
    clear_action: Label
    noise: str  # that finding, in a sentence

    def __bool__(self) -> bool:
        return self.equivalent

    def __str__(self) -> str:
        lines = [self.reason, *(trace_lines(self.history) if self.history else []), self.noise]
        if self.clear_history and self.noise.endswith(":"):
            lines += trace_lines(self.clear_history)
        return "\n".join(lines)


def compare(
    first: RDP | World,
    second: RDP | World,
    *,
    tolerance: float = 0.05,
    horizon: int | None = None,
    confidence: float = 0.95,
) -> Comparison:
    """Compare the predictions of two models after every history that both allow.

    Args:
        first, second: Models or worlds.
        tolerance: The largest total variation distance between predictions that counts as equal.
        horizon: The longest history. By default the shorter horizon; a loaded machine sets none.
        confidence: The confidence at which a gap counts as beyond sampling noise.

    Returns:
        A `Comparison`: whether they are equivalent, the shortest history after which they differ,
        and whether any gap is beyond sampling noise.
    """
    if not isinstance(tolerance, Real) or not 0 <= float(tolerance) < 1:
        raise ArgumentError(f"tolerance={tolerance!r} must be at least 0, and below 1.")
    risk = 1 - fraction("confidence", confidence)
    if horizon is None:
        horizon = min(filter(None, map(_own_horizon, (first, second))), default=None)
    else:
        horizon = whole_number("horizon", horizon)
    one, other = (
        checked_model(name, system, horizon, joint_rewards=False)
        for name, system in [("first", first), ("second", second)]
    )
    pairs, found = _search(one, other, horizon, tolerance)
    if found:
        gap, reason = found.gap, f"Different: {_difference(found)}"
    else:
        gap = max(pair.gap for pair in pairs)
        reason = (
            f"Equivalent for {counted(horizon, 'step') if horizon else 'any number of steps'}: no "
            f"two predictions are more than {chance(gap)} apart, and the tolerance is "
            f"{tolerance:g}."
        )

    # Bonferroni's correction counts the pairs that agree too, or rare outcomes would raise alarms.
    tested = [p for p in as_logged(pairs, [one, other]) if p.one.tries and p.other.tries]
    adjusted = (p_values(tested) * len(tested)).tolist()
    p_value = min([1.0, *adjusted])
    clear = next((pair for pair, p in zip(tested, adjusted, strict=True) if p < risk), None)
    noise = "Both models are exact, so there is no sampling noise."
    if not (one.is_exact and other.is_exact):
        noise = _noise(
            found, clear, f"p = {p_value:.2g}, allowing for {counted(len(tested), 'comparison')}"
        )
    return Comparison(
        equivalent=found is None,
        gap=gap,
        history=found.history if found else None,
        action=found.action if found else None,
        reason=reason,
        beyond_noise=clear is not None,
        p_value=p_value,
        n_compared=len(tested),
        clear_history=clear.history if clear else None,
        clear_action=clear.action if clear else None,
        noise=noise,
    )


def _own_horizon(system: object) -> int | None:
    if isinstance(system, World) or (isinstance(system, RDP) and not system.is_exact):
        return system.horizon
    return None


def _search(
    first: RDP, second: RDP, horizon: int | None, tolerance: float
) -> tuple[list[Pair], Pair | None]:
    """The pairs of predictions, and the first that is past the tolerance."""
    pairs: list[Pair] = []
    found = None
    for n_visited, new in enumerate(forecast_pairs(first.mdp, second.mdp, horizon or inf)):
        pairs += new
        found = found or next((pair for pair in new if pair.gap > tolerance + ROUNDING), None)
        if found and max(n_visited, len(pairs)) > MOST_TESTED:
            break
        if n_visited > MAX_PAIRS:
            raise LimitError(
                f"The models are past the limit of {MAX_PAIRS:,} pairs of states. "
                "Give a shorter horizon."
            )
    return pairs, found


def _noise(found: Pair | None, clear: Pair | None, figures: str) -> str:
    if clear is None:
        return f"No difference is beyond sampling noise ({figures})."
    if found and clear.subject == found.subject and clear.trail is found.trail:
        return f"That is beyond sampling noise ({figures})."
    return f"The first difference beyond sampling noise ({figures}): {_difference(clear)}"


def _difference(pair: Pair) -> str:
    _, subject, one, other = pair
    tail = " The history:" * (pair.trail is not None)
    if not (one.chances and other.chances):
        return f"only the {'first' if one.chances else 'second'} model knows {subject}.{tail}"
    outcome = max(one.chances | other.chances, key=lambda o: abs(one.chances[o] - other.chances[o]))
    return (
        f"the models are {chance(pair.gap)} apart on {subject}. The first gives {outcome} "
        f"probability {_estimate(one, outcome)}, and the second {_estimate(other, outcome)}.{tail}"
    )


def _estimate(forecast: Forecast, outcome: str) -> str:
    basis = "exactly" if forecast.tries == EXACT else f"the case was logged {times(forecast.tries)}"
    return f"{chance(forecast.chances[outcome])} ({basis})"
