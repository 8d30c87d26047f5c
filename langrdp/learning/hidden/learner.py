"""The learner: search a sample for hidden states, finish on the whole, and round the beliefs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import cycle, islice
from math import inf

import numpy as np

from langrdp.episodes.log import Log
from langrdp.learning.hidden.em import Fit
from langrdp.learning.hidden.ensemble import Ensemble
from langrdp.learning.hidden.grid import Grid, coarsest_grid
from langrdp.learning.hidden.large import LEAST_STATES, affordable_size, improved, started
from langrdp.learning.hidden.rollouts import rollouts
from langrdp.learning.hidden.sizes import Candidate, Search, Validation, last_observation
from langrdp.learning.hidden.structure import Beliefs
from langrdp.learning.options import Options
from langrdp.learning.part import NothingFoundError, Part
from langrdp.learning.sample import Sample
from langrdp.learning.selection.holdout import SAMPLE_STEPS, holdouts, subsample
from langrdp.learning.selection.losses import NEGLIGIBLE
from langrdp.model.tables.sketch import MOST_SKETCHED, Sketch

WEIGHTS = (40.0, 10.0, 160.0, 40.0)  # of the POMDP form, in each restart
# Where that size still gains so many nats a step, many states are fitted at once.
LAST_GROWN, STILL_GAINING = 24, 0.003
SKETCHED_SHARE = 0.9  # of the gain: enough for a picture
HARMLESS, HARMLESS_TO_PLANS = 5e-4, 1e-4  # nats a step that a grid may lose; plans seek its errors

# Budgets of work, which effort scales.
RESTARTS = 4
HELD_OUT_EVENTS, GRID_EVENTS = 20_000, 60_000
RESTARTED_EVENTS = 10_000  # a sample this small is worth restarts even in a fold
REFIT_WORK, LEAST_ROUNDS, MOST_ROUNDS = 2**30, 4, 200  # the work is in steps × pairs of states
GRID_WORK, GRID_CELLS = 2**29, 2**24  # moves × pairs of beliefs; beliefs × horizon, to plan


@dataclass(frozen=True)
class Hidden:
    """Without a `start`, a search only has to be judged against other learners', and does less."""

    options: Options
    name = "beliefs about a hidden state"

    def search(self, part: Part, start: Beliefs | None = None) -> Beliefs:
        alphabet, rng, thorough = part.log.alphabet, np.random.default_rng(0), start is not None
        most_steps = SAMPLE_STEPS * max(self.options.effort, 1)
        if (holdout := next(holdouts(part, most_steps), None)) is None:
            raise NothingFoundError("the log is too small to choose a number of hidden states")
        sample = Sample.of(holdout.training)
        held_out = Sample.of(replace(part, fold=holdout.held_out)).head(HELD_OUT_EVENTS).events
        validation = Validation(alphabet, held_out, holdout.after)
        seed = Fit.of_one_state(holdout.training, sample.events, WEIGHTS[0])
        seeds = [replace(seed, weight=weight) for weight in WEIGHTS]
        search = Search(sample.events, validation, rng, self.options)
        if start and (fit := start.ensemble.fits[0]).size >= LEAST_STATES:
            candidates = [*search.grown(seeds[:1], MOST_SKETCHED), improved(search, fit)]
        else:
            candidates = _candidates(search, seeds, thorough)
        if not candidates:
            raise NothingFoundError("hidden states predict no better than the last observation")
        best = validation.smallest(candidates[1:])
        fits = validation.kept(best)
        if thorough or best.size < LEAST_STATES:
            fits = _finished(
                fits, part, len(sample.events) if thorough else inf, self.options.effort
            )
        grid = self._grid(Ensemble(fits), sample, part.log, thorough, rng)
        return Beliefs(Ensemble(fits), grid, _sketch(candidates, best, fits))

    def _grid(
        self, ensemble: Ensemble, sample: Sample, log: Log, thorough: bool, rng: np.random.Generator
    ) -> Grid:
        alphabet, effort = log.alphabet, self.options.effort
        events = sample.head(inf if thorough else GRID_EVENTS).events
        tolerance, work = HARMLESS, effort * GRID_WORK * max(len(events) / GRID_EVENTS, 1)
        if thorough and len(alphabet.actions) > 1 and len(alphabet.rewards) > 1:
            events = np.append(events, rollouts(ensemble.fits[0], log.horizon, rng))
            tolerance = HARMLESS_TO_PLANS
        limits = (work / alphabet.first_move) ** 0.5, GRID_CELLS / log.horizon, len(events) / 4
        affordable = max(min(limits) / (1 if thorough else 3), 32)
        return coarsest_grid(
            ensemble, events, int(min(self.options.max_states, affordable)), tolerance, rng
        )


def _candidates(search: Search, seeds: list[Fit], thorough: bool) -> list[Candidate]:
    """One for each size that was tried, or none if the last observation does as well."""
    sample, validation, _, options = search
    may_be_large = affordable_size(seeds[0].alphabet, sample) > 0
    restarts = max(round(RESTARTS * options.effort**0.5), 1) if thorough else 1
    most = LAST_GROWN if may_be_large else inf
    candidates = search.grown(list(islice(cycle(seeds), restarts)), most)
    simple = min(candidates[0].loss, validation.judge([last_observation(seeds[0], sample)]).loss)
    if validation.smallest(candidates).loss > simple - NEGLIGIBLE:
        return []
    if candidates[-1].size == most and candidates[-1].loss < candidates[-2].loss - STILL_GAINING:
        return [*candidates, started(search, seeds[0])]
    # Where the last two fits disagree, one alone would undersell the mean of several.
    lasts = [each.fits[0] for each in candidates[-2:]]
    if not thorough and len(sample) < RESTARTED_EVENTS and validation.judge(lasts).averaging_helps:
        pairs = zip(candidates, search.grown(seeds[1:3]), strict=False)
        return [validation.judge(a.fits + b.fits) for a, b in pairs]
    return candidates


def _finished(fits: list[Fit], part: Part, n_events: float, effort: float) -> list[Fit]:
    """After EM on as much of a part as the budget allows. Small fits can afford to converge."""
    pairs = len(fits) * fits[0].size ** 2 / effort
    whole = subsample(part, max(REFIT_WORK / max(pairs, 256 / effort), SAMPLE_STEPS))
    rounds = min(REFIT_WORK / 32 / pairs / n_events, MOST_ROUNDS * effort)
    for _ in range(max(int(rounds), LEAST_ROUNDS)):
        fits = [fit.refitted(whole) for fit in fits]
    return fits


def _sketch(candidates: list[Candidate], best: Candidate, fits: list[Fit]) -> Sketch:
    """The smallest fit that keeps most of the gain, of those that a picture can hold."""
    none = candidates[0].loss
    small = [each for each in candidates[1:] if each.size <= min(best.size, MOST_SKETCHED)]
    saved = none - np.array([each.losses[0] for each in small])
    shares = np.clip(saved / max(none - best.loss, NEGLIGIBLE), 0, 1)
    place = int(np.minimum(shares, SKETCHED_SHARE).argmax())
    fit = fits[0] if small[place] is best else small[place].fits[0]
    counts = np.concatenate([fit.steps, fit.counts[len(fit.steps) :]])
    return Sketch.of(fit.alphabet, counts, shares[place], best.size, len(fits))
