"""Find a probable cyclic automaton: questions propose large changes, and edits small ones."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from math import inf
from typing import TypeAlias

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.automata.annealing import Annealer
from langrdp.learning.automata.constants import (
    BATCH,
    FINALISTS,
    LEAST_REDIRECTED,
    LEAST_SPLIT,
    MAX_CELLS,
    MAX_STATES,
    MERGING,
    NEW_STATE,
    PATIENCE,
    SCORED_BITS,
    TEMPER,
)
from langrdp.learning.automata.edits import Edit, bits, merges, redirections, splits
from langrdp.learning.automata.hypothesis import Hypothesis, Scorer, Trials
from langrdp.learning.automata.questions.clustering import recluster
from langrdp.learning.options import Options
from langrdp.learning.search.editing import Neighbourhood, best, improve, improves

Kind: TypeAlias = Callable[[Hypothesis], Iterator[Edit]]


class Search:
    """Its budgets count events run through an automaton, so a model owes nothing to the machine."""

    def __init__(self, budget: float, options: Options, merging: float = MERGING) -> None:
        self._total, self._effort, self._progress = budget, options.effort, options.progress
        self._left = {"edits": budget, "merges": merging * options.effort}
        # The cheapest first.
        self._edits: list[Neighbourhood[Hypothesis]] = [
            Neighbourhood(partial(self._sweep, merges, -inf)),
            Neighbourhood(partial(self._sweep, redirections, LEAST_REDIRECTED)),
            Neighbourhood(partial(self._sweep, splits, LEAST_SPLIT)),
        ]
        self._reclustering = Neighbourhood[Hypothesis](self._reclustered, PATIENCE)
        self._all = [*self._edits, self._reclustering, Neighbourhood(self._with_a_bit)]

    def explore(self, scorer: Scorer, *known: Ints) -> Hypothesis:
        """The best of several starts, improved for as long as that works."""
        alphabet, starts = scorer.log.alphabet, [scorer.forgetful(), *map(scorer.fit, known)]
        sees = is_small(1 + len(alphabet.observations), alphabet)
        starts.append(improve(scorer.forgetful(sees=sees), self._reclustering))
        distinct = {round(fit.score, 6): fit for fit in starts}.values()
        annealer = Annealer(scorer, self._effort)
        annealing = Neighbourhood[Hypothesis](partial(self._annealed, annealer))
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
        if self._left["merges"] <= 0:
            return
        size = len((proposal := recluster(fit)).moves)
        self._left["merges"] -= 20 * size * len(fit.answers.keys)
        if size <= max(200, 4 * len(fit.moves)) and is_small(size, fit.alphabet):
            yield proposal

    def _sweep(self, kind: Kind, least: float, fit: Hypothesis) -> Iterator[Hypothesis]:
        """Try each edit alone, then take those that helped, the best first, if they still do."""
        self._report()
        gains = []
        for edits, trials in self._trials(fit, kind(fit), "merges" if kind is merges else "edits"):
            hopeful = np.flatnonzero(trials.rough_likelihoods() - fit.rough_likelihood > least)
            scored = ((trials[i], edits[i]) for i in hopeful.tolist())
            gains += [(trial.score, edit) for trial, edit in scored if improves(trial, fit)]
        edited = fit
        for _, edit in sorted(gains, key=lambda gain: -gain[0]):
            trial = fit.scorer.fit(edit(edited.moves))
            edited = trial if improves(trial, edited) else edited
        if edited is not fit:
            yield edited.tidy()

    def _with_a_bit(self, fit: Hypothesis) -> Iterator[Hypothesis]:
        if not is_small(2 * len(fit.moves), fit.alphabet) or fit.rough_likelihood > -NEW_STATE:
            return
        found: dict[float, Edit] = {}
        for edits, trials in self._trials(fit, bits(fit), "edits", max(self._left["edits"] / 2, 0)):
            found.update(zip(trials.rough_likelihoods().round(6).tolist(), edits, strict=True))
        hopeful = [found[key](fit.moves) for key in sorted(found)[-SCORED_BITS:]]
        # Most of the copy's transitions will be merged away again, so their prior waits.
        scored = map(fit.scorer.trials(hopeful).__getitem__, range(len(hopeful))) if hopeful else ()
        for trial in sorted(scored, key=lambda trial: trial.scores[0])[-FINALISTS:]:
            if trial.scores[0] > fit.scores[0]:
                yield improve(trial.tidy(), *self._edits)

    def _annealed(self, annealer: Annealer, fit: Hypothesis) -> Iterator[Hypothesis]:
        """The best of so many tables would fit noise, unless it paid the whole of its prior."""
        rivals = (self._merged(fit.scorer.fit(moves)) for moves in annealer.tables(fit))
        yield max([fit, *rivals], key=lambda each: each.scores[0] + each.scores[1] / TEMPER)

    def _trials(
        self, fit: Hypothesis, edits: Iterator[Edit], budget: str, keep: float = 0
    ) -> Iterator[tuple[list[Edit], Trials]]:
        """Batches of edits with their results, while more than `keep` of a budget is left."""
        cost = 15_000 + fit.scorer.n_events + 200 * len(fit.marked.keys) + 4 * fit.automaton.size
        most = min(BATCH, 2**20 // fit.automaton.size + 1)
        while (spare := self._left[budget] - keep) > 0:
            if not (batch := list(islice(edits, int(min(most, spare / cost + 1))))):
                return
            self._left[budget] -= cost * len(batch)
            yield batch, fit.scorer.trials([edit(fit.moves) for edit in batch])

    def _report(self) -> None:
        self._progress(
            "searching", int(self._total - max(self._left["edits"], 0)), int(self._total)
        )


def is_small(n_states: int, alphabet: Alphabet) -> bool:
    return n_states <= MAX_STATES and n_states * alphabet.n_events <= MAX_CELLS
