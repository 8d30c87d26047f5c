"""The log that a model is audited against: its own, one that is given, or a stand-in."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

import numpy as np

from langrdp.core.arrays import Words
from langrdp.core.errors import ArgumentError
from langrdp.counting.counts import Counts
from langrdp.counting.shards import Shard
from langrdp.counting.stream import EVERYTHING, stream_of
from langrdp.counting.threads import open_shards
from langrdp.episodes.log import Log, checked_log
from langrdp.learning.behaviour import logging_policy
from langrdp.learning.cuts import binned_like
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.part import Part
from langrdp.learning.sample import EXCERPT_STEPS, excerpt, held
from langrdp.model.dynamics.simulator import AsLogged, ModelSimulator
from langrdp.model.plan_record import Behaviour
from langrdp.model.rdp import RDP
from langrdp.model.registers.registers import Registers
from langrdp.model.trees.tree import LEAF, Tree
from langrdp.planning.audit.auditor import Auditor
from langrdp.planning.audit.histories import Histories
from langrdp.planning.audit.rollouts import LONGEST
from langrdp.planning.plans.plan import Following
from langrdp.planning.plans.regularised import Clone, LoggingPolicy
from langrdp.solving.batched import BatchedController
from langrdp.solving.simulation import roll_out

LEAST_MISFIT = 1.5  # standard errors: about what a real log's corrections come to by chance


def with_log(rdp: RDP, log: Log | None) -> RDP:
    """A saved model, with the log that it was learned from."""
    if log is None:
        return rdp
    size = checked_log(log).n_episodes, log.n_steps
    log = binned_like(log, rdp.alphabet)
    with open_shards(log) as shards:
        is_alike = log.alphabet == rdp.alphabet and size == (rdp.n_episodes, rdp.n_steps)

        scale = np.abs(rdp.alphabet.rewards).max() * rdp.n_steps
        if is_alike and abs(shards.ask(_total_reward) - rdp.totals.reward) <= 1e-8 * scale:
            return replace(rdp, log=held(Part(log, shards, EVERYTHING)), record=None)
    raise ArgumentError(
        f"The model was learned from {rdp.n_episodes:,} episodes and {rdp.n_steps:,} steps, and "
        f"this log, of {size[0]:,} and {size[1]:,}, has other steps, labels or rewards. Give the "
        "model's own log, read with the same options, or leave out log= (--log)."
    )


def _total_reward(shard: Shard) -> float:
    return float(shard.load().rewards.sum())


def auditor_of(rdp: RDP) -> Auditor:
    if Auditor not in rdp.memo:
        rdp.memo[Auditor] = _stand_in(rdp) if rdp.log is None else _own(rdp, rdp.log)
    return cast(Auditor, rdp.memo[Auditor])


def _own(rdp: RDP, whole: Log) -> Auditor:
    with open_shards(whole) as shards:
        log = excerpt(Part(whole, shards, EVERYTHING))
    groups = np.unique(cast(Words, log.groups), return_inverse=True)[1]
    behaviour = logging_policy(rdp, ColumnSample(rdp.form, stream_of(log), groups))
    histories = Histories.logged(rdp.form, log)
    return Auditor(rdp, LoggingPolicy(rdp, behaviour), histories, groups, log.propensities)


def _stand_in(rdp: RDP) -> Auditor:
    """The logging policy's episodes in the model. They go where the log did, but refute nothing."""
    record, system = rdp.record, ModelSimulator(rdp)
    logging = LoggingPolicy(rdp, record.behaviour if record else _by_frequency(rdp))
    steps = min(rdp.horizon, 2 * LONGEST)
    n = rdp.n_episodes * rdp.horizon / steps * min(EXCERPT_STEPS / 4 / rdp.n_steps, 1)
    acting: BatchedController = AsLogged(rdp)
    if record and not logging.is_random:
        acting = Following(Clone(rdp, logging), system.seen)
    played = roll_out(system, acting, max(int(n), 2), steps, np.random.default_rng(1))
    histories = Histories.simulated(rdp.form, system, played)
    misfit = max(record.misfit if record else 0.0, LEAST_MISFIT)
    return Auditor(rdp, logging, histories, np.arange(histories.n_episodes), None, misfit)


def _by_frequency(rdp: RDP) -> Behaviour:
    """For a model whose logging policy was never learned: a tree with no split."""
    entries, form, none = rdp.action.entries, rdp.form, np.zeros(0, np.int64)
    counts = np.ceil(entries.probability * entries.samples[entries.distributions.owner])
    tree = Tree(form.action, (), np.array([LEAF]), np.zeros(1, np.int64), none, np.ones(1))
    at_root = Counts.tally(entries.codes[:, 0].astype(np.int64), counts.astype(np.int64))
    return Behaviour(Registers(form, ()), tree, at_root)
