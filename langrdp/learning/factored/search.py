"""Add memories one at a time, for as long as one pays for itself in some column's tree."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations, dropwhile, filterfalse
from math import log

import numpy as np

from langrdp.core.progress import Progress
from langrdp.languages import Family, family
from langrdp.languages.memories import column_names
from langrdp.learning.factored.contexts import Contexts, impure
from langrdp.learning.factored.events import Events, NamedArcs
from langrdp.learning.factored.fitting import Trees
from langrdp.learning.factored.growing import FEW_ACTIONS, Grown, grow, grow_sparing
from langrdp.learning.factored.registers import (
    best_pair,
    candidates,
    comparisons,
    matching_actions,
    promises,
    smaller,
    usual_registers,
)
from langrdp.learning.factored.sample import Sample
from langrdp.learning.factored.stage_runs import term_of
from langrdp.learning.factored.stages import PATIENCE, StageSearch
from langrdp.model.factored.features import Feature
from langrdp.model.factored.forest import dependencies, steers
from langrdp.model.factored.memory import FactoredMemory
from langrdp.model.factored.trees import Tree
from langrdp.patterns.memories import Count, Lag, MemoryTerm
from langrdp.patterns.terms import ANY

MEMORY_POSITIONS = 250_000  # of the sample, that memories are sought on. Trees see all of it.
MOST_QUERIES = 4_000  # unsure steps of one column that a memory is screened on
REGISTER_WORK = 6e6  # registers × rows, in one screening
FINALISTS = 3  # registers that a tree is grown with
MOST_MEMORIES = 6  # that are added for one column
STAGE_WORK = 1.5e9  # for the reward, and as much again for all other columns together
BESIDE_MERGING = 0.25  # of that, and for the reward alone
TREES, TREES_PER_COLUMN = 60, 4  # that may be grown before the search stops, and its pruning too
LONGEST_CLOCK = 4_000
SLACK = 3.0  # nats
MOST_PAIRED = 8  # columns whose values are paired into events


@dataclass(frozen=True)
class Proposal:
    term: MemoryTerm
    cost: float
    arcs: NamedArcs = ()  # of an automaton of stages
    replaces: MemoryTerm | None = None
    partner: MemoryTerm | None = None  # without which it tells nothing

    @property
    def terms(self) -> list[MemoryTerm]:
        return [self.term] if self.partner is None else [self.term, self.partner]


@dataclass(eq=False)
class ForestSearch:
    sample: Sample
    given: tuple[MemoryTerm, ...]  # which are kept whatever they gain
    extra: Family | None  # which may hold the user's own kinds of memory
    effort: float
    progress: Progress
    found: dict[MemoryTerm, Proposal] = field(default_factory=dict)
    barred: set[MemoryTerm] = field(default_factory=set)
    n_grown: int = 0

    @cached_property
    def order(self) -> list[int]:
        """A column with few labels is often a function of those with many, so it comes later."""
        form = self.sample.form
        return sorted(form.observations, key=lambda column: -form.size(column))

    @cached_property
    def latest(self) -> dict[int, MemoryTerm]:
        names = column_names(self.sample.form.alphabet)
        return {column: Lag(names[column], 0) for column in self.sample.form.observations}

    @property
    def memories(self) -> list[MemoryTerm]:
        every = dict.fromkeys([*self.latest.values(), *self.given, *self.found])
        return [term for term in every if term not in self.barred]

    @cached_property
    def grown(self) -> dict[int, Grown]:
        """The tree of each column, of the reward and of the ending."""
        form = self.sample.form
        return {c: self.grow(c, self.memories) for c in [*self.order, form.reward, form.ending]}

    def copy(self) -> ForestSearch:
        """One that can be changed without changing this."""
        other = copy.copy(self)
        other.found, other.barred = dict(self.found), set(self.barred)
        vars(other)["grown"] = dict(self.grown)
        return other

    def features(self, column: int, memories: Iterable[MemoryTerm]) -> list[Feature]:
        form, predicted = self.sample.form, [*self.order, self.sample.form.reward]
        earlier = predicted[: predicted.index(column)] if column in predicted else predicted
        if form.censored and column not in self.order:  # the last step's would give its ending away
            earlier = [form.reward] * (column == form.ending)
        acted = [form.action, *form.actions] if len(form.actions) > 1 else [form.action]
        features = [Feature(column=place) for place in acted + earlier]
        for term in sorted(memories, key=lambda term: term in self.latest.values()):
            equalities = comparisons(self.sample, self.sample.reading(term)[0])
            features += [*(Feature(term, place) for place in equalities), Feature(term)]
        return features

    def grow(self, column: int, memories: Iterable[MemoryTerm]) -> Grown:
        features, self.n_grown = self.features(column, memories), self.n_grown + 1
        return grow_sparing(self.sample, column, self.sample.steps_with(column), features)

    def noise(self) -> list[int]:
        """The observation's columns that depend on nothing else, and that nothing depends on."""
        linked = set[int]()
        for column, grown in self.grown.items():
            for feature in set(grown.gains) - {Feature(self.latest.get(column))}:
                asked = (c for c, term in self.latest.items() if term == feature.memory)
                linked |= {column, *asked, *[feature.column or 0]}
        return [column for column in self.order if column not in linked]

    @property
    def seen_in_full(self) -> bool:
        """Whether no memory was found that helps to predict the observation."""
        asked = {feature.memory for column in self.order for feature in self.grown[column].gains}
        return not asked & set(self.found)

    @property
    def foretells_rewards(self) -> bool:
        return _is_sure(self.grown[self.sample.goal])

    @property
    def bearing(self) -> FactoredMemory:
        """The part of the memory that rewards and endings need."""
        form = self.sample.form
        whole = FactoredMemory(form, tuple(self.used))
        return dependencies(whole, self._trees, [], {form.reward, form.ending})[1]

    @property
    def is_steered(self) -> bool:
        """Whether an action bears on more than its own reward."""
        return steers(self.bearing, self._trees)

    @property
    def _trees(self) -> list[Tree]:
        return [grown.tree() for grown in self.grown.values()]

    def add_memories(self, *, for_observations: bool, beside_merging: bool) -> None:
        """Where state merging runs too, it finds most automata, and they get less work here."""
        form, goal = self.sample.form, self.sample.goal
        observed = filterfalse(self.sample.is_thin, self.order if for_observations else [])
        columns = list(dict.fromkeys([goal, form.reward, form.ending, *observed]))
        screened = self._screen(columns[:1]) | self._screen(columns[1:])
        most = STAGE_WORK * self.effort * (BESIDE_MERGING if beside_merging else 1)
        rest = 0 if beside_merging else most / len(columns)
        for done, column in enumerate(columns):
            self.progress("seeking memories", done, len(columns))
            work = (most, PATIENCE) if column == goal else (rest, 1)
            stages, registers = StageSearch(self.events, *work), screened.get(column, [])
            for _ in range(MOST_MEMORIES):
                if done and self.n_grown > self._most_grown:
                    break
                # A register that leaves nothing unsure needs no rival.
                sure = any(
                    _is_sure(self.grow(column, [*self.memories, each.term]))
                    for each in registers[:1]
                )
                automata = [] if sure else self._automata(column, stages)
                pairs = [] if sure or column != goal else self._pairs()
                if not self._add_best(column, [*registers, *automata, *pairs]):
                    break
                registers = self._screen([column]).get(column, [])
        self._prune()

    def adopt(self, proposal: Proposal, helped: int | None = None) -> None:
        """Let every tree use a new memory. It is known to help one column's."""
        self.found.pop(proposal.replaces or proposal.term, None)
        self.found[proposal.term] = proposal
        self.barred.discard(proposal.term)
        for column, old in self.grown.items():
            stale = any(feature.memory not in (None, *self.memories) for feature in old.gains)
            if stale or column == helped or self._may_help(column, proposal.term):
                new = self.grow(column, self.memories)
                self.grown[column] = new if stale or new.score > old.score else old

    def without(self, terms: Sequence[MemoryTerm]) -> tuple[float, dict[int, Grown]]:
        """What the trees would lose without some memories, and what they would become."""
        others = [other for other in self.memories if other not in terms]
        users = [
            c for c, grown in self.grown.items() if any(f.memory in terms for f in grown.gains)
        ]
        regrown = {column: self.grow(column, others) for column in users}
        return sum(self.grown[c].score - new.score for c, new in regrown.items()), regrown

    def loses_nothing(self, term: MemoryTerm, old: MemoryTerm | None) -> bool:
        """Whether the reward is predicted about as well with one memory in place of another."""
        memories, reward = [*(m for m in self.memories if m != old), term], self.sample.goal
        return old is None or self.grow(reward, memories).score > self.grown[reward].score - SLACK

    def drop(self, terms: Sequence[MemoryTerm], regrown: dict[int, Grown]) -> None:
        self.barred.update(terms)
        self.grown.update(regrown)

    @property
    def used(self) -> list[MemoryTerm]:
        asked = {feature.memory for grown in self.grown.values() for feature in grown.gains}
        return [term for term in self.memories if term in asked or term in self.given]

    @property
    def n_states(self) -> int:
        return FactoredMemory(self.sample.form, tuple(self.used)).n_states

    def trees(self, most_states: float) -> Trees:
        """With trees for the first observation, and for the logged action, which add no memory."""
        sample, form, terms = self.sample, self.sample.form, self.used
        for term in self.latest.values():  # which actions are on offer may show in any column
            larger = tuple(dict.fromkeys([*terms, term]))
            if term not in self.barred and FactoredMemory(form, larger).n_states <= most_states:
                terms = list(larger)
        blind = [Feature(term) for term in terms if not sample.reading(term)[0].depends_on_action]
        behaviour = grow_sparing(sample, form.action, sample.steps_with(form.action), blind)
        kept = {*self.used, *(feature.memory for feature in behaviour.gains)}
        starts = (
            grow(
                sample,
                column,
                sample.stream.bounds[:-1],
                [Feature(column=c) for c in self.order[:i]],
            )
            for i, column in enumerate(self.order)
        )
        return Trees(
            FactoredMemory(form, tuple(term for term in self.memories if term in kept)),
            tuple(grown.tree() for grown in starts),
            tuple(grown.tree() for grown in [*self.grown.values(), behaviour]),
        )

    def _add_best(self, column: int, proposals: Sequence[Proposal]) -> bool:
        # With many columns, one of them is bound to seem to have a memory.
        margin = log(len(self.grown)) * (column != self.sample.goal)

        naming = log(len(self.features(column, self.memories)))

        # Endings get to depend on the time anyway, so a memory must tell more than a clock does.
        longest = int(np.diff(self.sample.stream.bounds).max())
        free = [Count(ANY, min(longest, LONGEST_CLOCK))] * (column == self.sample.form.ending)
        before = self.grow(column, [*self.memories, *free]) if free else self.grown[column]

        def net(proposal: Proposal) -> float:
            memories = [term for term in self.memories if term != proposal.replaces]
            score = self.grow(column, [*memories, *free, *proposal.terms]).score
            # A tree pays to name a feature, and a new memory has been named already.
            refund = self.found[proposal.replaces].cost if proposal.replaces else naming
            return score - before.score - proposal.cost - margin + refund

        known = {*self.memories, *self.barred}
        fresh = {tuple(p.terms): p for p in proposals if not known.intersection(p.terms)}
        gain, best = max(
            ((net(p), p) for p in fresh.values()), key=lambda x: x[0], default=(0, None)
        )
        if best is None or gain <= 1e-6:
            return False
        for term in best.terms:
            self.adopt(self._smallest(column, replace(best, term=term, partner=None)), column)
        return True

    def _smallest(self, column: int, proposal: Proposal) -> Proposal:
        """A counter needs to count no further than helps, or than the actions that it may equal."""
        matched = partial(matching_actions, self.head)
        options = smaller(proposal.term)
        if not (options := list(dropwhile(lambda x: matched(x) < matched(proposal.term), options))):
            return proposal
        contexts = {column: self._unsure(impure(self.grown[column]))}
        *gains, full = promises(self.head, [*options, proposal.term], contexts, self._partners)[
            column
        ].gains
        enough = (term for term, gain in zip(options, gains, strict=True) if gain >= full - 0.5)
        return Proposal(next(enough, proposal.term), proposal.cost)

    def _screen(self, columns: list[int]) -> dict[int, list[Proposal]]:
        """For each column, the registers that promise most."""
        if all(_is_sure(self.grown[column]) for column in columns):
            return {}
        is_reward = columns == [self.sample.goal]
        registers = self._reward_registers if is_reward else self._registers
        stop = int(max(REGISTER_WORK * self.effort / max(len(registers), 1), MOST_QUERIES))
        head = self.head.head(stop)
        contexts = {
            column: impure(self.grown[column]).before(
                len(head.rows),
                MOST_QUERIES if column == self.sample.form.ending else MOST_QUERIES // len(columns),
            )
            for column in columns
        }
        contexts = {column: each for column, each in contexts.items() if len(each.positions)}
        if not contexts:
            return {}
        found = promises(head, registers, contexts, self._partners)
        return {
            column: [
                Proposal(registers[i], it.costs[i])
                for i in np.argsort(it.costs - it.gains, kind="stable")[:FINALISTS]
                if it.gains[i] > it.costs[i] / 2
            ]
            for column, it in found.items()
        }

    def _pairs(self) -> list[Proposal]:
        """The two registers that together say most about which action pays."""
        form = self.sample.form
        contexts = self._unsure(impure(self.grown[self.sample.goal]))
        if not len(contexts.positions) or form.size(form.action) > FEW_ACTIONS:
            return []
        contexts = contexts.divided(self.sample.rows[contexts.positions, form.action])
        pair, cost = best_pair(
            self.head.head(contexts.positions.max() + 1), self.sample.goal, contexts
        )
        new = [term for term in pair if term not in self.memories]
        return [Proposal(new[0], cost, partner=new[1] if new[1:] else None)] if new else []

    def _automata(self, column: int, stages: StageSearch) -> Iterator[Proposal]:
        """Better versions of the automata that the tree uses, and new ones."""
        grown, form = self.grown[column], self.sample.form
        if not len(self.events):
            return
        asked = {feature.memory for feature in grown.gains}
        old = [p for p in self.found.values() if self.events.numbered(p.arcs) and p.term in asked]
        attempts: list[tuple[Proposal | None, Contexts]] = [(p, impure(grown, p.term)) for p in old]
        leaves = impure(grown)
        if not len(leaves.positions):
            return
        # With no memory yet, a tree splits on whatever hints at it, and scatters the evidence.
        blind = self.features(column, ())
        plain = impure(grow(self.sample, column, self.sample.steps_with(column), blind))
        if (
            not old
            and len(plain.bounds) < len(leaves.bounds)
            and len(plain.positions) <= 3 * len(leaves.positions)
        ):
            attempts.append((None, plain))
        else:
            attempts.append((None, leaves))
        by_action = leaves.divided(self.sample.rows[leaves.positions, form.action])
        if not old and len(leaves.bounds) < len(by_action.bounds) <= 64:
            attempts.append((None, by_action))
        for i, (start, contexts) in enumerate(attempts):
            if stages.budget > 0 and len((unsure := self._unsure(contexts)).positions):
                kept = stages.budget * (0.3 if i + 1 < len(attempts) else 0)
                stages.budget -= kept
                net, gain, arcs = stages.best(
                    unsure, column, self.events.numbered(start.arcs) if start else ()
                )
                stages.budget += kept
                if arcs and net > -1:
                    yield Proposal(
                        term_of(self.events, arcs),
                        gain - net,
                        self.events.named(arcs),
                        start.term if start else None,
                    )

    def _prune(self) -> None:
        """A later memory may have made an earlier one needless."""
        for term, proposal in list(self.found.items())[:-1]:
            if self.n_grown > 2 * self._most_grown:
                break
            loss, regrown = self.without([term])
            if loss <= proposal.cost:
                self.drop([term], regrown)

    @property
    def _most_grown(self) -> float:
        return (TREES + TREES_PER_COLUMN * len(self.grown)) * self.effort

    def _may_help(self, column: int, term: MemoryTerm) -> bool:
        contexts = impure(self.grown[column], None).before(len(self.sample.rows), 10 * MOST_QUERIES)
        promise = promises(self.sample, [term], {column: contexts}, self._partners)[column]
        return bool(promise.gains[0] > 0)

    def _unsure(self, contexts: Contexts) -> Contexts:
        return contexts.before(len(self.head.rows), MOST_QUERIES)

    @cached_property
    def head(self) -> Sample:
        return self.sample.head(int(MEMORY_POSITIONS * max(self.effort, 1)))

    @cached_property
    def _partners(self) -> list[Feature]:
        """What a register is crossed with."""
        latest = list(self.latest.values()) if len(self.latest) <= 2 else []
        return [Feature(column=self.sample.form.action), *map(Feature, latest)]

    @cached_property
    def events(self) -> Events:
        return Events.of(self.head, self.column_sets)

    @cached_property
    def column_sets(self) -> list[tuple[int, ...]]:
        """That events are about. Noise is not worth pairing."""
        form, noise = self.sample.form, self.noise()
        telling = sorted([column for column in self.order if column not in noise][:MOST_PAIRED])
        sets: list[tuple[int, ...]] = [(column,) for column in [*form.actions, *form.observations]]
        sets += combinations([*form.actions, *(telling or form.observations[:1])], 2)
        sets += [tuple(telling)] * (len(telling) > 2)
        return [columns for columns in sets if not any(map(self.sample.is_thin, columns))]

    @cached_property
    def _registers(self) -> list[MemoryTerm]:
        return usual_registers(self.head, self.extra)

    @cached_property
    def _reward_registers(self) -> list[MemoryTerm]:
        asked = set(self.grown[self.sample.goal].gains)
        first = [c for c, term in self.latest.items() if {Feature(term), Feature(None, c)} & asked]
        return [*self._registers, *candidates(self.head, family("RewardMemories"), first)]


def _is_sure(grown: Grown) -> bool:
    return not len(impure(grown).positions)
