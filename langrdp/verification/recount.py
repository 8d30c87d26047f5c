"""A log's steps in a model's MDP, and what they say of a counterexample that it pieced together."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.counting.runs import states
from langrdp.counting.shards import Shard, Shards
from langrdp.counting.stream import EVERYTHING, Stream, stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.languages import CodedDFA
from langrdp.model.compiled import LabelledMDP
from langrdp.model.memory import Memory
from langrdp.model.rdp import RDP
from langrdp.verification.monitoring import Monitored
from langrdp.verification.witnesses import by_event


class Recount(NamedTuple):
    """By item of the counterexample, how often the log has:"""

    tries: Ints  # its action, in its state of the model and of the property
    agreed: Ints  # and then its outcome


def recount(
    monitored: Monitored, path: list[int], shards: Shards, alphabet: Alphabet, dfa: CodedDFA
) -> Recount:
    """`path` has the MDP's transitions. The alphabet and the DFA are the log's."""
    mdp = monitored.mdp
    event = mdp.event[path]
    memory = states(by_event(mdp.alphabet, monitored.dfa), event)
    items = np.transpose([memory, mdp.source[path], mdp.action[path], event])
    placement = Placement.of(monitored.rdp, mdp, alphabet)
    return Recount(*shards.ask(partial(_count, placement, by_event(alphabet, dfa), items)))


class Placement(NamedTuple):
    """Where the positions of any log lie in a model's MDP."""

    mdp: LabelledMDP
    memory: Memory
    rows: Ints
    action: Ints  # by event of the log
    event: Ints

    @classmethod
    def of(cls, rdp: RDP, mdp: LabelledMDP, theirs: Alphabet) -> Placement:
        return cls(mdp, rdp.memory, rdp.form.of_events(theirs), *_codes_in(mdp, theirs))

    def states(self, log: Stream) -> Ints:
        """That each event leaves."""
        context = self.memory.history(self.rows, log).states
        assert context is not None
        distinct, which = np.unique(context * (log.times() > 0), return_inverse=True)
        return np.asarray(self.mdp.abstraction.states(distinct)[which], np.int64)


def _codes_in(mdp: LabelledMDP, theirs: Alphabet) -> tuple[Ints, Ints]:
    """The MDP's action and event for each event of a log."""
    ours, (acted, seen) = mdp.alphabet, theirs.schema
    actions = [ours.action_code(acted.named(label)) for label in theirs.actions]
    aligned = (ours.schema.observations.aligned(seen.named(label)) for label in theirs.observations)
    observations = [ours.observation_code(mdp.abstraction.observation(each)) for each in aligned]
    rewards = list(map(ours.reward_code, theirs.rewards))
    known: dict[object, int] = {step: code for code, step in enumerate(ours.steps)}
    action, event = np.full((2, theirs.n_events), UNKNOWN)
    for code, (a, o, r) in enumerate(theirs.steps):
        action[code] = UNKNOWN if actions[a] is None else actions[a]
        event[code] = known.get((actions[a], observations[o], rewards[r]), UNKNOWN)
    for code, first in enumerate(observations, theirs.first_event):
        action[code] = mdp.action[0]
        event[code] = UNKNOWN if first is None else ours.first_event + first
    return action, event


def _count(placement: Placement, table: Ints, items: Ints, shard: Shard) -> Ints:
    log = stream(shard, EVERYTHING)
    state, memory = placement.states(log), states(table, log.events)
    action, event = placement.action[log.events], placement.event[log.events]
    counts = np.zeros((2, len(items)), np.int64)
    for i, (d, q, a, e) in enumerate(items.tolist()):
        outcomes = event[(memory == d) & (state == q) & (action == a)]
        counts[:, i] = len(outcomes), (outcomes == e).sum()
    return counts
