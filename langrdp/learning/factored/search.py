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
from langrdp.learning.factored.events import Events, NamedArcs
from langrdp.learning.factored.registers import (
    MOST_PAIRED,
    best_pair,
    candidates,
    gains_of,
    matching_actions,
    promises,
    smaller,
    usual_registers,
)
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.screening import Screen, comparisons
from langrdp.learning.factored.stages.runs import term_of
from langrdp.learning.factored.stages.search import StageSearch
from langrdp.learning.factored.trees.contexts import Contexts, impure
from langrdp.learning.factored.trees.counting import Trees
from langrdp.learning.factored.trees.growing import Grown, grow, grow_sparing
from langrdp.learning.selection.holdout import SAMPLE_STEPS
from langrdp.model.dynamics.relevance import dependencies, steers
from langrdp.model.memory import Memory
from langrdp.model.registers.registers import Registers, memory_of_terms
from langrdp.model.trees.features import Feature
from langrdp.model.trees.tree import Tree
from langrdp.patterns.memories import Count, Lag, MemoryTerm
from langrdp.patterns.terms import ANY

MOST_QUERIES = 4_000  # unsure steps of one column that a memory is screened on
REGISTER_WORK = 6e6  # registers × rows, in one screening
FINALISTS = 3  # registers that a tree is grown with
MOST_MEMORIES = 6  # that are added for one column
LONGEST_CLOCK = 4_000
SLACK = 3.0  # nats
FEW_ACTIONS = 8  # so many are each searched for a pair of registers
PAIRED_COLUMNS = 8  # whose values are paired into events


@dataclass(frozen=True)
class Proposal:
    terms: tuple[MemoryTerm, ...]  # more than one, if each tells nothing alone
    cost: float
    arcs: NamedArcs = ()  # of an automaton of stages
    replaces: MemoryTerm | None = None


