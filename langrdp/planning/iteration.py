"""Finite-horizon value iteration that is wary of what the log shows only thinly."""

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.planning.process import STUCK, Process, extreme, worth

# How a choice that the log took n times is marked down. Thin choices feel these, thick ones don't.
DOUBT = 1.0  # over n: imagined outcomes that are as bad as any in the model
BORROWED = 0.5  # imagined outcomes of the same action in all states with the same last observation
MISWIRED = 0.2  # over √n: the chance that its edges lead elsewhere, so that detours must pay
CAUTION = 0.5  # standard errors, lest the luckiest choice look best

# An observation with several states may hide one more, and then a gamble that failed will fail
# again, whatever the model says. So until an episode earns something, it prefers an untried choice
# to a repeat that is better by less than this many standard errors.
HEDGE = 3.0


def choose(model: Process) -> Ints:
    """The choice to take in each cell."""
    return _hedge(model, _values(model))


@kernel
def _appraise(
    model: Process, values: Floats, time: int, appraisals: Floats, pools: Floats
) -> float:
    """Fill in the value of each choice at this time and its standard error; return the worst."""
    floor = extreme(model, values, time, -1)
    worst = model.least_reward + floor
    choices = range(model.choices[model.first[time]], model.choices[model.last[time]])
    for choice in choices:
        for moment in range(3):
            pools[model.pool[choice], moment] = 0
    for choice in choices:
        n, pool, mean, square = model.tries[choice], model.pool[choice], 0.0, 0.0
        for arrow in range(model.arrows[choice], model.arrows[choice + 1]):
            gain = worth(model, values, time, arrow)
            mean += model.probability[arrow] * gain
            square += model.probability[arrow] * gain**2
        appraisals[choice, 0], appraisals[choice, 1] = n * mean, n * max(square - mean**2, 0)
        pools[pool, 0] += n
        pools[pool, 1] += n * mean
        pools[pool, 2] += n * square
    for choice in choices:
        pool, doubt = model.pool[choice], DOUBT / model.tries[choice]
        weight, mean = model.tries[choice] + BORROWED + doubt, pools[pool, 1] / pools[pool, 0]
        variance = max(pools[pool, 2] / pools[pool, 0] - mean**2, 0) / pools[pool, 0]
        error = np.sqrt(appraisals[choice, 1] + BORROWED**2 * variance) / weight
        value = (appraisals[choice, 0] + BORROWED * mean + doubt * worst) / weight - CAUTION * error
        value -= MISWIRED / np.sqrt(weight) * max(value - floor, 0)
        appraisals[choice, 0], appraisals[choice, 1] = value, error
    return worst


@kernel
def _values(model: Process) -> Floats:
    """Each cell's value under its best choice, backward from the horizon."""
    values = np.zeros(model.base[-1] + model.last[-1])
    appraisals, pools = np.zeros((len(model.tries), 2)), np.zeros((len(model.tries), 3))
    for time in range(len(model.base) - 2, -1, -1):
        worst = _appraise(model, values, time, appraisals, pools)
        for state in range(model.first[time], model.last[time]):
            best = worst
            for choice in range(model.choices[state], model.choices[state + 1]):
                best = max(best, appraisals[choice, 0])
            values[model.base[time] + state] = best
    return values


@kernel
def _hedge(model: Process, values: Floats) -> Ints:
    """Take the best choices forward in time, but vary those that the log cannot rank."""
    plan = np.full(len(values), STUCK, np.int32)
    appraisals, pools = np.zeros((len(model.tries), 2)), np.zeros((len(model.tries), 3))
    mass, unrewarded = np.zeros(len(values)), np.zeros(len(values))
    failed = np.zeros(len(model.tries))  # by pool: how often it was tried while unrewarded
    alike = np.bincount(model.pool)
    for arrow in range(model.arrows[1]):
        cell = model.base[0] + model.target[arrow]
        mass[cell] = unrewarded[cell] = mass[cell] + model.probability[arrow]
    for time in range(len(model.base) - 1):
        _appraise(model, values, time, appraisals, pools)
        for state in range(model.first[time], model.last[time]):
            cell, first = model.base[time] + state, model.choices[state]
            options = appraisals[first : model.choices[state + 1]]
            if len(options):
                best = first + np.argmax(options[:, 0])
                wary = alike[model.pool[best]] > 1 and unrewarded[cell] >= mass[cell] / 4
                margin = HEDGE * appraisals[best, 1] * wary
                plan[cell] = _least_failed(model, appraisals, failed, state, margin)
        for cell in range(
            model.base[time] + model.first[time], model.base[time] + model.last[time]
        ):
            if plan[cell] != STUCK:
                failed[model.pool[plan[cell]]] += unrewarded[cell]
                for arrow in range(model.arrows[plan[cell]], model.arrows[plan[cell] + 1]):
                    flow = model.probability[arrow] * model.going_on[model.target[arrow]]
                    following = model.base[time + 1] + model.target[arrow]
                    mass[following] += mass[cell] * flow
                    unrewarded[following] += unrewarded[cell] * flow * (model.reward[arrow] == 0)
    return plan


@kernel
def _least_failed(
    model: Process, appraisals: Floats, failed: Floats, state: int, margin: float
) -> int:
    """The best choice, when one that has been tried in vain is worth `margin` less."""
    best, best_value = STUCK, -np.inf
    for choice in range(model.choices[state], model.choices[state + 1]):
        value = appraisals[choice, 0] - margin * min(failed[model.pool[choice]], 1)
        if value > best_value:
            best, best_value = choice, value
    return best
