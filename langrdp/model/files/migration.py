"""Formats 1 and 2, which are turned into today's models as they load."""

from __future__ import annotations

from dataclasses import replace
from operator import itemgetter
from typing import Annotated, Any

import msgspec
import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.counting.counts import Counts
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.memories import parse_memory
from langrdp.model.checks import Count, require, require_within
from langrdp.model.choosers.automaton import StepAutomaton
from langrdp.model.choosers.chooser import FAITHFUL, Chooser
from langrdp.model.dynamics.traffic import StateTraffic
from langrdp.model.endings import EndingRule, Hazard, Node
from langrdp.model.evidence import Evidence, Separator
from langrdp.model.files.swapped import SwappedLog
from langrdp.model.memory import Memory
from langrdp.model.model import Totals
from langrdp.model.rdp import RDP
from langrdp.model.registers.registers import Registers
from langrdp.model.rows import RowFormat
from langrdp.model.tables.actions import ActionTable
from langrdp.model.tables.beliefs import BeliefTable, belief_memory
from langrdp.model.tables.exact import exact_rdp
from langrdp.model.tables.sketch import Sketch
from langrdp.model.tables.table import CountedTable
from langrdp.model.tables.transitions import Transitions
from langrdp.model.trees.features import Feature
from langrdp.model.trees.outline import Outline
from langrdp.model.trees.tree import LEAF, CountedTree, Tree
from langrdp.patterns.memories import MemoryTerm
from langrdp.solving.mdp import INITIAL

# Without a tree of endings, states share one rate unless one has so many nats for its own.
OWN_RATE_COST = 12.0


def migrated(document: Any, alphabet: Alphabet) -> RDP:
    common = msgspec.convert(document, _Common)

    def model(section: Any) -> RDP:
        kind = msgspec.convert(section, _Named).kind
        require(kind in _SECTIONS, f"no model is of the kind {kind!r}")
        return msgspec.convert(section, _SECTIONS[kind]).model(alphabet, common.horizon)

    rivals = tuple(
        replace(model(it), name=msgspec.convert(it, _Named).name) for it in common.rivals
    )
    return replace(model(document), evidence=common.evidence, rivals=rivals)


class _Common(msgspec.Struct):
    horizon: Count
    evidence: Evidence | None
    rivals: list[dict[str, Any]] = []


class _Named(msgspec.Struct):
    kind: str = "table"
    name: str = ""


class _State(msgspec.Struct):
    arrows: list[tuple[Count, Count, Count, float]]  # event, target, times, mean reward
    time: Annotated[int, msgspec.Meta(ge=-1, lt=2**53)] | None = None
    ended: Count = 0
    cut: Count = 0
    separator: Separator | None = None


class _Table(msgspec.Struct):
    states: list[_State]
    endings: EndingRule | None = None
    censored: bool = False

    def model(self, alphabet: Alphabet, horizon: int) -> RDP:
        form, states = RowFormat(alphabet, self.censored), self.states
        rows = [(source, *arrow) for source, state in enumerate(states) for arrow in state.arrows]
        *integers, reward = np.array(rows, np.float64).reshape(-1, 5).T.copy()
        source, event, target, count = np.array(integers, np.int64)
        require_within(target, 1, len(states), "state")
        (transitions := Transitions(source, event, count, reward)).check(alphabet)
        times = [state.time for state in states if state.time is not None]
        layers = np.array(times) if times else None
        separators = {q: state.separator for q, state in enumerate(states) if state.separator}
        ended, cut = np.array([(state.ended, state.cut) for state in states]).T.copy()
        arrivals = np.bincount(target, count * (source != INITIAL), len(states)).astype(np.int64)
        rule = self.endings or _rule_by_state(ended, arrivals, cut)
        table = CountedTable.of(form, transitions, target, ended, cut, layers, separators)
        return table.model(horizon, rule)


