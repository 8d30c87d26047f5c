"""Format 2 held a chooser as a model of outcomes, of a log with its roles swapped.

There a step's action was a cue, and its observation the choice that followed.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from typing import cast

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.core.labels import Label, text
from langrdp.counting.counts import Counts
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.memories import column_names, columns_of
from langrdp.model.checks import require_within
from langrdp.model.choosers.automaton import Cues, StepAutomaton
from langrdp.model.conditional import Conditional
from langrdp.model.dynamics.relevance import dependencies
from langrdp.model.memory import Memory
from langrdp.model.rdp import RDP
from langrdp.model.registers.registers import Registers
from langrdp.model.rows import RowFormat, Steps
from langrdp.model.tables.actions import ActionTable
from langrdp.model.trees.features import Feature, FeatureValues
from langrdp.model.trees.tree import LEAF, CountedTree
from langrdp.patterns.memories import Lag, MemoryTerm
from langrdp.patterns.terms import Domain
from langrdp.solving.mdp import INITIAL

MOST_CELLS = 2**24  # states × cues


class SwappedLog:
    def __init__(self, logged: Alphabet, pairs: Sequence[tuple[int, int]]) -> None:
        """`pairs` are the log's events, each with an action that followed it."""
        event, action = np.transpose(pairs)
        require_within(event, 0, logged.end_event, "step")
        require_within(action, 0, len(logged.actions), "action")
        self.form, events = RowFormat(logged), np.unique(event)
        cues = Cues(self.form, events)
        labels = [tuple(map(_leaf, starmap(cues.label, enumerate(row)))) for row in cues.codes]
        order = sorted(range(len(events)), key=lambda cue: text(labels[cue]))
        self.events = events[order]  # of each cue
        self._cues = Cues(self.form, self.events)
        choices = {text(label): label for label in [None, *logged.actions]}
        self.choices = np.array([sorted(choices).index(text(label)) for label in logged.actions])
        steps = np.unique([self._cues.of_event[event], self.choices[action], 0 * event], axis=1)
        self.alphabet = Alphabet(
            tuple(labels[cue] for cue in order),
            tuple(choices[spelling] for spelling in sorted(choices)),
            (0.0,),
            tuple(map(tuple, steps.T.tolist())),
            None,
            tuple(f"last_{self.form.names[place]}" for place in cues.places),
            logged.action_names or (None if logged.schema.actions.is_tuple else ("choice",)),
        )

    def unswapped(self, inner: RDP, *, by_lags: bool = False) -> tuple[Memory, Conditional]:
        """An automaton with a state for each of the inner model's and each kind of last cue.

        With `by_lags`, or where those states are too many, the lags stay registers and the tree
        asks about them. Such a lag no longer tells the first observation from the time before it.
        """
        _, examples, kind = np.unique(self._heeded(inner), True, True, axis=0)
        by_lags |= inner.n_states * len(examples) * len(kind) > MOST_CELLS
        lags = self._lags(inner) if by_lags else {}
        rest = inner.memory.keeping(set(inner.memory.readings) - set(lags))
        if rest.n_states * len(examples) * len(kind) > MOST_CELLS:
            raise LimitError("this chooser has too many states to convert; learn it again")
        state, cue = np.divmod(np.arange((rest.n_states - 1) * len(examples)), len(examples))
        slots = np.repeat(rest.slots_of(state + 1), len(self.choices), axis=0)
        rows = self._rows(inner.form, examples)[cue].reshape(len(slots), -1)
        after = rest.states_of(rest.advance(slots, rows)).reshape(len(state), -1)
        start = rest.follow(INITIAL, None, None)[0]
        action = self.form.of_events(self.form.alphabet)[self.events, self.form.action]
        after = np.vstack([np.full(len(action), start), after[:, action]])
        automaton = StepAutomaton(
            self.form, self.events, 1 + (after - 1) * len(examples) + kind.ravel()
        )
        registers = [Registers(self.form, tuple(lags.values()))] * bool(lags)
        memory = Memory(self.form, (automaton, *registers), inner.memory.hidden_states)
        steps = rest.read(slots, rows)
        if lags:
            tree = self._tree(inner, memory, steps[:: len(self.choices)], lags)
            return (memory := memory.keeping(tree.memories)), replace(tree, memory=memory)
        chances = np.prod([each.predict(steps).chance for each in inner.outcomes], axis=0)
        chances = np.vstack([chances[: len(self.choices)], chances.reshape(len(state), -1)])
        counts = self._chosen(inner, kind.ravel(), len(examples))
        return memory, ActionTable(memory, StepAutomaton.term, counts, chances)

    def _chosen(self, inner: RDP, kind: Ints, n_kinds: int) -> Counts:
        """How often the log took each action in each new state, as far as the format says."""
        try:
            mdp = inner.compile()
        except LimitError:
            return Counts.sum([])
        code = list(map(self.form.alphabet.action_code, mdp.alphabet.observations))
        action = np.array([-1 if each is None else each for each in code])[mdp.observation]
        keys = (1 + (mdp.source - 1) * n_kinds + kind[mdp.action]) * len(self.choices) + action
        return Counts.tally(np.where((mdp.source > 0) & (action >= 0), keys, -1), mdp.count)

    def _heeded(self, inner: RDP) -> Ints:
        """Each cue's codes in the columns that the inner model asks about."""
        form, codes = inner.form, self.alphabet.schema.actions.codes
        needed = dependencies(inner.memory, inner.outcomes, [], {*form.observations})[0]
        needed |= inner.memory.columns
        return np.asarray(codes * (np.isin(form.actions, list(needed)) | (form.action in needed)))

    def _rows(self, form: RowFormat, cues: Ints) -> Ints:
        """By cue and action."""
        choices = [self.alphabet.observations[code] for code in self.choices]
        labels = [self.alphabet.actions[cue] for cue in cues]
        return np.array([[form.of_step(cue, each, 0.0)[0] for each in choices] for cue in labels])

    def _lags(self, inner: RDP) -> dict[MemoryTerm, Lag]:
        """Those of one column that are compared with nothing, as lags of the log's own columns."""
        tree, names = inner.outcomes[0], column_names(self.form.alphabet)
        if not isinstance(tree, CountedTree) or len(inner.outcomes) > 2:
            return {}
        compared = {feature.memory for feature in tree.tree.features if feature.is_comparison}
        found: dict[MemoryTerm, Lag] = {}
        for term in inner.memory.readings:
            if isinstance(term, Lag) and term not in compared:
                place, *others = columns_of(term.column, self.alphabet)
                if place in inner.form.observations:
                    found[term] = Lag(Domain.A, term.k)
                elif not others:  # a cue is itself a step behind
                    found[term] = Lag(names[self._cues.places[place]], term.k + 1)
        return found

    def _tree(
        self, inner: RDP, memory: Memory, steps: Steps, lags: Mapping[MemoryTerm, Lag]
    ) -> CountedTree:
        """`steps` has one for each of the new automaton's states, past the initial one."""
        old = cast(CountedTree, inner.outcomes[0])

        def old_values(feature: Feature) -> Ints:
            if feature.memory is None or feature.memory not in lags:
                return np.append(
                    0, FeatureValues([feature], inner.form, inner.memory.readings)(steps)
                )
            was, now = inner.memory.readings[feature.memory], memory.readings[lags[feature.memory]]
            return np.array(
                [was.texts.index(each) if each in was.texts else 0 for each in now.texts]
            )

        tree, values = old.tree, list(map(old_values, old.tree.features))
        branches = [
            tree.branches[first + values[feature]] if feature != LEAF else tree.branches[:0]
            for feature, first in zip(tree.split, tree.first_branch, strict=True)
        ]
        features = (
            lags.get(term, StepAutomaton.term) if term else StepAutomaton.term
            for term, _ in tree.features
        )
        leaf, choice = np.divmod(old.at_leaves.keys, old.n_outcomes)
        keys = leaf * len(self.choices) + np.searchsorted(self.choices, choice)
        tree = replace(
            tree,
            column=self.form.action,
            features=tuple(map(Feature, features)),
            first_branch=np.cumsum([0, *map(len, branches[:-1])]),
            branches=np.concatenate(branches),
        )
        return CountedTree(memory, tree, Counts(keys, old.at_leaves.counts))


def _leaf(label: Label) -> Label:
    """One that no schema takes apart any further."""
    return f" {text(label)}" if text(label).startswith("(") else label
