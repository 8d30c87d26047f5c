"""The learner of small memories over columns."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from typing import cast

from langrdp.core.errors import LangRDPError
from langrdp.counting.stream import EVERYTHING
from langrdp.languages.memories import check_memory
from langrdp.learning.factored.behavioural import add_behavioural
from langrdp.learning.factored.budget import shrink
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.search import ForestSearch, Proposal
from langrdp.learning.factored.trees.counting import Trees
from langrdp.learning.options import Options
from langrdp.learning.part import NothingFoundError, Part
from langrdp.learning.selection.holdout import SAMPLE_STEPS
from langrdp.model.rdp import RDP
from langrdp.model.registers.registers import Registers
from langrdp.patterns.memories import MemoryTerm, Stages

TREE_WORK = 1e6  # a few seconds
STEPS_PER_MOVE = 2_000  # the most that trees are grown on
# Nats for a register, or an arc, that an earlier search found: about half of what a new one pays.
KNOWN_COST = 4.0


def _sample(part: Part, options: Options) -> ColumnSample:
    most = min(SAMPLE_STEPS, STEPS_PER_MOVE * part.log.alphabet.first_move)
    sample = ColumnSample.of(part, most * max(options.effort, 1))
    of_actions = options.of == "actions"
    return replace(
        sample, of_actions=of_actions, reads_rewards=of_actions or part.log.alphabet.rewards_move
    )


@dataclass(frozen=True)
class Factored:
    options: Options
    goal_work: float  # of seeking stages, as `ForestSearch.add_memories` takes it
    other_work: float
    for_observations: bool = True  # whether memories are sought for those too
    beside_tables: bool = False  # whether a table of whole observations competes with it
    name: str = "small memories over columns"
    _searches: dict[Part, ForestSearch] = field(default_factory=dict)

    def search(self, part: Part, start: Trees | None = None) -> Trees:
        search, most_states = self.searched(part).copy(), self.options.max_states
        shrink(search, most_states)
        forgets = set(search.used) <= set(search.latest.values())
        if forgets and start is None and self.beside_tables:
            raise NothingFoundError("it found no memory, and a table says as much")
        # Those matter only to a plan, and so only in a model of the whole log's outcomes.
        is_planned_on = part.fold == EVERYTHING and not search.sample.of_actions
        return search.trees(
            most_states, add_behavioural(search, most_states) if is_planned_on else ()
        )

    def searched(self, part: Part) -> ForestSearch:
        """With every memory that pays. Others consult it too, so it is made only once."""
        if part not in self._searches:
            options, sample = self.options, _sample(part, self.options)
            begun = partial(
                ForestSearch, sample, options.given, options.extra, options.effort, options.progress
            )
            # The whole log's search goes on from a fold's. One fold's may not go on from another's,
            # which has seen the steps that it holds out.
            if folds := list(self._searches.values()) * (part.fold == EVERYTHING):
                searches = [
                    begun(dict(it.found), set(it.barred), dict(it.shortlisted)) for it in folds
                ]
            else:
                known = _known(options.start, begun())
                searches = [begun(known), begun()] if known else [begun()]
            for each in searches:
                if not (folds and each.foretells_rewards):
                    tree_work = TREE_WORK * options.share_of_work(part.log.n_steps)
                    work = self.goal_work, self.other_work, tree_work
                    each.add_memories(*work, for_observations=self.for_observations)
            self._searches.clear()
            self._searches[part] = max(searches, key=_net_score)
        return self._searches[part]


def _known(start: RDP | None, search: ForestSearch) -> dict[MemoryTerm, Proposal]:
    """The registers of an earlier log's model, at a lower price."""
    known = {}
    for part in start.memory.parts if start else ():
        for term in part.terms if isinstance(part, Registers) else ():
            if term not in (*cast(Registers, part).behavioural, *search.memories):
                with suppress(LangRDPError):  # it speaks of a label that this log lacks
                    check_memory([term], search.sample.form.alphabet)
                    size = len(term.arcs) if isinstance(term, Stages) else 1
                    known[term] = Proposal((term,), KNOWN_COST * size)
    return known


def _net_score(search: ForestSearch) -> float:
    costs = (search.found[term].cost for term in search.used if term in search.found)
    return sum(grown.score for grown in search.grown.values()) - sum(costs)


@dataclass(frozen=True)
class Unbounded:
    """Fitted only to report what `max_states` costs."""

    bounded: Factored
    name: str = "larger memories over columns"

    def search(self, part: Part, start: Trees | None = None) -> Trees:
        return self.bounded.searched(part).trees(inf)
