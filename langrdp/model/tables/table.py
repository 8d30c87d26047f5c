"""A conditional of the whole outcome: a table by an automaton's state and the action."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import smoothed
from langrdp.counting.counts import Counts, find
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.checks import require, require_columns, require_within
from langrdp.model.compiled import LabelledMDP
from langrdp.model.conditional import Conditional, Entries, Prediction
from langrdp.model.endings import EndingRule, Features, Hazard
from langrdp.model.evidence import Separator
from langrdp.model.memory import Memory
from langrdp.model.model import Model, Totals
from langrdp.model.rdp import RDP
from langrdp.model.rows import RowFormat, Steps
from langrdp.model.tables.actions import ActionTable
from langrdp.model.tables.automaton import Automaton, majority
from langrdp.model.tables.backoff import Backoff, independently, marginals
from langrdp.model.tables.censoring import censored_forms
from langrdp.model.tables.transitions import Transitions
from langrdp.patterns.memories import MemoryTerm
from langrdp.solving.mdp import INITIAL, START


@dataclass(frozen=True, eq=False, repr=False)
class Table(Conditional):
    """Its contexts are the choices that it lists, and then an empty one for any other."""

    memory: Memory
    transitions: Transitions

    @cached_property
    def automaton(self) -> Automaton:
        found = [part for part in self.memory.parts if isinstance(part, Automaton)]
        require(len(found) == 1, "a table needs one automaton")
        return found[0]

    @cached_property
    def targets(self) -> list[int]:
        form = self.memory.form
        return [*form.observations, form.reward, form.observation, form.event]

    @property
    def memories(self) -> list[MemoryTerm]:
        return [Automaton.term]

    @property
    def columns(self) -> set[int]:
        return {self.memory.form.action}

    def model(self, horizon: int, rule: EndingRule) -> RDP:
        """With the actions as often as the table's log took them."""
        steps, form = self._steps, self.memory.form
        keys = steps.source * len(form.alphabet.actions) + form.alphabet.step_action[steps.event]
        return RDP(
            horizon=horizon,
            totals=self.totals,
            memory=self.memory,
            action=ActionTable(self.memory, Automaton.term, Counts.tally(keys, steps.count)),
            first=(self,),
            outcomes=(self,),
            ending=Hazard(rule, self),
        )

    @property
    def totals(self) -> Totals:
        return self.transitions.totals

    @cached_property
    def entries(self) -> Entries:
        form, (kept, probability, samples) = self.memory.form, self._possible
        bounds = np.searchsorted(self._choice[kept], np.arange(len(self._choice_keys) + 2))
        codes = form.of_events(form.alphabet)[:, self.targets][self.transitions.event[kept]]
        samples = np.append(samples[bounds[:-2]], 0)
        return Entries(bounds, samples, probability, codes, self.transitions.reward[kept])

    def contexts(self, steps: Steps) -> tuple[Ints, Ints]:
        keys = self._key(steps.held[Automaton.term], steps.column(steps.form.action))
        context = find(self._choice_keys, keys) % (len(self._choice_keys) + 1)
        return context, self.entries.samples[context]

    def predict(self, steps: Steps) -> Prediction:
        return self._predicted(self._backoff, steps)

    def predict_without_memory(self, steps: Steps) -> Floats:
        return self._predicted(self._pooled, steps).chance

    def features(self, steps: Steps) -> Features:
        form, source = steps.form, steps.held[Automaton.term]
        features = {**step_features(steps), "source": source}
        if form.censored:  # the state would give a missing observation away
            return features
        target = self.automaton.targets(source, steps.rows[steps.row])
        return {**features, "target": target}

    def listed(self, model: Model) -> LabelledMDP | None:
        if len(model.memory.parts) > 1:
            return None
        automaton, (kept, probability, samples) = self.automaton, self._possible
        possible, (action, _) = self.transitions.where(kept), self._moves
        target = automaton.targets(
            possible.source, model.form.of_events(model.alphabet)[possible.event]
        )
        features = model.ending.features(self.as_steps(kept))
        mdp = LabelledMDP(
            n_states=automaton.n_states,
            source=possible.source,
            action=action[kept],
            target=target,
            probability=probability,
            reward=possible.reward,
            samples=samples,
            endings=model.ending.rule.compile(features, possible.source != INITIAL),
            layers=automaton.layers,
            alphabet=automaton.alphabet,
            event=possible.event,
            count=possible.count,
            end_probability=np.zeros(automaton.n_states),
            may_stop=np.arange(automaton.n_states) != INITIAL,
        )
        return self._finished(mdp, model.horizon)

    def as_steps(self, transitions: Ints) -> Steps:
        form, own = self.memory.form, self.transitions
        held: dict[MemoryTerm, Ints] = {Automaton.term: own.source[transitions]}
        return Steps(form, form.of_events(form.alphabet), own.event[transitions], held)

    def numbers(self, steps: Steps) -> Ints:
        """The transition that each step takes, or -1."""
        width, event = np.int64(steps.form.alphabet.n_events), steps.column(steps.form.event)
        keys = np.where(event < 0, -1, steps.held[Automaton.term] * width + event)
        return find(self.transitions.source * width + self.transitions.event, keys)

    def check(self, memory: Memory, known: set[int]) -> None:
        self.transitions.check(memory.form.alphabet)
        require_within(self.transitions.source, 0, self.automaton.n_states, "state")

    @property
    @abstractmethod
    def _estimates(self) -> tuple[Floats, Ints]:
        """Each transition's probability, which may be 0, and the samples of its choice."""

    @abstractmethod
    def _finished(self, mdp: LabelledMDP, horizon: int) -> LabelledMDP:
        """With its `end_probability`, and anything else that depends on the kind of table."""

    @cached_property
    def _possible(self) -> tuple[Ints, Floats, Ints]:
        probability, samples = self._estimates
        kept = np.flatnonzero(probability)
        return kept, probability[kept], samples[kept]

    @cached_property
    def _moves(self) -> tuple[Ints, Ints]:
        return self.transitions.moves(self.memory.form)

    def _key(self, state: Ints, action: Ints) -> Ints:
        width = len(self.memory.form.alphabet.actions) - UNKNOWN
        return np.asarray(state.astype(np.int64) * width + action - UNKNOWN)

    @cached_property
    def _choice_keys(self) -> Ints:
        return np.unique(self._key(self.transitions.source, self._moves[0]))

    @cached_property
    def _choice(self) -> Ints:
        """Of each transition."""
        return np.searchsorted(
            self._choice_keys, self._key(self.transitions.source, self._moves[0])
        )

    @cached_property
    def _steps(self) -> Transitions:
        return self.transitions.where(self.transitions.source != INITIAL)

    @cached_property
    def _logged(self) -> tuple[Floats, Ints]:
        """Each transition's count and its choice's. A censored step's goes to those it could be."""
        form, own = self.memory.form, self.transitions
        tries = np.bincount(self._choice, own.count).astype(np.int64)[self._choice]
        if not form.censored:
            return own.count.astype(float), tries
        forms, rows = censored_forms(form.alphabet)[own.event], own.source * form.alphabet.n_events
        blank = find(rows + own.event, np.where(forms < 0, -1, rows + forms))
        known = np.bincount(blank[blank >= 0], own.count[blank >= 0], len(own.count))
        shares = np.append(own.count / np.maximum(known, 1), 0)[blank]
        return own.count * (1 + shares) * (known == 0), tries

    def _backoff_of(self, counts: Floats, samples: Ints) -> Backoff:
        is_step, form = self.transitions.source != INITIAL, self.memory.form
        n_states = self.automaton.n_states
        return Backoff.of(form, n_states, self._steps, counts[is_step], samples[is_step])

    def _tuned(self, *contexts: Ints) -> Backoff:
        logged = self._steps.where(self._steps.count > 0)
        form = self.memory.form
        rows = Steps(form, form.of_events(form.alphabet), logged.event, {})
        return self._backoff_of(*self._logged).tuned(contexts, logged, rows)

    @cached_property
    def _backoff(self) -> Backoff:
        """A state backs off to the others that have the same usual last observation."""
        automaton = self.automaton
        usual = np.zeros(automaton.n_states, np.int64)
        np.put(usual, *majority(automaton.target, automaton.observation, automaton.count))
        return self._tuned(np.unique(usual, return_inverse=True)[1], np.arange(len(usual)))

    @cached_property
    def _pooled(self) -> Backoff:
        return self._tuned(np.zeros(self.automaton.n_states, np.int64))

    @cached_property
    def _first_counts(self) -> Floats:
        """By observation. The last places are for `UNKNOWN` and `NONE`."""
        own, width = self.automaton, len(self.automaton.alphabet.observations) - UNKNOWN
        return np.asarray(np.bincount(own.observation, own.count * (own.source == INITIAL), width))

    @cached_property
    def _first_columns(self) -> dict[int, Floats]:
        form = self.memory.form
        rows = form.of_observations(form.alphabet)
        return marginals(form, form.observations, rows, self._first_counts[:UNKNOWN])

    def _predicted(self, backoff: Backoff, steps: Steps) -> Prediction:
        form, action = steps.form, steps.column(steps.form.action)
        step = np.where(action == START, UNKNOWN, steps.column(form.event))
        chance, unseen = backoff.predict(steps.held[Automaton.term], action, step, steps)
        firsts, every = np.flatnonzero(action == START), self._first_counts
        counts = every[steps[firsts].column(form.observation)]
        unseen[firsts] = counts == 0
        novelty = np.count_nonzero(every == 1) + 0.5
        novel = independently(self._first_columns, steps[firsts])
        prior = np.where(counts > 0, 0.5 / len(every), (novelty - 0.5 + 1 / len(every)) * novel)
        chance[firsts] = smoothed(counts, every.sum(), prior / novelty, novelty)
        return Prediction(chance, unseen)


