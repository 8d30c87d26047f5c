"""A predictor whose chances come from a hidden Markov model, in each state of a grid of beliefs."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label
from langrdp.counting.counts import Counts, find
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.compiled import LabelledMDP
from langrdp.model.endings import GRADE, EndingRule, Features, Node
from langrdp.model.hidden.sketch import Sketch
from langrdp.model.parts import Replay, Totals
from langrdp.model.tabular.automaton import Automaton
from langrdp.model.tabular.features import event_features
from langrdp.model.tabular.replay import TableReplayer
from langrdp.model.tabular.table import Table, Transitions
from langrdp.solving.mdp import INITIAL, START

CERTAIN = 2**20  # chances are whole numbers, so that those of a choice add up to exactly this
SMOOTHING = 0.5  # steps, in scoring: an HMM's chances are smooth already, but for the unlisted


@dataclass(frozen=True, eq=False, repr=False)
class BeliefTable:
    """Its transitions are those that the log took, and those that the hidden states make likely."""

    alphabet: Alphabet
    horizon: int
    transitions: Transitions
    chance: Ints  # of each transition, out of `CERTAIN`; 0 for a censored step
    samples: Ints  # of each transition: the logged steps that its choice's chances are worth
    grade: Ints  # of each transition: higher where the hidden states make an ending likelier
    endings: EndingRule | None
    censored: bool
    sketch: Sketch

    @cached_property
    def memory(self) -> Automaton:
        """That of a table which has taken each transition once more than the log did."""
        listed = self.transitions._replace(count=self.transitions.count + 1)
        none = np.zeros(int(max(listed.source.max(), listed.target.max())) + 1, np.int64)
        return Table.of(self.alphabet, self.horizon, listed, none, none).memory

    @cached_property
    def totals(self) -> Totals:
        return self.transitions.totals

    def outcomes(self, state: int, action: Label) -> dict[tuple[Label, float], float]:
        return self._mdp.predictions(state, action)

    def end_probability(self, state: int) -> float:
        return float(self._mdp.end_probability[state])

    def compile(self, columns: Collection[int] | None = None) -> LabelledMDP:
        return self._mdp

    def replayer(self, alphabet: Alphabet) -> Callable[[Stream], Replay]:
        mdp, event, n_states = self._mdp, self.transitions.event, self.memory.n_states
        expected = self.chance / CERTAIN * self.samples
        table = TableReplayer.of(
            self.memory, event, expected, self.censored, np.zeros(n_states), alphabet
        )
        choices = (mdp.choice_action * n_states + mdp.choice_state)[1:]
        samples = Counts.tally(choices, mdp.choice_samples[1:])
        by_belief = replace(table.levels[-1], samples=samples)
        table = replace(table, levels=(by_belief,), weights=(SMOOTHING,))
        if self.endings is None:
            return table
        keys = event * n_states + self.transitions.source
        return _Replayer(table, self.endings, keys, np.append(self.grade, UNKNOWN))

    def memoryless(self) -> Table:
        return Table.pooling(self.alphabet, self.horizon, self.transitions, self.censored)

    def features(self, transitions: Ints) -> Features:
        """What an ending may depend on."""
        event = self.transitions.event[transitions]
        return {
            **event_features(self.alphabet, self.censored, event),
            GRADE: self.grade[transitions],
        }

    @cached_property
    def _mdp(self) -> LabelledMDP:
        kept, n_states = np.flatnonzero(self.chance), self.memory.n_states
        source, event, target, count, reward = self.transitions.where(kept)
        action, probability = self.memory.action[kept], self.chance[kept] / CERTAIN
        is_step, never = source != INITIAL, Node(0, 0)
        endings = (self.endings or EndingRule(never, never)).compile(self.features(kept), is_step)
        rates = endings.ended.sum(axis=1) / np.maximum(endings.at_risk.sum(axis=1), 1)
        arrivals = (count + probability) * is_step
        ended = np.bincount(target, arrivals * rates[endings.kind], n_states)
        mdp = LabelledMDP(
            n_states=n_states,
            source=source,
            action=action,
            target=target,
            probability=probability,
            reward=reward,
            samples=self.samples[kept],
            endings=endings,
            alphabet=self.alphabet,
            event=event,
            count=count,
            end_probability=ended / np.maximum(np.bincount(target, arrivals, n_states), 1e-12),
            may_stop=np.arange(n_states) != INITIAL,
        )
        # All the choices of an action rest on the same steps, whatever their belief.
        shared = mdp.parameters._replace(source=mdp.choice_action - START)
        return replace(mdp, shared=shared)


@dataclass(frozen=True, eq=False)
class _Replayer:
    table: TableReplayer
    endings: EndingRule
    keys: Ints  # of each transition, as the table's
    grades: Ints

    def __call__(self, stream: Stream) -> Replay:
        table, events = self.table, stream.events
        replay = table(stream)
        assert replay.context is not None
        keys = np.maximum(table.step[events] * table.memory.n_states + replay.context, -1)
        features = {
            "action": table.action[events],
            "observation": table.observation[events],
            "reward": table.reward[events],
            GRADE: self.grades[find(self.keys, keys)],
        }
        fates = stream.fates(len(table.action) - 2)
        return replay._replace(ending_loss=self.endings.losses(features, stream.times(), fates))
