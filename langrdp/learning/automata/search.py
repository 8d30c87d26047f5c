"""Find a probable cyclic automaton: questions propose large changes, and edits small ones."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TypeAlias

from langrdp.core.arrays import Ints
from langrdp.core.progress import Progress
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.automata.annealing import Annealer
from langrdp.learning.automata.constants import (
    BATCH,
    FINALISTS,
    GROWTH_ROUNDS,
    MAX_CELLS,
    MAX_STATES,
    MERGING,
    PATIENCE,
    TEMPER,
)
from langrdp.learning.automata.edits import Edit, bits, merges, redirections, splits
from langrdp.learning.automata.hypothesis import Hypothesis, Scorer
from langrdp.learning.automata.questions.clustering import grow, recluster
from langrdp.learning.search.editing import Neighbourhood, best, improve, improves

Kind: TypeAlias = Callable[[Hypothesis], Iterator[Edit]]


class Search:
    """Its budgets count events run through an automaton, so a model owes nothing to the machine."""

    def __init__(self, budget: float, progress: Progress, merging: float = MERGING) -> None:
        self._total, self._progress = budget, progress
        self._left = {"edits": budget, "merges": merging}
        # The cheapest first.
        self._edits: list[Neighbourhood[Hypothesis]] = [
            Neighbourhood(partial(self._sweep, kind)) for kind in (merges, redirections, splits)
        ]
        self._reclustering = Neighbourhood[Hypothesis](self._reclustered, PATIENCE)
        self._all = [*self._edits, self._reclustering, Neighbourhood(self._with_a_bit)]

    def explore(self, scorer: Scorer, effort: float, *known: Ints) -> Hypothesis:
        """The best of several starts, improved for as long as that works."""
        alphabet, grown = scorer.log.alphabet, [grow(scorer, GROWTH_ROUNDS)]
        if is_small(1 + len(alphabet.observations), alphabet):
            grown.insert(0, scorer.forgetful(sees=True))
        starts = [scorer.forgetful(), *map(scorer.fit, known)]
        starts += [improve(start, self._reclustering) for start in grown]
        distinct = {round(fit.score, 6): fit for fit in starts}.values()
        annealing = Neighbourhood[Hypothesis](partial(self._annealed, Annealer(scorer, effort)))
        return improve(best(*map(self._merged, distinct)), *self._all, annealing)

    def polish(self, fit: Hypothesis) -> Hypothesis:
        return improve(fit.tidy(), *self._all)

    def settle(self, fit: Hypothesis) -> tuple[Hypothesis, Hypothesis]:
        """Re-cluster and merge while that helps. Also give the last proposal, which did not."""
        while not fit.is_certain:
            self._report()
            proposal = recluster(fit)
            merged = self._merged(proposal)
            if not improves(merged, fit) and len(proposal.moves) > len(fit.moves):
                # A split may pay only one step later.
                merged = self._merged(recluster(proposal))
            if not improves(merged, fit):
                return fit, proposal
            fit = merged
        return (fit := self._merged(fit)), fit

    def _merged(self, fit: Hypothesis) -> Hypothesis:
        return improve(fit.tidy(), self._edits[0])

    def _reclustered(self, fit: Hypothesis) -> Iterator[Hypothesis]:
        self._report()
        size = len((proposal := recluster(fit)).moves)
        if size <= max(200, 4 * len(fit.moves)) and is_small(size, fit.alphabet):
            yield proposal

    def _sweep(self, kind: Kind, fit: Hypothesis) -> Iterator[Hypothesis]:
        """Try each edit alone, then take those that helped, the best first, if they still do."""
        self._report()
        trials = self._trials(fit, kind(fit), "merges" if kind is merges else "edits")
        gains = [(trial.score, edit) for edit, trial in trials if improves(trial, fit)]
        edited = fit
        for _, edit in sorted(gains, key=lambda gain: -gain[0]):
            trial = fit.scorer.fit(edit(edited.moves))
            edited = trial if improves(trial, edited) else edited
        if edited is not fit:
            yield edited.tidy()

    def _with_a_bit(self, fit: Hypothesis) -> Iterator[Hypothesis]:
        if not is_small(2 * len(fit.moves), fit.alphabet):
            return
        # Most of the copy's transitions will be merged away again, so it does not count yet.
        trials = self._trials(fit, bits(fit), "edits", keep=max(self._left["edits"] / 2, 0))
        by_likelihood = {round(trial.scores[0], 6): edit for edit, trial in trials}
        for key in sorted(by_likelihood)[-FINALISTS:]:
            yield improve(fit.scorer.fit(by_likelihood[key](fit.moves)).tidy(), *self._edits)

    def _annealed(self, annealer: Annealer, fit: Hypothesis) -> Iterator[Hypothesis]:
        """The best of so many tables would fit noise, unless it paid the whole of its prior."""
        rivals = (self._merged(fit.scorer.fit(moves)) for moves in annealer.tables(fit))
        yield max([fit, *rivals], key=lambda each: each.scores[0] + each.scores[1] / TEMPER)

    def _trials(
        self, fit: Hypothesis, edits: Iterator[Edit], budget: str, keep: float = 0
    ) -> Iterator[tuple[Edit, Hypothesis]]:
        """Each edit with its result, while more than `keep` of a budget is left."""
        cost = 15_000 + fit.scorer.n_events + 200 * len(fit.marked.keys) + 4 * fit.automaton.size
        most = min(BATCH, 2**20 // fit.automaton.size + 1)
        while (spare := self._left[budget] - keep) > 0:
            if not (batch := list(islice(edits, int(min(most, spare / cost + 1))))):
                return
            self._left[budget] -= cost * len(batch)
            yield from zip(batch, fit.scorer.fits([edit(fit.moves) for edit in batch]), strict=True)

    def _report(self) -> None:
        self._progress(
            "searching", int(self._total - max(self._left["edits"], 0)), int(self._total)
        )


def is_small(n_states: int, alphabet: Alphabet) -> bool:
    return n_states <= MAX_STATES and n_states * alphabet.n_events <= MAX_CELLS
