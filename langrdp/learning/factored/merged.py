"""State merging on just the columns that matter, with its automaton as one more memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.episodes.categorical import Categorical
from langrdp.episodes.coding import Draft
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.keys import mix
from langrdp.languages.memories import column_names, step_pattern
from langrdp.learning.factored.fitting import Trees
from langrdp.learning.factored.learner import MANY_OBSERVATIONS, Factored, is_narrow
from langrdp.learning.factored.sample import Sample
from langrdp.learning.learner import Learner, Part, Structure
from langrdp.model.tabular.automaton import Automaton
from langrdp.patterns.terms import Domain, Term

MOST_COMBINATIONS = 2**12  # of the telling columns' labels, for such a memory to be a table
MOST_STATES = 500  # of an automaton that is used as a memory


@dataclass(frozen=True)
class OnTellingColumns:
    """A learner of whole observations, spared the columns of noise and the jobs that it would lose.

    It would lose in a large world that is seen in full, where it has to learn movement afresh at
    each stage of the task.
    """

    learner: Learner
    factored: Factored
    combines: bool = False  # whether its automaton may be combined with trees for the columns

    @property
    def name(self) -> str:
        return self.learner.name

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        alphabet = part.log.alphabet
        if (start and not isinstance(start, Trees)) or is_narrow(part.log):
            return self.learner.search(part, start)
        search = self.factored.searched(part)
        noise, form = search.noise(), search.sample.form
        telling = [column for column in form.observations if column not in noise]
        rows = search.sample.rows[:, telling or form.observations]
        kinds, kind = np.unique(rows, axis=0, return_inverse=True)
        if search.seen_in_full and len(kinds) > MANY_OBSERVATIONS:
            return None
        if search.foretells_rewards and search.bearing.remembers and not search.is_steered:
            return None  # no automaton could lead to a better plan
        has_noise = any(form.size(column) > 1 for column in noise)
        if not (has_noise and telling) or prod(map(form.size, telling)) > MOST_COMBINATIONS:
            return self.learner.search(part) if not start else None
        log = _projected(search.sample, kind.ravel(), len(kinds), part.log.horizon)
        with open_shards(log) as shards:
            projected = Part(log, shards, replace(EVERYTHING, by_group=False))
            found = self.learner.search(projected) if self.combines else None
            automaton = found and found.fit(projected).memory
        if (
            not isinstance(automaton, Automaton)
            or automaton.n_states > MOST_STATES
            or not automaton.remembers
        ):
            return None
        names = column_names(alphabet)

        def pattern(action: int, observation: int) -> Term:
            codes = kinds[automaton.alphabet.observations[observation]].tolist()
            labels = {
                names[c]: form.labels[c][code] for c, code in zip(telling, codes, strict=True)
            }
            if action >= 0:
                labels[Domain.A] = alphabet.actions[automaton.alphabet.actions[action]]
            return step_pattern(labels, alphabet)

        try:
            return self.factored.around(search, automaton.as_stages(pattern))
        except LimitError:
            return None


def _projected(sample: Sample, kind: Ints, n_kinds: int, horizon: int) -> Episodes:
    """The sample, with each action's code and each position's kind for their labels."""
    form, (events, bounds, _) = sample.form, sample.stream
    rows, is_step = sample.rows, sample.rows[:, form.action] >= 0

    def coded(codes: Ints, size: int) -> Categorical:
        return Categorical(np.arange(size), codes)

    draft = Draft.of(
        coded(kind[bounds[:-1]], n_kinds),
        coded(rows[is_step, form.action], form.size(form.action)),
        coded(kind[is_step], n_kinds),
        Categorical(np.array(form.alphabet.rewards), rows[is_step, form.reward]),
        lengths=np.diff(bounds) - 2,
        cut_off=events[bounds[1:] - 1] != form.alphabet.end_event,
        keys=mix(np.arange(len(bounds) - 1, dtype=np.uint64)),
    )
    return Episodes.from_draft(draft, horizon)
