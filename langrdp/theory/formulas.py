"""The paper's thresholds and sample bounds, as expressions."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import sympy
from sympy import log, sqrt

from langrdp.core.errors import ArgumentError, did_you_mean

threshold, n, delta, languages = sympy.symbols("threshold n delta languages", positive=True)
episodes, mu0, C, d_min = sympy.symbols("episodes mu0 C d_min", positive=True)
A, R, O, H = sympy.symbols("A R O H", positive=True)  # noqa: E741
t = sympy.Symbol("t", nonnegative=True)


@dataclass(frozen=True)
class Formula:
    """An equation that gives one quantity. `scaling_only` marks those with hidden constants."""

    quantity: sympy.Symbol
    expression: sympy.Expr
    scaling_only: bool = False

    def __str__(self) -> str:
        if self.scaling_only:
            return f"{self.quantity} ~ {self.expression} (scaling only: constants are hidden)"
        return f"{self.quantity} = {self.expression}"

    def _repr_latex_(self) -> str:
        sides = sympy.latex(self.quantity), sympy.latex(self.expression)
        if self.scaling_only:
            return r"${} \sim {} \quad \text{{(scaling only)}}$".format(*sides)
        return "${} = {}$".format(*sides)

    def evaluate(self, **values: float) -> float:
        """Compute the quantity from the value of every other symbol, given by its name."""
        return self.solve(str(self.quantity), **values)

    def solve(self, unknown: str, /, **values: float) -> float:
        """Solve the equation for one symbol.

        Args:
            unknown: That symbol's name.
            **values: The value of every other symbol, the quantity too.

        Returns:
            The value that makes the equation hold.
        """
        symbols = {str(symbol): symbol for symbol in [self.quantity, *self.expression.free_symbols]}
        _check(sorted(symbols), unknown, values)
        known = {symbols[name]: sympy.Float(float(value)) for name, value in values.items()}
        # As a sum of logarithms, (ARO)^(H - t) cannot overflow and is linear in H and t.
        gap = sympy.expand_log(self.expression) - self.quantity
        for root in sympy.solve(gap, symbols[unknown], simplify=False, check=False):
            value = root.evalf(subs=known)
            if value.is_real and _is_allowed(unknown, float(value)):
                return float(value)
        raise ArgumentError(f"No {unknown} in its range satisfies {self} at these values.")


def _check(names: list[str], unknown: str, values: dict[str, Any]) -> None:
    for name in [unknown, *values]:
        if name not in names:
            raise ArgumentError(
                f"The formula has no {name!r}.{did_you_mean(str(name), names)} "
                f"Its symbols are {', '.join(names)}."
            )
    if values.keys() != set(names) - {unknown}:
        others = ", ".join(name for name in names if name != unknown)
        raise ArgumentError(f"To find {unknown}, give exactly these: {others}.")
    for name, value in values.items():
        if not isinstance(value, Real) or not _is_allowed(name, float(value)):
            wanted = {"delta": "between 0 and 1", "t": "at least 0"}.get(name, "above 0")
            raise ArgumentError(f"{name}={value!r} must be a number {wanted}.")
    if values.get("t", 0) > values.get("H", math.inf):
        raise ArgumentError(f"t={values['t']} must be at most H={values['H']}.")


def _is_allowed(name: str, value: float) -> bool:
    return 0 < value < (1 if name == "delta" else math.inf) or (name, value) == ("t", 0)


_suffixes = (A * R * O) ** (H - t)

prefix_threshold = Formula(threshold, sqrt(2 * log(8 * _suffixes / delta) / n))
sketch_threshold = Formula(threshold, sqrt(8 * log(4 * _suffixes / delta) / n))
language_threshold = Formula(threshold, sqrt(2 * log(2 * languages / delta) / n))

sketch_bound = Formula(episodes, H * C * log(1 / delta) / (d_min * mu0**2), scaling_only=True)
language_bound = Formula(
    episodes, C * log(languages) * log(1 / delta) / (d_min * mu0**2), scaling_only=True
)
