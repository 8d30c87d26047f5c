"""Whether a log satisfies a property as often as its model expects, given the logged actions.

Let V be the model's chance of the property from each state, stage and time. Along an episode, the
changes in V that the model did not expect add up to the episode's verdict less its forecast. Their
mean is 0 if the model is right, whatever chose the actions.
"""

from functools import partial

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.runs import run
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, stream
from langrdp.counting.threads import open_shards
from langrdp.episodes.log import Log
from langrdp.languages import Language
from langrdp.verification.monitoring import Monitored
from langrdp.verification.recount import Placement
from langrdp.verification.witnesses import by_event

PLAINLY = 3  # standard errors
MOST_WORK = 2**27  # transitions × stages × steps
RESOLUTION = 2**16  # residuals are summed as integers, so that shards add exactly


def misfit(
    monitored: Monitored, language: Language, horizon: float, log: Log
) -> tuple[float, float]:
    """How much more often the log has the property, and a margin; or zeros, if it is not plain."""
    mdp, steps = monitored.mdp, int(min(horizon, log.horizon))
    if mdp.is_exact or len(mdp.source) * len(monitored.dfa.next) * steps > MOST_WORK:
        return 0.0, 0.0
    table = by_event(log.alphabet, language.coded(log.alphabet))
    placement = Placement.of(monitored.rdp, mdp, log.alphabet)
    query = partial(_moments, placement, table, *_values(monitored, steps), Fold(steps=steps))
    with open_shards(log) as shards:
        total, squares = shards.ask(query) / log.n_episodes / RESOLUTION ** np.arange(1, 3)
    margin = PLAINLY * np.sqrt(max(squares - total**2, 0) / log.n_episodes) + 1 / log.n_episodes
    return (float(total), float(margin)) if abs(total) > margin else (0.0, 0.0)


def _values(monitored: Monitored, steps: int) -> tuple[Floats, Floats]:
    """By steps taken and stage: V of each state, and Q of each choice, which starts with 0."""
    mdp, accepting = monitored.mdp, monitored.dfa.accepting.astype(float)
    after, every = by_event(mdp.alphabet, monitored.dfa)[:, mdp.event], np.arange(len(mdp.event))
    share = mdp.choice_samples / np.bincount(mdp.choice_state, mdp.choice_samples)[mdp.choice_state]
    states, firsts = np.unique(mdp.choice_state, return_index=True)
    v = np.tile(accepting[:, None], (steps + 1, 1, mdp.n_states))
    q = np.empty((steps + 1, len(accepting), mdp.n_choices))
    for t in range(steps, -1, -1):
        ending = mdp.endings.chance(every, t)
        worth = ending * accepting[after] + (1 - ending) * v[t, after, mdp.target]
        q[t] = np.add.reduceat(worth * mdp.probability, mdp.first_transition[:-1], axis=1)
        if t:
            v[t - 1][:, states] = np.add.reduceat(q[t] * share, firsts, axis=1)
    return v, q


def _moments(
    placement: Placement, table: Ints, v: Floats, q: Floats, fold: Fold, shard: Shard
) -> Ints:
    log = stream(shard, fold)
    cells, state = run(table, log.events), placement.states(log)
    choice = placement.mdp.choices_of(state, placement.action[log.events])
    choice[log.bounds[:-1]] = 0
    at = np.flatnonzero(choice >= 0)
    time, before, after = log.times()[at], cells[at] // table.shape[1], table.ravel()[cells[at]]
    has_ended = log.events[at + 1] == table.shape[1] - 2
    residuals = np.zeros(len(cells))
    residuals[at] = (
        v[np.where(has_ended, -1, time), after, state[at + 1]] - q[time, before, choice[at]]
    )
    sums = np.rint(np.add.reduceat(residuals, log.bounds[:-1]) * RESOLUTION).astype(np.int64)
    return np.array([sums.sum(), sums @ sums])