@dataclass(frozen=True, eq=False, repr=False)
class CountedTable(Table):
    """Its probabilities are the log's frequencies."""

    ended: Ints  # for each state, the episodes that ended there by themselves
    cut: Ints  # and those that the log stops following there

    @classmethod
    def of(
        cls,
        form: RowFormat,
        transitions: Transitions,
        target: Ints,
        ended: Ints,
        cut: Ints,
        layers: Ints | None = None,
        separators: dict[int, Separator] | None = None,
    ) -> CountedTable:
        """With the automaton that leads each transition to its `target`."""
        automaton = transitions.automaton(form, target, transitions.count)
        automaton = replace(automaton, layers=layers, separators=separators or {})
        return cls(Memory(form, (automaton,)), transitions, ended, cut)

    def check(self, memory: Memory, known: set[int]) -> None:
        super().check(memory, known)
        require((self.transitions.count > 0).all(), "a count is amiss")
        require_columns(self.ended, self.cut, np.empty(self.automaton.n_states))
        require_within(np.append(self.ended, self.cut), 0, np.inf, "count")

    @property
    def _estimates(self) -> tuple[Floats, Ints]:
        counts, tries = self._logged
        return counts / tries, tries

    def _finished(self, mdp: LabelledMDP, horizon: int) -> LabelledMDP:
        counts, is_step = self._logged[0][self._possible[0]], mdp.source != INITIAL
        every = np.arange(len(counts))

        def by_target(weights: Floats) -> Floats:
            return np.asarray(np.bincount(mdp.target, weights, mdp.n_states))

        arrivals = by_target(counts * is_step)
        if mdp.layers is None and len(mdp.endings.periods) > 1:  # the log's own times decide
            ended = self.ended - by_target(counts * ~is_step * mdp.endings.chance(every, 0))
            shares = np.clip(ended / np.maximum(arrivals - self.cut, 1), 0, 1)
            return replace(mdp, end_probability=shares)
        chances = mdp.endings.chance(every, 1 if mdp.layers is None else mdp.layers[mdp.target])
        shares = np.round(by_target(counts * is_step * chances) / np.maximum(arrivals, 1e-9), 14)
        if mdp.layers is None:
            return replace(mdp, end_probability=shares)
        may_stop = (mdp.layers == horizon) | (by_target(chances) > 0) | (self.cut > 0)
        return replace(mdp, end_probability=shares, may_stop=mdp.may_stop & may_stop)


def step_features(steps: Steps) -> dict[str, Ints]:
    """What an ending may depend on with no memory. A censored observation would give it away."""
    form = steps.form
    places = {} if form.censored else {"observation": form.observation}
    places |= {"reward": form.reward, "action": form.action}
    return {name: steps.column(place) for name, place in places.items()}
