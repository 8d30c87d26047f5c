"""The trade between return and safety, traced by weighing one against the other."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.compiled import LabelledMDP
from langrdp.planning.returns import return_objective
from langrdp.solving.backup import Objective, Uncertainty, solve
from langrdp.solving.occupancy import visits
from langrdp.verification.agents import PropertyController
from langrdp.verification.monitoring import Monitored

MOST_WEIGHINGS = 12  # under each uncertainty set
MOST_BLENDS = 8
CLOSE = 1e-4  # a bound this little above its target is not worth another blend
ROUNDING = 1e-12
SLIGHT = 1e-7  # the weight of the return in the safest plan, where it only breaks ties
MILD = 0.5  # a radius, times the samples, that is worth about one standard error


class Point(NamedTuple):
    policy: PropertyController
    value: float
    bound: float  # on the probability of the property


class Frontier:
    """Over the product of a model and a property, in which all choices are open."""

    def __init__(
        self,
        monitored: Monitored,
        discount: float,
        confidence: float,
        bound: Callable[[PropertyController], float],
    ) -> None:
        self._monitored, self._bound = monitored, bound
        self._mdp, self._graph = monitored.mdp, monitored.product.graph
        self._discounted = self._graph._replace(discount=discount)
        self._return = return_objective(self._mdp, self._discounted, self._mdp.reward)
        self._uncertainties = _uncertainties(self._mdp, confidence)
        self._points: dict[bytes, Point] = {}

    def add(self, plan: Ints) -> Point:
        """Plans that differ only where they never come are one point."""
        key = np.where(visits(self._graph, plan) > 0, plan, -1).tobytes()
        if key not in self._points:
            self._points[key] = self._point(
                PropertyController(self._monitored, plan), self._value(plan)
            )
        return self._points[key]

    @cached_property
    def safest(self) -> Point:
        plans = (
            self._weighed(SLIGHT / self._scale, uncertainty) for uncertainty in self._uncertainties
        )
        return max(map(self.add, plans), key=lambda point: (point.bound, point.value))

    def best(self, target: float) -> Point:
        """The most return with a bound of at least `target`, which `safest` must reach.

        It lies between two plans, each the best for some weighing. The slope between the two best
        so far is the weighing that can find a better one.
        """
        for uncertainty in self._uncertainties:
            for _ in range(MOST_WEIGHINGS):
                safe, bold = self._bracket(target)
                if bold is safe:
                    return safe
                known = len(self._points)
                self.add(
                    self._weighed(
                        (safe.bound - bold.bound) / (bold.value - safe.value), uncertainty
                    )
                )
                if len(self._points) == known or self._bracket(target) == (safe, bold):
                    break
        return self._blend(*self._bracket(target), target)

    def _bracket(self, target: float) -> tuple[Point, Point]:
        """The two points whose blend earns most at the target, or twice one that needs none."""
        points = list(self._points.values())
        safe = [point for point in points if point.bound >= target - ROUNDING]
        richest = max(safe, key=lambda point: point.value)
        bold = [point for point in points if point.value > richest.value + ROUNDING * self._scale]

        def blended(pair: tuple[Point, Point]) -> float:
            one, other = pair
            return one.value + _share(one.bound, other.bound, target) * (other.value - one.value)

        pairs = [(one, other) for one in safe for other in bold]
        return max(pairs, key=blended) if pairs else (richest, richest)

    def _blend(self, safe: Point, bold: Point, target: float) -> Point:
        """As much of the bold plan as the bound allows, found by false position.

        Drawing in each cell by how often each plan comes there is as good as drawing one plan for
        the whole episode, and needs no memory of the draw.
        """
        plans = safe.policy.plan, bold.policy.plan
        often_safe, often_bold = (visits(self._graph, plan) for plan in plans)
        best, low, high = safe, (0.0, safe.bound), (1.0, bold.bound)
        for _ in range(MOST_BLENDS):
            if low[1] - target < (ROUNDING if self._mdp.is_exact else CLOSE):
                break
            aim = target + (ROUNDING if self._mdp.is_exact else CLOSE) / 2
            share = low[0] + (high[0] - low[0]) * _share(low[1], high[1], aim)
            mass = share * often_bold + (1 - share) * often_safe
            shares: Floats = share * often_bold / np.where(mass > 0, mass, 1)
            policy = PropertyController(self._monitored, plans[0], (plans[1], shares))
            point = self._point(policy, safe.value + share * (bold.value - safe.value))
            if point.bound >= target:
                best, low = point, (share, point.bound)
            else:
                high = share, point.bound
        reaching = (p for p in self._points.values() if p.bound >= target - ROUNDING)
        return max([best, *reaching], key=lambda point: point.value)

    def _weighed(self, weight: float, uncertainty: Uncertainty) -> Ints:
        """The best plan for the probability plus `weight` times the return."""
        # To a robust backup a surprise is worth 0, which is to be the return of the worst state.
        floor = weight * min(float(self._best_values.min()), 0.0)
        objective = Objective(
            weight * self._mdp.reward,
            self._monitored.accepting.astype(float) - floor,
            self._monitored.product.stuck,
            weight * self._return.least * self._fading - floor,
            maximise=True,
            discount=1.0,
            fading=self._discounted.discount,
        )
        return solve(self._graph, objective, uncertainty).plan

    def _point(self, policy: PropertyController, value: float) -> Point:
        return Point(policy, value, self._bound(policy))

    def _value(self, plan: Ints) -> float:
        return solve(self._discounted, self._return, Uncertainty.none(self._mdp), plan).value

    @cached_property
    def _fading(self) -> Floats:
        times = np.maximum(np.arange(len(self._graph.base)) - 1.0, 0)
        return np.asarray(self._discounted.discount**times)

    @cached_property
    def _best_values(self) -> Floats:
        values = solve(self._discounted, self._return, Uncertainty.none(self._mdp)).values
        return np.asarray(values[~self._graph.choiceless])

    @cached_property
    def _scale(self) -> float:
        return float(max(np.abs(self._best_values).max(), np.abs(self._mdp.reward).max())) or 1.0


def _uncertainties(mdp: LabelledMDP, confidence: float) -> list[Uncertainty]:
    """The uncertainty sets under which plans are proposed. Each is then judged by its own bound.

    The bound is the best of several worst cases, with and without outcomes never seen, and so no
    one backup maximises it. The last set is small, so that caution costs little return.
    """
    none = Uncertainty.none(mdp)
    if mdp.is_exact:
        return [none]
    samples, everywhere = np.maximum(mdp.choice_samples, MILD), np.ones(mdp.n_choices, bool)
    radius = np.log(4 * mdp.n_choices / (1 - confidence)) / samples
    return [
        none._replace(radius=radius, surprises=everywhere),
        none._replace(radius=radius, dead_ends=mdp.dead_ends),
        none._replace(radius=MILD / samples, surprises=everywhere, dead_ends=mdp.dead_ends),
    ]


def _share(start: float, stop: float, target: float) -> float:
    return max((start - target) / (start - stop), 0.0)
