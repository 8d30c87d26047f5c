"""Finite-horizon value iteration, and the forward pass that follows its policy."""

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.planning.process import Process

FREE = -2  # in a plan: take the best choice here
STUCK = -1  # in a plan: the log never left this state


@kernel
def _worth(model: Process, values: Floats, time: int, arrow: int) -> float:
    target = model.target[arrow]
    return model.reward[arrow] + model.going_on[target] * values[model.base[time + 1] + target]  # type: ignore[no-any-return]


@kernel
def _extreme(model: Process, values: Floats, time: int, sign: int) -> float:
    """The least (sign -1) or the greatest (+1) value of a state that can follow this time."""
    most = -np.inf
    for state in range(model.first[time + 1], model.last[time + 1]):
        most = max(most, sign * model.going_on[state] * values[model.base[time + 1] + state])
    return sign * most


@kernel
def iterate(model: Process, plan: Ints, doubt: float, sign: int) -> Floats:
    """Each cell's value under the plan, whose FREE cells are filled in with the best choice.

    Beside its logged outcomes, every choice is given `doubt` imagined ones that are as bad
    (sign -1) or as good (+1) as any in the model. Thin choices feel that, and thick ones don't.
    """
    values = np.zeros(len(plan))
    reward = sign * (sign * model.reward[model.arrows[1] :]).max()
    for time in range(len(model.base) - 2, -1, -1):
        imagined = reward + _extreme(model, values, time, sign)
        for state in range(model.first[time], model.last[time]):
            cell = model.base[time] + state
            low, high = plan[cell], plan[cell] + (plan[cell] != STUCK)
            if plan[cell] == FREE:
                low, high = model.choices[state], model.choices[state + 1]
            plan[cell], values[cell] = STUCK, imagined
            for choice in range(low, high):
                mean = 0.0
                for arrow in range(model.arrows[choice], model.arrows[choice + 1]):
                    mean += model.probability[arrow] * _worth(model, values, time, arrow)
                value = mean + (imagined - mean) * doubt / (model.tries[choice] + doubt)
                if choice == low or value > values[cell]:
                    plan[cell], values[cell] = choice, value
    return values


@kernel
def follow(model: Process, plan: Ints, values: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Run the plan forward. An episode's expected number of

    takings of each arrow, and of steps at which the plan is STUCK; with the derivatives of its
    return by each arrow's probability, and by each state's probability of going on.
    """
    taken, by_arrow = np.zeros(len(model.target)), np.zeros(len(model.target))
    by_state, stuck = np.zeros(len(model.going_on)), 0.0
    mass = np.zeros(len(plan))
    for arrow in range(model.arrows[1]):
        cell = model.base[0] + model.target[arrow]
        taken[arrow], by_arrow[arrow] = model.probability[arrow], values[cell]
        mass[cell] += model.probability[arrow]
    for time in range(len(model.base) - 1):
        for cell in range(
            model.base[time] + model.first[time], model.base[time] + model.last[time]
        ):
            if plan[cell] == STUCK:
                stuck += mass[cell]
            elif mass[cell] > 0:
                for arrow in range(model.arrows[plan[cell]], model.arrows[plan[cell] + 1]):
                    target, flow = model.target[arrow], mass[cell] * model.probability[arrow]
                    taken[arrow] += flow
                    by_arrow[arrow] += mass[cell] * _worth(model, values, time, arrow)
                    by_state[target] += flow * values[model.base[time + 1] + target]
                    mass[model.base[time + 1] + target] += flow * model.going_on[target]
    return taken, by_arrow, by_state, stuck
