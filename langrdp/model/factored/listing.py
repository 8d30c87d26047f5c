"""List a forest's states and transitions, as far as they can be reached."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.core.labels import Label, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.compiled import Abstraction, LabelledMDP, Parameters, state_array
from langrdp.model.factored.compiler import MAX_LISTED
from langrdp.model.factored.forest import Forest, check_transitions
from langrdp.model.factored.memory import FactoredMemory
from langrdp.model.factored.moves import Moves, move_keys
from langrdp.solving.mdp import INITIAL, START, Endings

BATCH = 2**15  # choices that are expanded at once


def listed(whole: Forest, part: Forest, endings: Endings, moves: Moves | None) -> LabelledMDP:
    """`part` is the whole forest, or what is left of it for some question."""
    memory, form = part.memory, part.memory.form
    if not memory.can_be_listed:
        raise LimitError(
            f"This needs the model's states listed, and they are past the limit of {MAX_LISTED:,}. "
            "Learn with max_states= (--max-states) at its default."
        )
    n_actions, first = len(form.of_actions), part.start()
    zeros = np.zeros(len(first.rows), np.int64)
    target = _targets(memory, memory.slots_of(zeros), first.rows)
    first_kind = zeros + endings.kind[-1]
    batches: list[tuple[Ints, Ints, Ints, Ints, Any]] = [
        (zeros, zeros + START, target, first_kind, first._replace(samples=first.samples[zeros]))
    ]
    waiting, reached = np.unique(target), np.zeros(memory.n_states, bool)
    reached[waiting], size = True, 0
    while len(waiting):
        states, waiting = np.split(waiting, [BATCH // n_actions + 1])
        slots = memory.slots_of(states)
        choice, readings, found = part.step(slots, form.of_actions)
        leaf = part.leaves(part.ending, found.rows, readings)
        place, action = np.divmod(choice, n_actions)
        target = _targets(memory, slots[place], found.rows)
        found = found._replace(samples=found.samples[found.origin])
        batches.append((states[place], action, target, endings.kind[leaf], found))
        check_transitions(size := size + len(target))
        new = np.unique(target[~reached[target]])
        reached[new], waiting = True, np.append(waiting, new)

    order = np.argsort(np.concatenate([batch[0] for batch in batches]), kind="stable")
    source, action, target, kind = (
        np.concatenate([b[i] for b in batches])[order] for i in range(4)
    )
    rows, probability, reward, samples = (
        np.concatenate([batch[4][field] for batch in batches])[order] for field in range(1, 5)
    )
    projection = _Projection(whole, part)
    alphabet, event = projection.events(rows)
    endings, is_step = endings._replace(kind=kind), source != INITIAL
    weights = probability * is_step
    overall = endings.ended.sum(axis=1) / np.maximum(endings.at_risk.sum(axis=1), 1)
    ending = np.bincount(target, weights * overall[kind], memory.n_states)
    count, risk = np.rint(probability * samples).astype(np.int64), None
    if moves:
        core = whole.bearing_on((), offers=False).memory
        cells = FactoredMemory(form, tuple(t for t in core.terms if core.latest_of(t) is not None))
        own = move_keys(memory, source, action, target)
        count = moves.shared_out(memory, own, probability)
        risk = moves.risks(memory, cells, own, probability)
    return LabelledMDP(
        n_states=memory.n_states,
        source=source,
        action=action,
        target=target,
        probability=probability,
        reward=reward,
        samples=np.rint(samples).astype(np.int64),
        endings=endings,
        alphabet=alphabet,
        event=event,
        count=count,
        risk=risk,
        end_probability=ending / np.maximum(np.bincount(target, weights, len(ending)), 1e-300),
        may_stop=np.arange(memory.n_states) != INITIAL,
        abstraction=projection,
        shared=_parameters(part, [batch[4].entries for batch in batches], order),
    )


def _targets(memory: FactoredMemory, slots: Ints, rows: Ints) -> Ints:
    return np.array(memory.states_of(memory.advance(slots, rows)), np.int64)


def _parameters(forest: Forest, entries: list[list[Ints]], order: Ints) -> Parameters:
    """Each tree's frequencies, and the transitions that each is a factor of."""
    trees, place = [*forest.starts, *forest.steps], np.argsort(order)
    n_starts = len(entries[0][0]) if entries[0] else 1
    used = [*entries[0], *map(np.concatenate, zip(*entries[1:], strict=True))]
    nodes = [each.counts.keys // each.n_outcomes for each in trees]
    first_entry = np.cumsum([0, *map(len, nodes)])
    first_node = np.cumsum([0, *(len(each.samples) for each in trees)])
    samples = np.concatenate([each.samples[n] for each, n in zip(trees, nodes, strict=True)])
    transitions = [place[:n_starts]] * len(forest.starts) + [place[n_starts:]] * len(forest.steps)
    return Parameters(
        np.concatenate(transitions),
        np.concatenate([entry + first for entry, first in zip(used, first_entry, strict=False)]),
        np.concatenate([node + first for node, first in zip(nodes, first_node, strict=False)]),
        np.concatenate([each.counts.counts for each in trees]) / samples,
        samples,
    )


@dataclass(frozen=True, eq=False)
class _Projection(Abstraction):
    """A column that was dropped is shown with its commonest label."""

    whole: Forest
    part: Forest

    @property
    def columns(self) -> list[int]:
        return [each.tree.column - len(self._form_actions) for each in self.part.steps[:-1]]

    def states(self, model_states: Ints) -> Ints:
        return self.part.memory.projected(self.whole.memory, model_states)

    def model_states(self, states: Ints) -> Ints:
        slots = np.zeros((len(states), len(self.whole.memory.compiled.slots)), np.int32)
        slots[:, self._places] = self.part.memory.slots_of(states)
        return np.where(states == INITIAL, INITIAL, state_array(self.whole.memory.states_of(slots)))

    def observation(self, label: Label) -> Label:
        columns = self.part.memory.form.alphabet.schema.observations
        codes = self._filled(np.array([columns.encode(label)]))[0].tolist()
        return columns.decode(codes) if min(codes) >= 0 else label

    def events(self, rows: Ints) -> tuple[Alphabet, Ints]:
        """An alphabet that has the log's labels and the rows' steps, and each row's event."""
        form = self.part.memory.form
        logged, columns = form.alphabet, form.alphabet.schema.observations
        seen = self._filled(np.vstack([rows[:, form.observations], columns.codes]))
        number = np.zeros(len(seen), np.int64)
        for codes in seen.T:
            number = np.unique(number * (codes.max() + 1) + codes, return_inverse=True)[1]
        labels = list(map(columns.decode, seen[np.unique(number, True)[1]].tolist()))
        by_text = dict(sorted((text(label), i) for i, label in enumerate(labels)))
        code = {spelling: code for code, spelling in enumerate(by_text)}
        observation = np.array([code[text(label)] for label in labels])[number[: len(rows)]]
        is_step, shape = rows[:, form.action] >= 0, (len(logged.actions), len(code), form.size(-3))
        parts = rows[is_step, form.action], observation[is_step], rows[is_step, form.reward]
        steps, index = np.unique(np.ravel_multi_index(parts, shape), return_inverse=True)
        event = len(steps) + observation
        event[is_step] = index
        triples = tuple(map(tuple, np.transpose(np.unravel_index(steps, shape)).tolist()))
        observations = tuple(labels[i] for i in by_text.values())
        return replace(logged, observations=observations, steps=triples), event

    def _filled(self, codes: Ints) -> Ints:
        kept, first = {each.tree.column for each in self.part.steps}, len(self._form_actions)
        for each in self.whole.steps[:-1]:
            if each.tree.column not in kept:
                bounds, outcomes, counts = each.outcomes
                codes[:, each.tree.column - first] = outcomes[counts[: bounds[1]].argmax()]
        return codes

    @property
    def _form_actions(self) -> range:
        return self.whole.memory.form.actions

    @cached_property
    def _places(self) -> list[int]:
        return self.part.memory.places_in(self.whole.memory)