def _rule_by_state(ended: Ints, arrivals: Ints, cut: Ints) -> EndingRule:
    at_risk, never = np.maximum(arrivals - cut, ended), Node(0, int(arrivals.sum()))
    if not ended.any():
        return EndingRule(never, never)

    def likelihood(rate: Floats | float) -> Floats:
        rate = np.clip(rate, 1e-12, 1 - 1e-12)
        return np.asarray(ended * np.log(rate) + (at_risk - ended) * np.log1p(-rate))

    def settled(shared: float) -> tuple[float, Bools]:
        alone = likelihood(ended / np.maximum(at_risk, 1)) - OWN_RATE_COST
        for _ in range(20):
            shares = likelihood(shared) >= alone
            shared = ended[shares].sum() / max(int(at_risk[shares].sum()), 1)
        return np.maximum(likelihood(shared), alone).sum(), shares

    # Where a few states end every episode, the pooled rate fits no state, so start from 0 too.
    _, shares = max(settled(ended.sum() / at_risk.sum()), settled(0.0), key=itemgetter(0))
    groups = [np.flatnonzero(shares), *np.flatnonzero(~shares & (arrivals > 0))[:, None]]
    cases = [(tuple(g.tolist()), Node(int(ended[g].sum()), int(at_risk[g].sum()))) for g in groups]
    return EndingRule(never, Node.choosing("target", cases))


def _never(totals: Totals) -> EndingRule:
    return EndingRule.never(totals.steps, totals.steps)


class _Exact(msgspec.Struct):
    states: list[list[tuple[Count, Count, float, Annotated[float, msgspec.Meta(ge=0, le=1)]]]]

    def model(self, alphabet: Alphabet, horizon: int) -> RDP:
        require(any(self.states), "it must have a step")
        return exact_rdp(alphabet, horizon, self.states)


class _Sketch(msgspec.Struct):
    states: Annotated[int, msgspec.Meta(ge=1)]
    counts: list[Count]
    share: float
    size: Count
    fits: Count


class _Beliefs(msgspec.Struct):
    # source, event, target, times, chance, samples, grade
    transitions: list[tuple[Count, Count, Count, Count, Count, Count, Count]]
    mean_rewards: list[float]
    sketch: _Sketch
    endings: EndingRule | None = None
    censored: bool = False

    def model(self, alphabet: Alphabet, horizon: int) -> RDP:
        source, event, target, count, *rest = (
            np.array(self.transitions, int).reshape(-1, 7).T.copy()
        )
        n, counts, *figures = msgspec.structs.astuple(self.sketch)
        require_within(event, 0, len(self.mean_rewards), "step")
        require(len(counts) % n**2 == 0, "the hidden states have too few or too many counts")
        transitions = Transitions(source, event, count, np.array(self.mean_rewards)[event])
        transitions.check(alphabet)
        sketch = Sketch(np.reshape(counts, (-1, n, n)), *figures)
        form = RowFormat(alphabet, self.censored)
        chance, samples, grade = rest
        memory = belief_memory(form, transitions, target, sketch.size)
        table = BeliefTable(memory, transitions, chance, samples, grade, sketch)
        return table.model(horizon, self.endings or _never(table.totals))


class _Node(msgspec.Struct):
    concentration: float
    feature: Count | None = None
    branches: tuple[Count, ...] = ()
    counts: tuple[tuple[Count, Count], ...] = ()  # outcome, times
    means: tuple[float, ...] = ()


class _Tree(msgspec.Struct):
    column: Count
    features: list[tuple[Count | None, Count | None]]  # memory, column
    nodes: list[_Node]

    def counted(self, memory: Memory) -> CountedTree:
        form = memory.form
        nodes = self.nodes
        terms = dict[Any, MemoryTerm](enumerate(memory.readings))
        require(self.column <= form.ending, "a tree predicts no column")
        require(all(m in (None, *terms) for m, _ in self.features), "no such memory")
        tree = Tree(
            self.column,
            tuple(Feature(terms.get(m), column) for m, column in self.features),
            np.array([LEAF if node.feature is None else node.feature for node in nodes], int),
            np.cumsum([0, *(len(node.branches) for node in nodes[:-1])]),
            np.array([child for node in nodes for child in node.branches], np.int64),
            np.array([node.concentration for node in nodes]),
        )
        width = form.size(self.column)
        cells = [(i * width + o, times) for i, node in enumerate(nodes) for o, times in node.counts]
        means = np.array([mean for node in nodes for mean in node.means])
        counts = Counts(*np.array(cells, np.int64).reshape(-1, 2).T.copy())
        return CountedTree(memory, tree, counts, means if len(means) else None)


