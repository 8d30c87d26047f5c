"""Find a probable cyclic automaton: questions propose large changes, and edits small ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.progress import Progress
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.automata.annealing import annealed
from langrdp.learning.automata.clustering import grow, recluster
from langrdp.learning.automata.constants import (
    BATCH,
    BETTER,
    FINALISTS,
    GROWTH_ROUNDS,
    LONGEST_WINDOW,
    MAX_CELLS,
    MAX_STATES,
    MERGING,
    MOST_ROUNDS,
    PATIENCE,
    TEMPER,
    UNSETTLED,
)
from langrdp.learning.automata.edits import Edit, bits, merges, redirections, splits
from langrdp.learning.automata.hypothesis import Hypothesis, Sample

Kind: TypeAlias = Callable[[Hypothesis], Iterator[Edit]]
Proposal: TypeAlias = Callable[[Hypothesis], Hypothesis]


def best(*fits: Hypothesis) -> Hypothesis:
    return max(fits, key=lambda fit: fit.score)


def improves(rival: Hypothesis, fit: Hypothesis) -> bool:
    return rival.score > fit.score + BETTER


def improve(fit: Hypothesis, proposals: Sequence[Proposal]) -> Hypothesis:
    """Take whatever raises the score, and then go back to the first kind of proposal."""
    fit, turn = fit.tidy(), 0
    while turn < len(proposals):
        rival = proposals[turn](fit)
        fit, turn = (rival, 0) if improves(rival, fit) else (fit, turn + 1)
    return fit


def unsettles(proposal: Hypothesis, fit: Hypothesis) -> bool:
    """Whether the questions tell many more states apart than the automaton has."""
    return len(proposal.moves) > UNSETTLED * len(fit.moves)


@dataclass
class Budget:
    """Its unit is one event run through an automaton.

    No clock is read, so the same log gives the same model on any machine.
    """

    left: float

    def trials(
        self, fit: Hypothesis, edits: Iterator[Edit], keep: float = 0
    ) -> Iterator[tuple[Edit, Hypothesis]]:
        """Each edit with its result, while more than `keep` is left."""
        cost = 15_000 + fit.sample.n_events + 200 * len(fit.marked.keys) + 4 * fit.automaton.size
        most = min(BATCH, 2**20 // fit.automaton.size + 1)
        while batch := list(islice(edits, int(min(most, max((self.left - keep) / cost + 1, 0))))):
            self.left -= cost * len(batch)
            yield from zip(batch, fit.sample.fits([edit(fit.moves) for edit in batch]), strict=True)


class Search:
    def __init__(self, budget: float, progress: Progress, merging: float = MERGING) -> None:
        self._total, self._progress = budget, progress
        self._budget, self._merging = Budget(budget), Budget(merging)
        # The cheapest first.
        self._edits = [partial(self._sweep, kind) for kind in (merges, redirections, splits)]
        self._proposals: list[Proposal] = [*self._edits, self.climb, self._add_bit]

    def explore(self, sample: Sample, effort: float, *known: Ints) -> Hypothesis:
        """The best of several starts, improved for as long as that works."""
        starts = [sample.remembering(0), *map(sample.fit, known)]
        n = len(sample.log.alphabet.observations)
        windows = [
            k
            for k in range(1, LONGEST_WINDOW + 1)
            if is_small(n**k + n ** (k - 1), sample.log.alphabet)
        ]
        if windows:
            starts.append(self.climb(sample.remembering(1)))
        starts.append(self.climb(grow(sample, GROWTH_ROUNDS)))
        starts.append(best(*starts, *map(sample.remembering, windows[1:])))
        distinct = {round(fit.score, 6): fit for fit in starts}.values()
        anneal = partial(self._anneal, effort, np.random.default_rng(0))
        return improve(best(*map(self._merged, distinct)), [*self._proposals, anneal])

    def polish(self, fit: Hypothesis) -> Hypothesis:
        return improve(fit, self._proposals)

    def climb(self, fit: Hypothesis) -> Hypothesis:
        """Re-cluster again and again. The way to a better automaton may lead through worse ones."""
        top, stale, seen = fit, 0, set[float]()
        while stale < PATIENCE and len(seen) < MOST_ROUNDS and round(fit.score, 6) not in seen:
            seen.add(round(fit.score, 6))
            self._report()
            fit = recluster(fit)
            exploded = len(fit.moves) > max(200, 4 * len(top.moves))
            if exploded or not is_small(len(fit.moves), fit.alphabet):
                break
            top, stale = (fit, 0) if improves(fit, top) else (top, stale + 1)
        return top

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
        return improve(fit, self._edits[:1])

    def _sweep(self, kind: Kind, fit: Hypothesis) -> Hypothesis:
        """Try each edit alone, then take those that helped, the best first, if they still do."""
        self._report()
        budget = self._merging if kind is merges else self._budget
        if budget.left <= 0:
            return fit
        gains = [(trial.score - fit.score, edit) for edit, trial in budget.trials(fit, kind(fit))]
        edited = fit
        for _, edit in sorted((x for x in gains if x[0] > BETTER), key=lambda x: -x[0]):
            trial = fit.sample.fit(edit(edited.moves))
            edited = trial if improves(trial, edited) else edited
        return fit if edited is fit else edited.tidy()

    def _add_bit(self, fit: Hypothesis) -> Hypothesis:
        if self._budget.left <= 0 or not is_small(2 * len(fit.moves), fit.alphabet):
            return fit
        # Most of the copy's transitions will be merged away again, so it does not count yet.
        trials = self._budget.trials(fit, bits(fit), keep=self._budget.left / 2)
        by_likelihood = {round(trial.scores[0], 6): edit for edit, trial in trials}
        finalists = [by_likelihood[key](fit.moves) for key in sorted(by_likelihood)[-FINALISTS:]]
        return best(fit, *(improve(fit.sample.fit(moves), self._edits) for moves in finalists))

    def _anneal(self, effort: float, rng: np.random.Generator, fit: Hypothesis) -> Hypothesis:
        """The best of so many tables would fit noise, unless it paid the whole of its prior."""
        rivals = (self._merged(fit.sample.fit(moves)) for moves in annealed(fit, effort, rng))
        return max([fit, *rivals], key=lambda each: each.scores[0] + each.scores[1] / TEMPER)

    def _report(self) -> None:
        self._progress("searching", int(self._total - max(self._budget.left, 0)), int(self._total))


def is_small(n_states: int, alphabet: Alphabet) -> bool:
    return n_states <= MAX_STATES and n_states * alphabet.n_events <= MAX_CELLS
