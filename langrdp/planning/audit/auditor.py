"""Audit a policy's value in the model against the log.

For any V, the true value is the model's plus the expected sum of the Bellman residuals δ under the
policy. That sum is estimated from the log's residuals, weighted to look like the policy's steps.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from scipy.special import stdtrit

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.counting.stream import CUT, ENDS
from langrdp.model.compiled import LabelledMDP
from langrdp.model.dynamics.relevance import bearing_on
from langrdp.model.memory import Memory
from langrdp.model.plan_record import ENDED, LoggedMoves
from langrdp.model.rdp import RDP
from langrdp.planning.audit.departures import Departures, unseen_chances
from langrdp.planning.audit.features import Features
from langrdp.planning.audit.histories import Histories
from langrdp.planning.audit.markov import MarkovValues, ValuesByTime
from langrdp.planning.audit.regression import Balance, Points, Regression
from langrdp.planning.audit.residuals import (
    Located,
    Residuals,
    listed_residuals,
    unlisted_residuals,
)
from langrdp.planning.audit.rollouts import Simulation
from langrdp.planning.estimates.listed import STANDARD_ERRORS
from langrdp.planning.horizon import MAX_CELLS
from langrdp.planning.plans.regularised import LoggingPolicy

# The most steps that are left in each stage of an episode. What follows a step matters less near
# the horizon, so each stage has residuals of its own.
STAGES = 0, 3, np.inf
FEWEST_CLUSTERS = 20  # with fewer episodes, errors go by stretches of steps


@dataclass(frozen=True, eq=False)
class Audit:
    """Of one policy. Its residuals and its balance go by `STAGES`, and then by logged step."""

    simulation: Simulation
    at: Located  # by simulated step
    values: MarkovValues | ValuesByTime
    residuals: Residuals
    balance: Balance
    spreads: Floats  # by stage and action: the residuals' root mean square
    influence: Floats  # by cluster: its part in the error of the corrected value
    rare: tuple[float, float]  # below and above: what outcomes that the log missed could do
    adrift: float  # and what runs of departures from μ could, if the log has few so long

    @property
    def correction(self) -> float:
        return float(np.vdot(self.balance.added, self.residuals.found))

    @property
    def error(self) -> float:
        """The correction's standard error."""
        return self._error(self.balance.added, self.balance.directions)

    @property
    def clear_correction(self) -> float:
        """Shrunk, and to 0 if it could be noise."""
        found = self.correction
        return found * max(1 - (STANDARD_ERRORS * self.error / found) ** 2, 0) if found else 0.0

    def beside(self, other: Audit) -> tuple[float, float]:
        """The correction to its gain over another policy, and the standard error of that gain."""
        own, added, directions = map(np.subtract, self.balance, other.balance)
        return float(np.vdot(added, self.residuals.found)), self._error(own + added, directions)

    def _error(self, weights: Floats, directions: Floats) -> float:
        """The residuals that were found and the model's own variances count half each."""
        sampling = sum(np.square((weights * it).sum(axis=0)).sum() for it in self.residuals) / 2
        prior = np.square((self.spreads[..., None] * directions).sum(axis=0)).sum()
        return float(np.sqrt(sampling + prior))


