"""The learner of small memories over columns."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from math import inf, prod

from langrdp.core.progress import quietly
from langrdp.counting.stream import EVERYTHING
from langrdp.episodes.log import Log
from langrdp.learning.factored.budget import shrink
from langrdp.learning.factored.fitting import Trees
from langrdp.learning.factored.habits import add_habits
from langrdp.learning.factored.sample import STEPS_PER_LABEL, Sample
from langrdp.learning.factored.search import ForestSearch
from langrdp.learning.learner import Part, Structure
from langrdp.learning.options import Options
from langrdp.model.factored.compiler import MAX_LISTED
from langrdp.model.factored.rows import RowFormat
from langrdp.model.rdp import RDP
from langrdp.patterns.memories import MemoryTerm

SAMPLE_STEPS, STEPS_PER_MOVE = 250_000, 2_000  # the most that trees are grown on
MANY_OBSERVATIONS = 40


def is_narrow(log: Log) -> bool:
    """Whether observations are as well learned whole: one column with few labels, or an image."""
    columns, n = log.alphabet.schema.observations.columns, len(log.alphabet.observations)
    return (len(columns) == 1 and n <= MANY_OBSERVATIONS) or is_image(log)


def is_image(log: Log) -> bool:
    """Whether its columns could make countless observations, and only spell a few that recur."""
    form = RowFormat(log.alphabet)
    recur = STEPS_PER_LABEL * len(log.alphabet.observations) <= log.n_steps
    return recur and prod(map(form.size, form.observations)) > MAX_LISTED


def forgetful(part: Part) -> RDP:
    """Trees that know only the last observation."""
    return ForestSearch(_sample(part, 1), (), None, 1, quietly).trees(inf).fit(part)


def _sample(part: Part, effort: float) -> Sample:
    most = min(SAMPLE_STEPS, STEPS_PER_MOVE * part.log.alphabet.first_move)
    return Sample.of(part, most * max(effort, 1))


@dataclass(frozen=True)
class Factored:
    options: Options
    name: str = "small memories over columns"
    _searches: dict[Part, ForestSearch] = field(default_factory=dict)

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        search = self.searched(part).copy()
        shrink(search, self.options.max_states)
        forgets = set(search.used) <= set(search.latest.values()) and not search.given
        if forgets and start is None and is_narrow(part.log):
            return None  # a table says as much
        # Habits matter only to a plan, and so only in the model of the whole log.
        habits = add_habits(search, self.options.max_states) if part.fold == EVERYTHING else []
        return replace(search.trees(self.options.max_states), habits=tuple(habits))

    def searched(self, part: Part) -> ForestSearch:
        """With every memory that pays. Other learners consult it too, so it is made only once."""
        if part not in self._searches:
            options = self.options
            sample = _sample(part, options.effort)
            fresh = partial(
                ForestSearch, sample, options.given, options.extra, options.effort, options.progress
            )
            # The whole log need not be searched again, if a fold's memories leave no reward unsure.
            folds = list(self._searches.values()) * (part.fold == EVERYTHING)
            resumed = (fresh(dict(fold.found), set(fold.barred)) for fold in folds)
            if not (search := next((each for each in resumed if each.foretells_rewards), None)):
                for each in (searches := self.begun(fresh())):
                    each.add_memories(
                        for_observations=not is_image(part.log),
                        beside_merging=is_narrow(part.log) and not options.given,
                    )
                search = max(searches, key=_net_score)
            self._searches.clear()
            self._searches[part] = search
        return self._searches[part]

    def begun(self, search: ForestSearch) -> list[ForestSearch]:
        """The searches to make, given one that has found nothing yet."""
        return [search]

    def around(self, search: ForestSearch, memory: MemoryTerm) -> Trees | None:
        """Trees that use a memory from another learner, in place of those that were found."""
        noise = search.noise()
        telling = {term for column, term in search.latest.items() if column not in noise}
        search = replace(search, given=(*self.options.given, memory), found={}, barred=telling)
        shrink(search, self.options.max_states)
        return (
            search.trees(self.options.max_states)
            if search.n_states <= self.options.max_states
            else None
        )


def _net_score(search: ForestSearch) -> float:
    costs = (search.found[term].cost for term in search.used if term in search.found)
    return sum(grown.score for grown in search.grown.values()) - sum(costs)


@dataclass(frozen=True)
class Unbounded:
    """What `max_states` kept a factored model from being. It cannot win, but it can be told of."""

    bounded: Factored
    name: str = "larger memories over columns"

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        search = self.bounded.searched(part)
        return search.trees(inf) if search.n_states > self.bounded.options.max_states else None