class _Factored(msgspec.Struct):
    memories: list[str]
    starts: Annotated[list[_Tree], msgspec.Meta(min_length=1)]
    trees: Annotated[list[_Tree], msgspec.Meta(min_length=4)]  # the ending's and action's last
    total_reward: float
    moves: list[tuple[Count, Annotated[int, msgspec.Meta(ge=-1, lt=2**53)], Count, Count]] = []
    endings: EndingRule | None = None
    censored: bool = False
    habits: tuple[Count, ...] = ()

    def model(self, alphabet: Alphabet, horizon: int) -> RDP:
        form = RowFormat(alphabet, self.censored)
        terms = tuple(term for written in self.memories for term in parse_memory(written))
        require_within(np.array(self.habits), 0, len(terms), "memory")
        (registers := Registers(form, terms, tuple(terms[i] for i in self.habits))).check()
        memory = Memory(form, (registers,))
        first = tuple(tree.counted(memory) for tree in self.starts)
        *outcomes, ending, action = (tree.counted(memory) for tree in self.trees)
        episodes, steps = (int(each.at_leaves.counts.sum()) for each in (first[0], outcomes[-1]))
        totals, moves = Totals(episodes, steps, self.total_reward), np.array(self.moves).T.copy()
        return RDP(
            horizon=horizon,
            totals=totals,
            memory=memory,
            action=action,
            first=first,
            outcomes=tuple(outcomes),
            ending=Hazard(self.endings or _never(totals), ending),
            traffic=StateTraffic(memory, *moves) if self.moves else None,
        )


class _StrategyState(msgspec.Struct):
    moves: list[Count]
    traffic: list[Count]
    chosen: list[Count]


class _Chooser(msgspec.Struct):
    pairs: Annotated[list[tuple[Count, Count]], msgspec.Meta(min_length=1)]
    strategy: Annotated[list[_StrategyState], msgspec.Meta(min_length=2)]
    world: _Table
    share: float = 1.0
    beliefs: _Beliefs | None = None
    factored: _Factored | None = None

    def model(self, alphabet: Alphabet, horizon: int) -> RDP:
        swapped, world = SwappedLog(alphabet, self.pairs), self.world.model(alphabet, horizon)
        form, n_choices = swapped.form, len(swapped.alphabet.observations)
        sizes = {(len(each.moves), len(each.traffic), len(each.chosen)) for each in self.strategy}
        n_cues = len(swapped.events)
        require(sizes == {(n_cues, n_cues, n_choices)}, "a state has too few or too many counts")
        rows = zip(*map(msgspec.structs.astuple, self.strategy), strict=True)
        moves, traffic, chosen = map(np.array, rows)
        memory = Memory(form, (StepAutomaton(form, swapped.events, moves, traffic),))
        action = ActionTable(memory, StepAutomaton.term, Counts.of(chosen[:, swapped.choices]))
        small = RDP(horizon=horizon, totals=world.totals, memory=memory, action=action)
        if not (section := self.beliefs or self.factored):
            return replace(small, chooser=Chooser(world))
        (inner := section.model(swapped.alphabet, horizon)).check()

        def unswapped(*, by_lags: bool) -> RDP:
            own, conditional = swapped.unswapped(inner, by_lags=by_lags)
            return replace(small, memory=replace(own, stand_in=memory.parts[0]), action=conditional)

        # Where the automaton is a poor likeness, the format showed the lags instead.
        sketch = unswapped(by_lags=True) if self.share < FAITHFUL else small
        sketch = sketch if Outline.of(sketch) else small
        return replace(unswapped(by_lags=False), chooser=Chooser(world, sketch, self.share))


_SECTIONS: dict[str, type[_Table | _Exact | _Beliefs | _Factored | _Chooser]] = {
    "table": _Table,
    "exact": _Exact,
    "beliefs": _Beliefs,
    "factored": _Factored,
    "chooser": _Chooser,
}
