"""Find a probable cyclic automaton: questions propose large changes, and edits small ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import takewhile

from langrdp.core.arrays import Bools, Ints
from langrdp.core.progress import Progress
from langrdp.learning import edits
from langrdp.learning.cyclic import Fit, Sample, grow, recluster

MAX_CELLS = 2**24  # states × events
MAX_STATES = 2_000
MOST_ROUNDS = 16  # of re-clustering in one climb
PATIENCE = 3  # rounds without a better automaton
GROWTH_ROUNDS = 20
FINALISTS = 3  # bits of memory that are polished, of those tried
BETTER = 0.01  # nats


def best(*fits: Fit) -> Fit:
    return max(fits, key=lambda fit: fit.score)


@dataclass
class Search:
    """Edits are tried until the budget is spent. Its unit is one event run through an automaton.

    No clock is read, so the same log gives the same model on any machine.
    """

    budget: float
    progress: Progress
    spent: float = 0

    def explore(self, sample: Sample, *known: Fit) -> Fit:
        """The best of several starts, improved for as long as that works."""
        starts = [sample.remembering(last_observation=False), *known]
        if _fits(len(sample.log.alphabet.observations) + 1, sample):
            starts.append(self.climb(sample.remembering(last_observation=True)))
        starts.append(self.climb(grow(sample, GROWTH_ROUNDS)))
        distinct = {round(fit.score, 6): fit for fit in starts}.values()
        return self.improve(best(*(self.polish(fit, edits.merges) for fit in distinct)))

    def improve(self, fit: Fit) -> Fit:
        fit = self.polish(fit)
        while self.spent < self.budget:
            rival = self.polish(self.climb(fit))
            if rival.score < fit.score + BETTER:
                rival = self.add_bit(fit)
            if rival.score < fit.score + BETTER:
                break
            fit = rival
        return fit

    def climb(self, fit: Fit) -> Fit:
        """Re-cluster again and again. The way to a better automaton may lead through worse ones."""
        top, stale, seen = fit, 0, set[float]()
        while stale < PATIENCE and len(seen) < MOST_ROUNDS and round(fit.score, 6) not in seen:
            seen.add(round(fit.score, 6))
            self.progress("searching", int(min(self.spent, self.budget)), int(self.budget))
            fit = recluster(fit)
            if not _fits(len(fit.moves), fit.sample):
                break
            top, stale = (fit, 0) if fit.score > top.score + BETTER else (top, stale + 1)
        return top

    def polish(self, fit: Fit, *kinds: Callable[[Fit], Iterator[edits.Edit]]) -> Fit:
        """Take every edit that helps, going back to the cheapest kind whenever one did."""
        kinds, kind, fit = kinds or (edits.merges, edits.redirections, edits.splits), 0, fit.tidy()
        while kind < len(kinds) and self.spent < self.budget:
            edited = fit
            for edit in takewhile(self._affordable, kinds[kind](fit)):
                trial = self._trial(fit.sample, edit(edited.moves))
                edited = trial if trial.score > edited.score + BETTER else edited
            if edited is not fit and (edited := edited.tidy()).score > fit.score + BETTER:
                fit, kind = edited, 0
            else:
                kind += 1
        return fit

    def add_bit(self, fit: Fit) -> Fit:
        """Try remembering one more thing, such as a key that was taken, for any length of time."""
        if not _fits(2 * len(fit.moves), fit.sample):
            return fit

        def variant(rises: Bools, stays: Bools | bool) -> Fit:
            return self._trial(fit.sample, edits.with_bit(fit.moves, rises, stays))

        def promise(fit: Fit) -> float:
            return fit.scores[0]  # most of the copy's wiring will be merged away again

        def likeliest(trigger: Bools) -> Fit:
            toggled, reset = ~trigger, (trigger | ~reset for reset in edits.resets(fit))
            return max((variant(trigger, stays) for stays in (True, toggled, *reset)), key=promise)

        # Half of what is left goes on trying bits, and the rest on polishing the finalists.
        limit = (self.spent + self.budget) / 2
        tried = map(likeliest, takewhile(lambda _: self.spent < limit, edits.triggers(fit)))
        finalists = nlargest(FINALISTS, tried, key=promise)
        return best(fit, *map(self.polish, finalists))

    def _affordable(self, _: object) -> bool:
        return self.spent < self.budget

    def _trial(self, sample: Sample, moves: Ints) -> Fit:
        trial = Fit(sample, moves)
        self.spent += 15_000 + sample.n_events + 150 * len(trial.counts.keys) + 3 * moves.size
        return trial


def _fits(n_states: int, sample: Sample) -> bool:
    return n_states <= MAX_STATES and n_states * sample.log.alphabet.n_events <= MAX_CELLS
