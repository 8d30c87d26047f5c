"""Check a finished model against its own log, for what no model of its kind can see."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import dependence
from langrdp.core.errors import LimitError
from langrdp.counting.counts import Counts, Tables
from langrdp.counting.shards import Shard
from langrdp.counting.stream import (
    Fold,
    buckets,
    ending_times,
    event_rewards,
    length_counts,
    ranks,
    stream,
)
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.part import Part
from langrdp.learning.selection.holdout import subsample
from langrdp.learning.selection.losses import NEGLIGIBLE
from langrdp.model.compiled import LabelledMDP
from langrdp.model.rdp import RDP
from langrdp.model.replay import Replayer

CHECKED_STEPS = 100_000
BLOCKS = 5  # that the log is cut into, to look for drift
LAGS = 1, 2, 3, None  # of the past rewards that are tried; None is the episode's first
LEAST_EVIDENCE = 10.0  # nats
MOST_WORK = 2e7  # transitions × steps, to work out the model's mean return
CONTEXTS = 2**24  # more are folded together, so that keys fit in a word

DRIFT = (
    "The outcomes drift along the log: the same action in the same state fares differently in its "
    "earlier and later episodes, and the model is an average of them. Learn from the recent "
    "episodes alone, or give what changed as part of the observation."
)
REWARDS = (
    "Past rewards help to predict what comes next, and the model does not remember enough of them, "
    "so its plans and bounds may be wrong. Log what they stand for, such as a kind of subject."
)


def missed_by(model: RDP, whole: Part, effort: float) -> str | None:
    """`DRIFT` or `REWARDS`, if the model's steps still depend on that."""
    sample, replayer = subsample(whole, CHECKED_STEPS * effort), model.replayer(whole.log.alphabet)
    query = partial(_tabulate, replayer, whole.log.alphabet, sample.fold)
    in_blocks, shuffled, *by_reward = sample.shards.ask(query).each
    steps, n_steps = int(in_blocks.counts.sum()), len(whole.log.alphabet.steps)
    enough = max(LEAST_EVIDENCE, 2 * NEGLIGIBLE * steps)
    # Episodes that merely differ from each other would also make random blocks differ.
    in_order, at_random = (_dependence(table, BLOCKS, n_steps) for table in (in_blocks, shuffled))
    n_rewards = len(whole.log.alphabet.rewards)
    if in_order > enough + 3 * max(at_random, 0):
        return DRIFT
    is_told = any(_dependence(table, n_rewards, n_steps) > enough for table in by_reward)
    return REWARDS if is_told else None


def _tabulate(replayer: Replayer, alphabet: Alphabet, fold: Fold, shard: Shard) -> Tables:
    """Keyed by a context, a covariate and a step: two by block, and then those by past reward."""
    log = stream(shard, fold)
    places = np.flatnonzero(log.events < alphabet.first_event)
    if (states := replayer(log).states) is None:
        places, states = places[:0], log.events
    step, time = log.events[places], log.times()[places]
    choice = states[places].astype(np.int64) * len(alphabet.actions) + alphabet.step_action[step]

    def table(context: Ints, covariate: Ints, width: int) -> Counts:
        keys = (context % CONTEXTS * width + covariate) * len(alphabet.steps) + step
        return Counts.tally(np.where(covariate < 0, -1, keys))

    episode = np.searchsorted(log.bounds, places) - 1
    blocks = (ranks(shard, fold) * BLOCKS).astype(np.int64), buckets(shard, fold) % BLOCKS
    by_reward = []
    for lag in LAGS if len(alphabet.rewards) > 1 else ():
        back = np.where(time > (lag or 1), lag or time - 1, 0)
        earlier = log.events[places - back]
        context = choice * alphabet.n_moves + alphabet.step_move[earlier]
        reward = np.where(back > 0, alphabet.step_reward[earlier], -1)
        by_reward.append(table(context, reward, len(alphabet.rewards)))
    return Tables([table(choice, block[episode], BLOCKS) for block in blocks] + by_reward)


def _dependence(table: Counts, width: int, n_steps: int) -> float:
    cell, step = np.divmod(table.keys, n_steps)
    return dependence(cell // width, cell % width, step, table.counts)


def wrong_return(model: RDP, whole: Part, effort: float) -> Iterator[str]:
    """Acting as the log does, the model should earn what the log did."""
    try:
        mdp = model.compile(())
    except LimitError:
        return
    if (len(mdp.source) + 2_000) * model.horizon > MOST_WORK:
        return
    found, logged = _logged_behaviours_return(mdp, whole), model.logged_return
    sample = subsample(whole, CHECKED_STEPS * effort)
    n, total, squares = sample.shards.ask(partial(_return_moments, whole.log.alphabet, sample.fold))
    deviation = np.sqrt(max(squares / n - (total / n) ** 2, 0))
    # The behaviour is known only by state, so some slack is left even in a large log.
    slack = deviation * (0.25 + 4 / np.sqrt(model.n_episodes)) + 0.03 * abs(logged) + 1e-9
    if abs(found - logged) > slack:
        yield (
            f"Acting as the log does, the model earns {found:.4g} where the log earned "
            f"{logged:.4g}, so its values are not to be trusted. It misses something about when "
            "episodes end or pay. State any time limit (--horizon, horizon=), or log the cause."
        )


def _logged_behaviours_return(mdp: LabelledMDP, whole: Part) -> float:
    """With each state's actions as often as logged, and episodes cut off when the log's were."""
    times = np.arange(whole.log.horizon + 1)
    lengths, ended = (
        whole.shards.ask(partial(query, whole.fold))[times]
        for query in (length_counts, ending_times)
    )
    longer = lengths.sum() - np.cumsum(lengths)
    followed = longer / np.maximum(longer + lengths - ended, 1)
    tries = np.bincount(mdp.choice, mdp.count) + 1e-9
    behaviour = tries / np.bincount(mdp.choice_state, tries)[mdp.choice_state]
    chance, mass, total = behaviour[mdp.choice] * mdp.probability, np.eye(1, mdp.n_states)[0], 0.0
    for time in range(len(times)):
        flow = mass[mdp.source] * chance
        total += flow @ mdp.reward
        going_on = 1 - mdp.endings.rate[mdp.endings.kind, mdp.endings.period(time)]
        mass = np.bincount(mdp.target, flow * going_on * followed[time], mdp.n_states)
    return float(total)


def _return_moments(alphabet: Alphabet, fold: Fold, shard: Shard) -> Floats:
    """The number of episodes, the sum of their returns, and that of their squares."""
    log, rewards = stream(shard, fold), event_rewards(alphabet)
    returns = np.add.reduceat(rewards[log.events], log.bounds[:-1])
    return np.array([len(returns), returns.sum(), returns @ returns])
