"""List a model's states and transitions, as far as they can be reached."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.core.labels import Label, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.compiled import Abstraction, LabelledMDP, Parameters, ending_shares
from langrdp.model.dynamics.expansion import Expansion, check_transitions, starts_of, steps_from
from langrdp.model.dynamics.relevance import bearing_on
from langrdp.model.dynamics.traffic import move_keys
from langrdp.model.memory import MAX_LISTED
from langrdp.model.registers.registers import latest_of
from langrdp.solving.mdp import INITIAL

if TYPE_CHECKING:
    from langrdp.model.model import Model

BATCH = 2**15  # choices that are expanded at once


def listed(whole: Model, part: Model) -> LabelledMDP:
    """`part` is the whole model, or what is left of it for some question."""
    memory, form = part.memory, part.form
    if not memory.can_be_listed:
        raise LimitError(
            f"This needs the model's states listed, and they are past the limit of {MAX_LISTED:,}. "
            "Learn with max_states= (--max-states) at its default."
        )
    batches = list(_reachable(part))
    order = np.argsort(np.concatenate([batch.source for batch in batches]), kind="stable")

    def joined(of: Callable[[_Batch], Any]) -> Any:
        return np.concatenate(list(map(of, batches)))[order]

    source, target = joined(lambda b: b.source), joined(lambda b: b.target)
    rows, probability = joined(lambda b: b.found.steps.rows), joined(lambda b: b.found.probability)
    action, samples = rows[:, form.action].astype(np.int64), joined(lambda b: b.found.samples)
    projection = _Projection(whole, part)
    alphabet, event = projection.events(rows)
    features = part.ending.features(memory.read(memory.slots_of(source), rows))
    endings = part.ending.rule.compile(features, source != INITIAL)
    count, risk = np.rint(probability * samples).astype(np.int64), None
    if whole.traffic:
        core = bearing_on(whole, (), offers=False).memory
        cells = core.keeping([term for term in core.readings if latest_of(term, form) is not None])
        own = move_keys(memory, source, action, target)
        count = whole.traffic.shared_out(memory, own, probability)
        risk = whole.traffic.risks(memory, cells, own, probability)
    return LabelledMDP(
        n_states=memory.n_states,
        source=source,
        action=action,
        target=target,
        probability=probability,
        reward=joined(lambda b: b.found.reward),
        samples=np.rint(samples).astype(np.int64),
        endings=endings,
        alphabet=alphabet,
        event=event,
        count=count,
        risk=risk,
        end_probability=ending_shares(endings, source, target, probability, memory.n_states),
        may_stop=np.arange(memory.n_states) != INITIAL,
        abstraction=projection,
        shared=_parameters(part, [batch.found.entries for batch in batches], order),
    )


class _Batch(NamedTuple):
    source: Ints
    target: Ints
    found: Expansion


def _reachable(model: Model) -> Iterator[_Batch]:
    """The first observations, and then the steps, breadth first."""
    memory, actions = model.memory, model.form.of_actions
    states, found = np.array([INITIAL]), starts_of(model)
    waiting, reached, size = states[:0], np.zeros(memory.n_states, bool), 0
    while True:
        source, rows = states[found.choice // len(actions)], found.steps.rows
        target = memory.states_of(memory.advance(memory.slots_of(source), rows))
        yield _Batch(source, target, found)
        check_transitions(size := size + len(target))
        new = np.unique(target[~reached[target]])
        reached[new], waiting = True, np.append(waiting, new)
        if not len(waiting):
            return
        states, waiting = np.split(waiting, [BATCH // len(actions) + 1])
        found = steps_from(model, memory.slots_of(states), actions)


def _parameters(model: Model, taken: list[list[Ints]], order: Ints) -> Parameters:
    """Each conditional's frequencies, and the transitions that each is a factor of."""
    tables, place = [each.entries for each in (*model.first, *model.outcomes)], np.argsort(order)
    n_starts = len(taken[0][0]) if taken[0] else 1
    used = [*taken[0], *map(np.concatenate, zip(*taken[1:], strict=True))]
    contexts = [table.distributions.owner for table in tables]
    first_entry = np.cumsum([0, *map(len, contexts)])
    first_context = np.cumsum([0, *(len(table.samples) for table in tables)])
    n_used = first_context[-2] + contexts[-1][-1] + 1
    transitions = [place[:n_starts]] * len(model.first) + [place[n_starts:]] * len(model.outcomes)
    sources = (np.arange(len(table.samples)) * (not table.share_errors) for table in tables)
    return Parameters(
        np.concatenate(transitions),
        np.concatenate(list(map(np.add, used, first_entry))),
        np.concatenate(list(map(np.add, contexts, first_context))),
        np.concatenate([table.probability for table in tables]),
        np.concatenate([table.samples[own] for table, own in zip(tables, contexts, strict=True)]),
        np.concatenate(list(map(np.add, sources, first_context)))[:n_used],
    )


