"""The doubly robust estimate: the model's value, corrected on episodes weighted by importance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import unwarned
from langrdp.counting.stream import CUT, ENDS
from langrdp.model.plan_record import Claim
from langrdp.model.policies.controller import Controller, UnlistableError
from langrdp.planning.audit.auditor import Audit, Auditor
from langrdp.planning.audit.markov import MarkovValues
from langrdp.planning.audit.rollouts import batched_for
from langrdp.planning.estimates.listed import STANDARD_ERRORS
from langrdp.planning.plans.lookahead import Lookahead
from langrdp.solving.batched import BatchedController
from langrdp.solving.simulation import SIMULATED_STEPS, simulation_size

LONGEST = 2_000  # steps that are weighted


@dataclass(frozen=True)
class Weighted:
    """An estimate of a return that holds if either the model or the propensities are right.

    Attributes:
        value: The doubly robust estimate.
        interval: `(low, high)` for the true return.
        effective_episodes: How many episodes of the policy itself the weighted ones are worth.
    """

    value: float
    interval: tuple[float, float]
    effective_episodes: float


def doubly_robust(
    auditor: Auditor, audit: Audit, policy: Controller, claim: Claim, possible: tuple[float, float]
) -> Weighted:
    """Per decision (Jiang and Li, 2016), with weights that never add up to more than they should.

    Where they add up to less, the rest is not checked by the log, and the interval allows for that.
    """
    log, at, values, horizon = auditor.log, auditor.at, audit.values, audit.simulation.horizon
    with unwarned():  # the model's own estimate gave any warning
        try:
            n, before, after, advantage = _weights(auditor, audit, policy)
        except UnlistableError:
            n, before, after, advantage = _weights(auditor, audit, policy.live())
    later = values.of_states(at.next_state, log.time + 1) * (log.time + 1 < horizon.steps)
    expected = values.of_choices(at.choice, log.time)
    residuals = log.reward + horizon.discount * (log.fate != ENDS) * later - expected
    residuals[(log.fate == CUT) & (log.time + 1 < horizon.steps)] = 0

    # An episode that has ended keeps its weight.
    steps = min(int(log.lengths.max()), simulation_size(*horizon)[1], LONGEST)
    ended = np.bincount(log.time + 1, after * (log.fate == ENDS), steps + 1)[:steps].cumsum()
    stepless = np.count_nonzero(log.lengths[:n] == 0)
    mass = (np.bincount(log.time, after, steps)[:steps] + ended + stepless) / n
    time, scales = np.minimum(log.time, steps - 1), np.append(1, np.maximum(mass, 1))
    terms = after / scales[time + 1] * residuals + before / scales[time] * advantage
    terms *= horizon.discount**log.time
    is_first = (log.time == 0) & (log.episode < n)
    terms[is_first] += values.of_states(at.state, log.time)[is_first]
    value = float(terms.sum() / n)
    # A few heavy episodes may all have gone well, so the model's own variance is a floor.
    deviations = horizon.discount**log.time * audit.residuals.deviation.max(axis=0)
    floor = STANDARD_ERRORS * float(np.linalg.norm(after / scales[time + 1] * deviations)) / n
    margin = max(auditor.margin(auditor.by_cluster(terms - value * is_first)[:n] / n), floor)

    missing, simulation = np.append(np.maximum(1 - mass, 0), 1.0), audit.simulation
    unchecked = missing[np.minimum(simulation.histories.time, steps)]
    margin += float(
        simulation.weights * unchecked @ audit.spreads.max(axis=0)[simulation.histories.action]
    )
    # Where the policy leaves the log altogether, only the model has anything to say.
    stuck = float(simulation.played.stuck.mean())
    value += stuck * (claim.value - value)
    reach = max(unchecked.max(initial=0), stuck) * np.subtract(claim.value_interval, claim.value)
    low, high, value = np.clip(
        [value + reach[0] - margin, value + reach[1] + margin, value], *possible
    )
    last = after[(log.fate == ENDS) & (log.time < steps) | (log.time == steps - 1)]
    effective = last.sum() ** 2 / (last @ last) if last.any() else 0.0
    return Weighted(float(value), (float(low), float(high)), float(effective))


def _weights(
    auditor: Auditor, audit: Audit, policy: Controller
) -> tuple[int, Floats, Floats, Floats]:
    """How many episodes were asked about; and by step, its weight before its action and after it,
    and the policy's advantage there."""
    log, rdp, (horizon, discount) = auditor.log, auditor.rdp, audit.simulation.horizon
    n, steps = log.n_episodes, min(simulation_size(horizon, discount)[1], LONGEST)
    if policy.is_live:
        n = min(n, max(int(SIMULATED_STEPS / log.lengths.mean()), 1))
    if isinstance(policy, Lookahead):
        n = min(n, policy.affordable(2))
    logged = auditor.propensities
    if logged is None:
        logged = auditor.logging.frequencies[auditor.at.context, log.action]
    controller = batched_for(rdp, audit.simulation.system, policy)
    found = np.zeros((3, len(logged)))
    for episodes in np.arange(n).reshape((n, 1) if policy.is_live else (1, n)):
        if len(episodes := episodes[log.lengths[episodes] > 0]):
            _follow(auditor, audit, controller, episodes, steps, logged, found)
    return n, found[0], found[1], found[2]


def _follow(
    auditor: Auditor,
    audit: Audit,
    controller: BatchedController,
    episodes: Ints,
    steps: int,
    logged: Floats,
    found: Floats,
) -> None:
    """Put some logged episodes to a policy, for as long as it might have acted as they did."""
    log, at, values = auditor.log, auditor.at, audit.values
    step = log.stream.bounds[episodes] - 2 * episodes

    def seen(positions: Ints) -> Ints:
        return np.asarray(log.rows[log.stream.events[positions], log.form.observation], np.int64)

    memories, weights = controller.start(seen(log.position[step] - 1)), np.ones(len(step))
    for time in range(steps):
        distributions, action, which = controller.choices(step, memories, time)
        place, entry = distributions.spread(which)
        chance, own, actions = distributions.probability[entry], step[place], action[entry]
        if isinstance(values, MarkovValues):
            choices = values.mdp.choices_of(at.state[own], actions)
            gains = values.of_choices(choices, log.time[own]) - values.of_states(
                at.state[own], log.time[own]
            )
            found[2, step] = np.bincount(place, chance * gains * (choices >= 0))
        found[0, step] = weights
        weights = weights * np.bincount(place, chance * (actions == log.action[own])) / logged[step]
        found[1, step] = weights = np.minimum(weights, 1e100)
        going = (weights > 0) & (time + 1 < np.minimum(log.lengths[log.episode[step]], steps))
        if not going.any():
            return
        step, memories, weights = step[going], memories[going], weights[going]
        memories = controller.step(
            memories, log.action[step], seen(log.position[step]), log.reward[step]
        )
        step = step + 1