@dataclass(frozen=True, eq=False)
class Auditor:
    """Of one model. All that does not depend on the policy is worked out once."""

    rdp: RDP
    logging: LoggingPolicy
    log: Histories
    groups: Ints  # by episode
    propensities: Floats | None = None
    # If the log is only a stand-in from the model: the standard errors that a real one might add.
    misfit: float | None = None

    def audit(self, simulation: Simulation) -> Audit:
        log, played, weights = self.log, simulation.histories, simulation.weights
        at = self.located(played)
        values = self._values(simulation, at)
        left = simulation.horizon.known_to(self.rdp) - 1 - played.time
        stages = [weights * (np.searchsorted(STAGES, left) == i) for i in range(len(STAGES))]
        residuals = Residuals(
            *np.stack([self._residuals(simulation, values, each) for each in stages], axis=1)
        )
        points, found = self._points(played, at), residuals.found
        balances = (self._regression.balance(points, each) for each in stages)
        balance = Balance(*map(np.array, zip(*balances, strict=True)))
        if self.propensities is not None:  # the logger knew more than μ does, which this undoes
            ratios = self.logging.frequencies[self.at.context, log.action] / self.propensities
            balance = balance._replace(added=(balance.own + balance.added) * ratios - balance.own)
        taken = np.maximum(np.bincount(log.action, minlength=self._n_actions), 1)
        spreads = np.sqrt([np.bincount(log.action, it**2, len(taken)) / taken for it in found])
        firsts = values.of_states(self.at.state, log.time)[log.time == 0]
        own = (balance.own * found).sum(axis=0)
        own[log.time == 0] += (firsts - firsts.mean()) / len(firsts)
        influence = self.by_cluster(own * self.share**0.5 + (balance.added * found).sum(axis=0))

        # One unseen outcome may be as bad as any. A long run of departures may go wrong throughout.
        own_steps = Departures.of(played, self.logging.chances[at.context])
        logged = self._departures
        rare, strayed = (
            float(weights @ unseen_chances(ours, theirs, self.share))
            for ours, theirs in zip(own_steps, logged, strict=True)
        )
        extremes = np.append(found, log.reward - log.reward.mean())
        allowances = -rare * float(extremes.min()), rare * float(extremes.max())
        adrift = strayed * float(spreads.max())
        return Audit(
            simulation, at, values, residuals, balance, spreads, influence, allowances, adrift
        )

    def margin(self, influence: Floats) -> float:
        """What an interval allows for an error with these parts, one for each cluster."""
        if (n := len(influence)) < 2:
            return 0.0
        error = np.sqrt(np.sum((influence - influence.mean()) ** 2) * n / (n - 1))
        return float(max(STANDARD_ERRORS, stdtrit(n - 1, 0.98)) * error)

    def by_cluster(self, values: Floats) -> Floats:
        """The sums of a value for each logged step."""
        return np.asarray(np.bincount(self._clusters, values), float)

    def located(self, histories: Histories) -> Located:
        contexts = self.logging.action.contexts(histories.through(self.logging.joint.memory))[0]
        here, states = histories.position, np.zeros(len(contexts), np.int64)
        choice = np.full(len(here), -1)
        if self.mdp:
            states += cast(Ints, histories.through(self._core).states)
            choice = self.mdp.choices_of(states[here], histories.action)
        return Located(states[here], choice, states[here + 1], contexts[here], contexts[here + 1])

    @cached_property
    def at(self) -> Located:
        return self.located(self.log)

    @cached_property
    def mdp(self) -> LabelledMDP | None:
        with suppress(LimitError):
            return self.rdp.compile(())
        return None

    @property
    def share(self) -> float:
        """Of the model's steps, that the log at hand has."""
        return min(len(self.log.reward) / self.rdp.n_steps, 1.0)

    @cached_property
    def moves(self) -> LoggedMoves:
        log, at = self.log, self.at
        following = np.where(log.fate == ENDS, ENDED, at.next_context)
        steps = np.array([at.state, at.context, log.action, at.next_state, following])
        is_whole = log.fate != CUT
        moves, index, times = np.unique(steps[:, is_whole], False, True, True, axis=1)
        rewards = np.bincount(index.ravel(), log.reward[is_whole], len(times)) / times
        return LoggedMoves._make([*moves, times, rewards])

    def _values(self, simulation: Simulation, at: Located) -> MarkovValues | ValuesByTime:
        if mdp := self.mdp:
            with suppress(LimitError):
                graph = simulation.horizon.unroll(mdp)
                if graph.n_cells * (1 + mdp.n_choices / mdp.n_states) <= MAX_CELLS:
                    return MarkovValues.of(mdp, graph, at.visits(mdp, simulation.weights))
        return ValuesByTime(simulation.to_come)

    def _residuals(
        self, simulation: Simulation, values: MarkovValues | ValuesByTime, weights: Floats
    ) -> Residuals:
        """With V averaged over the times at which the policy's steps have these weights."""
        by_time = np.asarray(np.bincount(simulation.histories.time, weights), float)
        later = simulation.horizon.discount * values.averaged(by_time)
        if isinstance(values, MarkovValues):
            return listed_residuals(values.mdp, self.log, self.at, later)
        return unlisted_residuals(self.rdp, self.log, later[0])

    @cached_property
    def _departures(self) -> Departures:
        return Departures.of(self.log, self.logging.chances[self.at.context])

    def _points(self, histories: Histories, at: Located) -> Points:
        return Points(self._features(histories), histories.action, at.choice)

    @property
    def _n_actions(self) -> int:
        return len(self.rdp.alphabet.actions)

    @cached_property
    def _core(self) -> Memory:
        """The part of the model's memory whose states are the MDP's."""
        return bearing_on(self.rdp, ()).memory

    @cached_property
    def _features(self) -> Features:
        wanted = self._core.columns | self.logging.behaviour.registers.columns
        return Features.of(self.log, wanted)

    @cached_property
    def _regression(self) -> Regression:
        leverage = np.zeros(1)
        if mdp := self.mdp:
            own = np.bincount(mdp.choice, mdp.count) / np.maximum(mdp.choice_samples, 1)
            leverage = np.append(np.minimum(own, 1), 0)
        return Regression.of(self._points(self.log, self.at), leverage, self._n_actions)

    @cached_property
    def _clusters(self) -> Ints:
        """By step: its group, which by default is its episode; or if those are few, its stretch."""
        log, groups = self.log, np.unique(self.groups, return_inverse=True)[1]
        if not 0 < groups.max() < log.n_episodes - 1 and groups.max() < FEWEST_CLUSTERS:
            groups, steps = np.arange(log.n_episodes), len(log.episode)
            if log.n_episodes < FEWEST_CLUSTERS:
                return np.arange(steps) * min(FEWEST_CLUSTERS, steps) // steps
        return np.unique(groups[log.episode], return_inverse=True)[1]