@dataclass(eq=False)
class ForestSearch:
    sample: ColumnSample
    given: tuple[MemoryTerm, ...]  # which are kept whatever they gain
    extra: Family | None  # which may hold the user's own kinds of memory
    effort: float
    progress: Progress
    found: dict[MemoryTerm, Proposal] = field(default_factory=dict)
    barred: set[MemoryTerm] = field(default_factory=set)
    # The registers that screening has picked out. A search that is given some tries no others.
    shortlisted: dict[MemoryTerm, None] = field(default_factory=dict)
    tree_work: float = 0  # so far: nodes × features, over all the trees that were grown

    def __post_init__(self) -> None:
        self._only = list(self.shortlisted)

    @cached_property
    def order(self) -> list[int]:
        """A column with few labels is often a function of those with many, so it comes later."""
        form = self.sample.form
        return sorted(form.observations, key=lambda column: -form.size(column))

    @cached_property
    def latest(self) -> dict[int, MemoryTerm]:
        """The memories that come free: of the last observation or, for a choice, the last step."""
        form, names = self.sample.form, column_names(self.sample.form.alphabet)
        columns = self.sample.remembered if self.sample.of_actions else form.observations
        return {c: Lag(names[c], 0) for c in (*columns, *[form.reward] * self.sample.reads_rewards)}

    @property
    def memories(self) -> list[MemoryTerm]:
        every = dict.fromkeys([*self.latest.values(), *self.given, *self.found])
        return [term for term in every if term not in self.barred]

    @cached_property
    def grown(self) -> dict[int, Grown]:
        """The tree of each column that is predicted."""
        form = self.sample.form
        targets = (
            [form.action] if self.sample.of_actions else [*self.order, form.reward, form.ending]
        )
        return {column: self.grow(column, self.memories) for column in targets}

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
        acted = self.sample.acted * (column != form.action)
        features = [Feature(column=place) for place in acted and acted + earlier]
        for term in sorted(memories, key=lambda term: term in self.latest.values()):
            reading = self.sample.reading(term)[0]
            if acted or not reading.depends_on_action:
                equalities = comparisons(self.sample, reading) if acted else []
                features += [*(Feature(term, place) for place in equalities), Feature(term)]
        return features

    def grow(self, column: int, memories: Iterable[MemoryTerm]) -> Grown:
        features, steps = self.features(column, memories), self.sample.steps_with(column)
        grown = grow_sparing(self.sample, column, steps, features)
        # It is grown again without each doubtful feature, and 400 steps cost what a node does.
        self.tree_work += (len(grown.impurity) * len(grown.gains) + len(steps) / 400) * len(
            features
        )
        return grown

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
    def bearing(self) -> Memory:
        """The part of the memory that rewards and endings need."""
        form = self.sample.form
        whole = memory_of_terms(form, self.used)
        return dependencies(whole, self._trees, [], {form.reward, form.ending})[1]

    @property
    def is_steered(self) -> bool:
        """Whether an action bears on more than its own reward."""
        return steers(self.bearing, self._trees)

    @property
    def _trees(self) -> list[Tree]:
        return [grown.tree() for grown in self.grown.values()]

    def add_memories(
        self, goal_work: float, other_work: float, tree_work: float, *, for_observations: bool
    ) -> None:
        """The work is that of seeking stages for the goal, and for all else; and that of trees."""
        form, goal = self.sample.form, self.sample.goal
        observed = filterfalse(self.sample.is_thin, self.order if for_observations else [])
        wanted = dict.fromkeys([goal, form.reward, form.ending, *observed])
        columns = [column for column in wanted if column in self.grown]
        screened = self._screen(columns[:1]) | self._screen(columns[1:])
        for done, column in enumerate(columns):
            self.progress("seeking memories", done, len(columns))
            work = goal_work if column == goal else other_work / len(columns)
            stages, registers = StageSearch(self.events, work), screened.get(column, [])
            for attempt in range(MOST_MEMORIES):
                if (done or attempt) and self.tree_work > tree_work:
                    break
                # A register that leaves nothing unsure needs no rival.
                sure = any(
                    _is_sure(self.grow(column, [*self.memories, *each.terms]))
                    for each in registers[:1]
                )
                automata = [] if sure else self._automata(column, stages)
                pairs = [] if sure or column != goal else self._pairs()
                if not self._add_best(column, [*registers, *automata, *pairs]):
                    break
                registers = self._screen([column]).get(column, [])

    def adopt(self, proposal: Proposal, known: Grown | None = None) -> None:
        """Let every tree use some new memories. `known` is one that has been grown with them."""
        for term in proposal.terms:
            self.found.pop(proposal.replaces or term, None)
            self.found[term] = proposal
            self.barred.discard(term)
        for column, old in self.grown.items():
            stale = any(feature.memory not in (None, *self.memories) for feature in old.gains)
            if known and column == known.column:
                self.grown[column] = known
            elif stale or self._may_help(column, proposal.terms):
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
        return memory_of_terms(self.sample.form, self.used).n_states

    def trees(self, most_states: float, behavioural: Sequence[MemoryTerm] = ()) -> Trees:
        """With trees for the first observation, and for the logged action, which add no memory."""
        sample, form, terms = self.sample, self.sample.form, self.used
        if sample.of_actions:
            return Trees(memory_of_terms(form, terms), (), tuple(self._trees))
        for term in self.latest.values():  # which actions are on offer may show in any column
            larger = list(dict.fromkeys([*terms, term]))
            if term not in self.barred and memory_of_terms(form, larger).n_states <= most_states:
                terms = larger
        behaviour = self.grow(form.action, terms)
        kept = {*self.used, *(feature.memory for feature in behaviour.gains)}
        earlier = [Feature(column=column) for column in self.order]
        first = (
            grow(sample, column, sample.stream.bounds[:-1], earlier[:i]).tree()
            for i, column in enumerate(self.order)
        )
        registers = Registers(
            form, tuple(filter(kept.__contains__, self.memories)), tuple(behavioural)
        )
        return Trees(Memory(form, (registers,)), tuple(first), (*self._trees, behaviour.tree()))

    def _add_best(self, column: int, proposals: Sequence[Proposal]) -> bool:
        # With many columns, one of them is bound to seem to have a memory.
        margin = log(len(self.grown)) * (column != self.sample.goal)

        naming = log(len(self.features(column, self.memories)))

        # Endings get to depend on the time anyway, so a memory must tell more than a clock does.
        longest = int(np.diff(self.sample.stream.bounds).max())
        free = [Count(ANY, min(longest, LONGEST_CLOCK))] * (column == self.sample.form.ending)
        before = self.grow(column, [*self.memories, *free]) if free else self.grown[column]

        def grown_with(proposal: Proposal, *others: MemoryTerm) -> Grown:
            memories = [term for term in self.memories if term != proposal.replaces]
            return self.grow(column, [*memories, *others, *proposal.terms])

        def net(proposal: Proposal) -> float:
            # A tree pays to name a feature, and a new memory has been named already.
            refund = self.found[proposal.replaces].cost if proposal.replaces else naming
            return trials[proposal].score - before.score - proposal.cost - margin + refund

        known = {*self.memories, *self.barred}
        fresh = {p.terms: p for p in proposals if not known.intersection(p.terms)}
        trials = {proposal: grown_with(proposal, *free) for proposal in fresh.values()}
        if not trials or net(best := max(trials, key=net)) <= 1e-6:
            return False
        smallest = replace(best, terms=tuple(self._smallest(column, term) for term in best.terms))
        self.adopt(smallest, grown_with(smallest) if free or smallest != best else trials[best])
        return True

    def _smallest(self, column: int, term: MemoryTerm) -> MemoryTerm:
        """A counter needs to count no further than helps, or than the actions that it may equal."""
        matched = partial(matching_actions, self.head)
        if not (options := list(dropwhile(lambda x: matched(x) < matched(term), smaller(term)))):
            return term
        self.head.run(options)
        contexts = self._unsure(impure(self.grown[column]))
        *gains, full = gains_of(self.head, [*options, term], column, contexts, self._partners)
        enough = (each for each, gain in zip(options, gains, strict=True) if gain >= full - 0.5)
        return next(enough, term)

    def _screen(self, columns: list[int]) -> dict[int, list[Proposal]]:
        """For each column, the registers that promise most."""
        if all(_is_sure(self.grown[column]) for column in columns):
            return {}
        is_reward = columns == [self.sample.goal] and not self.sample.of_actions
        screen = self._reward_screen if is_reward else self._usual_screen
        head = screen.sample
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
        proposals = {}
        for column, found in promises(screen, contexts, self._partners).items():
            self.shortlisted |= dict.fromkeys(each.term for each in found)
            hopeful = (each for each in found[:FINALISTS] if each.gain > each.cost / 2)
            proposals[column] = [Proposal((each.term,), each.cost) for each in hopeful]
        return proposals

    def _pairs(self) -> list[Proposal]:
        """The two registers that together say most about which action pays."""
        form = self.sample.form
        if not self.sample.acted or form.size(form.action) > FEW_ACTIONS:
            return []
        stop = len(self._pair_screen.sample.rows)
        contexts = impure(self.grown[self.sample.goal]).before(stop, MOST_QUERIES)
        if not len(contexts.positions):
            return []
        contexts = contexts.divided(self.sample.rows[contexts.positions, form.action])
        pair, cost = best_pair(self._pair_screen, self.sample.goal, contexts)
        new = tuple(term for term in pair if term not in self.memories)
        return [Proposal(new, cost)] if new else []

    def _automata(self, column: int, stages: StageSearch) -> Iterator[Proposal]:
        """Better versions of the automata that the tree uses, and new ones."""
        grown, form = self.grown[column], self.sample.form
        if not len(self.events):
            return
        asked = {feature.memory for feature in grown.gains}
        old = [
            term for term, p in self.found.items() if self.events.numbered(p.arcs) and term in asked
        ]
        attempts: list[tuple[MemoryTerm | None, Contexts]] = [(t, impure(grown, t)) for t in old]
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
        if self.sample.acted and not old and len(leaves.bounds) < len(by_action.bounds) <= 64:
            attempts.append((None, by_action))
        for i, (start, contexts) in enumerate(attempts):
            if stages.budget > 0 and len((unsure := self._unsure(contexts)).positions):
                kept = stages.budget * (0.3 if i + 1 < len(attempts) else 0)
                stages.budget -= kept
                arcs = self.events.numbered(self.found[start].arcs) if start else ()
                net, gain, arcs = stages.best(unsure, column, arcs)
                stages.budget += kept
                if arcs and net > -1:
                    term = term_of(self.events, arcs)
                    yield Proposal((term,), gain - net, self.events.named(arcs), start)

    def _may_help(self, column: int, terms: Sequence[MemoryTerm]) -> bool:
        contexts = impure(self.grown[column], None).before(len(self.sample.rows), 10 * MOST_QUERIES)
        return bool(gains_of(self.sample, terms, column, contexts, self._partners).max() > 0)

    def _unsure(self, contexts: Contexts) -> Contexts:
        return contexts.before(len(self.head.rows), MOST_QUERIES)

    @cached_property
    def head(self) -> ColumnSample:
        return self.sample.head(int(SAMPLE_STEPS * max(self.effort, 1)))

    @cached_property
    def _partners(self) -> list[Feature]:
        """What a register is crossed with."""
        acted = [Feature(column=place) for place in self.sample.acted[:1]]
        is_few = len(self.sample.form.observations) <= 2
        return [*acted, *map(Feature, self.latest.values() if is_few else ())]

    @cached_property
    def events(self) -> Events:
        return Events.of(self.head, self.column_sets)

    @cached_property
    def column_sets(self) -> list[tuple[int, ...]]:
        """That events are about. Noise is not worth pairing."""
        form, columns = self.sample.form, self.sample.remembered
        noise = [] if self.sample.of_actions else self.noise()
        telling = sorted([column for column in self.order if column not in noise][:PAIRED_COLUMNS])
        sets: list[tuple[int, ...]] = [(column,) for column in columns]
        paired = {*telling, *(() if telling else form.observations[:1])}
        sets += combinations([c for c in columns if c in paired or c not in form.observations], 2)
        sets += [tuple(telling)] * (len(telling) > 2)
        return [columns for columns in sets if not any(map(self.sample.is_thin, columns))]

    @cached_property
    def _registers(self) -> list[MemoryTerm]:
        return usual_registers(self.head, self.extra)

    @cached_property
    def _usual_screen(self) -> Screen:
        return self._screen_of(self._registers, self._only)

    @cached_property
    def _reward_screen(self) -> Screen:
        asked = set(self.grown[self.sample.goal].gains)
        first = [c for c, term in self.latest.items() if {Feature(term), Feature(None, c)} & asked]
        more = candidates(self.head, family("RewardMemories"), first)
        return self._screen_of([*self._registers, *more], self._only)

    @cached_property
    def _pair_screen(self) -> Screen:
        return self._screen_of(candidates(self.head, family("Paired"))[:MOST_PAIRED])

    def _screen_of(self, registers: list[MemoryTerm], only: Sequence[MemoryTerm] = ()) -> Screen:
        stop = max(REGISTER_WORK * self.effort / len(only or registers), MOST_QUERIES)
        return Screen(self.head.head(stop), only or registers, len(registers))


def _is_sure(grown: Grown) -> bool:
    return not len(impure(grown).positions)