@dataclass(frozen=True, eq=False)
class _Projection(Abstraction):
    """A column that was dropped is shown with its commonest label."""

    whole: Model
    part: Model

    @cached_property
    def columns(self) -> list[int]:
        kept = {place for each in self.part.outcomes for place in each.targets}
        return [column for column, place in enumerate(self.part.form.observations) if place in kept]

    def states(self, model_states: Ints) -> Ints:
        return self.part.memory.projected(self.whole.memory, model_states)

    def model_states(self, states: Ints) -> Ints:
        slots = np.zeros((len(states), len(self.whole.memory.slots)), np.int32)
        slots[:, self._places] = self.part.memory.slots_of(states)
        return np.where(states == INITIAL, INITIAL, self.whole.memory.states_of(slots))

    def observation(self, label: Label) -> Label:
        columns = self.part.alphabet.schema.observations
        codes = self._filled(np.array([columns.encode(label)]))[0].tolist()
        return columns.decode(codes) if min(codes) >= 0 else label

    def events(self, rows: Ints) -> tuple[Alphabet, Ints]:
        """An alphabet that has the log's labels and the rows' steps, and each row's event."""
        form = self.part.form
        logged, columns = form.alphabet, form.alphabet.schema.observations
        seen = self._filled(np.vstack([rows[:, form.observations], columns.codes]))
        number = np.zeros(len(seen), np.int64)
        for codes in seen.T:
            number = np.unique(number * (codes.max() + 1) + codes, return_inverse=True)[1]
        labels = list(map(columns.decode, seen[np.unique(number, True)[1]].tolist()))
        by_text = dict(sorted((text(label), i) for i, label in enumerate(labels)))
        code = {spelling: code for code, spelling in enumerate(by_text)}
        observation = np.array([code[text(label)] for label in labels])[number[: len(rows)]]
        is_step = rows[:, form.action] >= 0
        shape = (len(logged.actions), len(code), len(logged.rewards))
        parts = rows[is_step, form.action], observation[is_step], rows[is_step, form.reward]
        steps, index = np.unique(np.ravel_multi_index(parts, shape), return_inverse=True)
        event = len(steps) + observation
        event[is_step] = index
        triples = tuple(map(tuple, np.transpose(np.unravel_index(steps, shape)).tolist()))
        observations = tuple(labels[i] for i in by_text.values())
        return replace(logged, observations=observations, steps=triples), event

    def _filled(self, codes: Ints) -> Ints:
        first = self.whole.form.observations[0]
        for each in self.whole.outcomes:
            if each not in self.part.outcomes:
                entries = each.entries  # of which context 0 is the widest
                commonest = entries.probability[: entries.bounds[1]].argmax()
                codes[:, np.subtract(each.targets, first)] = entries.codes[commonest]
        return codes

    @cached_property
    def _places(self) -> list[int]:
        return self.part.memory.places_in(self.whole.memory)
