"""Several models, each for one kind of episode or of subject."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from langrdp.core.arrays import Floats, Ints, Words
from langrdp.core.errors import LimitError
from langrdp.core.files import PathLike
from langrdp.counting.shards import Shard
from langrdp.counting.stream import EVERYTHING, stream
from langrdp.counting.threads import open_shards
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.log import Log, checked_log
from langrdp.model.monitor import Monitor
from langrdp.model.oddness import Oddness
from langrdp.model.policies.adapters import AnyPolicy
from langrdp.model.rdp import RDP
from langrdp.model.replay import LOSS_UNIT, Replayer
from langrdp.model.sampling import sample


class Members(NamedTuple):
    """What the models make of each *member* of a log: a group, or else an episode."""

    of_episode: Ints
    steps: Ints
    outcomes: Floats  # log-probabilities, by member and kind, as are the next two
    endings: Floats
    unseen: Floats  # steps


@dataclass(frozen=True, eq=False, repr=False)
class Mixture:
    """An episode, or all of a group's, follows one of `models`, drawn by `weights`."""

    models: tuple[RDP, ...]  # the commonest kind first
    weights: tuple[float, ...]
    reason: str = ""  # for the number of kinds

    def membership(self, episodes: Log) -> Floats:
        """The probability of each kind, in a row for each episode. A group's rows are the same."""
        members = self.members(in_memory(episodes, "membership"))
        return self.posterior(members)[members.of_episode]

    @property
    def oddness(self) -> Oddness:
        """That of normal episodes, if it is one model that had some held out."""
        first, *others = self.models
        return (first.evidence.oddness if first.evidence and not others else None) or Oddness()

    def monitor(self) -> Monitor:
        """As a model's. It infers each episode's kind as it goes."""
        return Monitor(self.models, self.weights, self.oddness)

    def sample(
        self, n: int, seed: int = 0, policy: AnyPolicy = None, *, horizon: int | None = None
    ) -> Episodes:
        """As a model's. Each episode's kind is drawn by `weights`."""
        return sample(self.models, self.weights, n, seed, policy, horizon)

    def save(self, path: PathLike) -> None:
        """Write the mixture as JSON, which `langrdp.load` reads."""
        from langrdp.model.files.codec import write_model  # which imports every kind of model

        write_model(self, path)

    def __repr__(self) -> str:
        weights = ", ".join(f"{weight:.2f}" for weight in self.weights)
        return (
            f"<Mixture: {len(self.models)} kind{'s' * (len(self.models) > 1)}, weights {weights}>"
        )

    def members(self, log: Log, *, forgetful: bool = False) -> Members:
        replayers = [model.replayer(log.alphabet, forgetful=forgetful) for model in self.models]
        with open_shards(log) as shards:
            replies = shards.ask(partial(_by_episode, replayers))
        keys, steps, sums = map(np.concatenate, zip(*replies, strict=True))
        keys, of_episode = np.unique(keys, return_inverse=True)
        totals = np.zeros((len(keys), *sums.shape[1:]), np.int64)
        np.add.at(totals, of_episode, sums)
        outcomes, endings, unseen = totals.transpose(2, 0, 1)
        steps = np.bincount(of_episode, steps).astype(np.int64)
        return Members(of_episode, steps, -LOSS_UNIT * outcomes, -LOSS_UNIT * endings, 1.0 * unseen)

    def posterior(self, members: Members) -> Floats:
        return np.asarray(
            softmax(np.log(self.weights) + members.outcomes + members.endings, axis=1)
        )

    def mixed(self, log_probabilities: Floats) -> Floats:
        """Each member's log-probability, from those under each kind."""
        return np.asarray(logsumexp(np.log(self.weights) + log_probabilities, axis=1))


def member_keys(episodes: Episodes) -> Words:
    return episodes.keys if episodes.groups is None else episodes.groups


def in_memory(episodes: Log, call: str) -> Episodes:
    if not isinstance(log := checked_log(episodes), Episodes):
        raise LimitError(
            f"`{call}` needs a log that is held in memory, and this one is not. Give it a slice, "
            "such as episodes[:100_000], or read the log with a larger memory= (--memory)."
        )
    return log


def _by_episode(replayers: Sequence[Replayer], shard: Shard) -> list[tuple[Words, Ints, Ints]]:
    log = stream(shard, EVERYTHING)
    followed = np.ones(len(log.events), bool)
    followed[log.bounds[1:] - 1] = False
    is_step = followed & (log.times() > 0)
    sums = []
    for replayer in replayers:
        outcome, ending, unseen = replayer(log)[:3]
        terms = np.stack([outcome * is_step, ending * followed, unseen * is_step], axis=1)
        sums.append(np.add.reduceat(terms, log.bounds[:-1], dtype=np.int64))
    return [(member_keys(shard.load()), np.diff(log.bounds) - 2, np.stack(sums, axis=1))]
