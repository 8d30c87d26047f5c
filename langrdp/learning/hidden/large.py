"""Fit many hidden states at once.

Growing them by splits ends in poor optima past two dozen. Too many, started at random and then
merged, come several times nearer to the truth in less time.
"""

from dataclasses import replace
from math import ceil, isqrt

from langrdp.core.arrays import Ints
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.hidden.em import Fit, Schedule
from langrdp.learning.hidden.merging import merged
from langrdp.learning.hidden.sizes import (
    EVENTS_PER_PAIR,
    PATIENCE,
    SLIGHT,
    Candidate,
    Search,
)

LEAST_STATES, MOST_STATES = 64, 96  # with room for fewer, growing does as well
MOST_CELLS = 2**18  # events × pairs of states, which every update works through
WEIGHT = 3.0  # of the POMDP form: the logs that afford so many states need little of it
# Without noise, a rare transition that one batch lacks is lost for good.
FORMING = Schedule(updates=110, batch=4_000, step=1.0, averaged=0, noise=0.02)
SETTLING = Schedule(updates=32, batch=6_000, step=0.4, averaged=20, noise=0.001)
CYCLES = 4  # of merging and splitting
TRADED = 5  # about one state in so many is merged away at a time
LANES = 8  # sizes are multiples of this, which the processor works through at once


def affordable_size(alphabet: Alphabet, sample: Ints) -> int:
    """For this way of fitting, or 0."""
    size = isqrt(min(len(sample) // EVENTS_PER_PAIR, MOST_CELLS // alphabet.n_events))
    return min(size - size % LANES, MOST_STATES) if size >= LEAST_STATES else 0


def started(search: Search, seed: Fit) -> Candidate:
    sample, _, rng, options = search
    options.progress("fitting many hidden states", 0, 1)
    fit = replace(seed, weight=WEIGHT).scattered(affordable_size(seed.alphabet, sample), rng)
    return _settled(search, fit.trained(sample, FORMING.scaled(options.effort)))


def improved(search: Search, fit: Fit) -> Candidate:
    """Drop the needless states, which makes it cheap to trade others for new ones."""
    _, validation, rng, options = search
    tried = [validation.judge([fit])]
    while tried[0] is validation.smallest(tried) and tried[0].size > 2 * LANES:
        options.progress("merging hidden states", fit.size - tried[0].size, fit.size)
        tried.insert(0, _settled(search, _fewer(tried[0].fits[0])))
    best = latest = validation.smallest(tried)
    idle, cycles = 0, ceil(CYCLES * options.effort)
    for cycle in range(cycles):
        options.progress("trading hidden states", cycle, cycles)
        latest = _settled(search, _fewer(latest.fits[0]).split(best.size, rng))
        idle = 0 if latest.loss < best.loss - SLIGHT else idle + 1
        best = min(best, latest, key=lambda each: each.loss)
        if idle == PATIENCE:
            break
    return best


def _fewer(fit: Fit) -> Fit:
    return merged(fit, fit.size - LANES * max(round(fit.size / TRADED / LANES), 1))


def _settled(search: Search, fit: Fit) -> Candidate:
    first_batch = int(search.rng.integers(2**16))
    return search.validation.judge([fit.trained(search.sample, SETTLING, first_batch)])
