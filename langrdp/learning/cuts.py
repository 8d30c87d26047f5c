"""Columns of numbers are cut into bins before a model is learned, by what the cuts predict."""

from collections.abc import Sequence
from math import floor, log, log10

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import log_marginals
from langrdp.core.labels import text
from langrdp.counting.relabelling import relabelled
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.bins import bin_labels, numbers_of
from langrdp.episodes.discreteness import FEW_FRACTIONS, FEW_LABELS, why_not_labels
from langrdp.episodes.log import Log
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.part import Part
from langrdp.learning.selection.holdout import SAMPLE_STEPS, holdouts

MARKS = 32  # the cuts are chosen among so many quantiles, and as many evenly spaced values
TAIL = 0.001  # of the values, at each end, that count as no more extreme than the rest
FEWEST_BINS, MOST_BINS = 3, 12  # a column may matter only beside others, so it always keeps some


def with_bins(log: Log, like: Alphabet | None = None) -> Log:
    """The log with its measurements cut: as those of `like` were, if they were."""
    log = binned_like(log, like) if like else log
    columns = log.alphabet.schema.observations
    many = (i for i, column in enumerate(columns.columns) if len(column.labels) > FEW_FRACTIONS)
    measured = {
        i: x
        for i in many
        if not columns.columns[i].ranges
        and (x := numbers_of(columns.columns[i].labels)) is not None
    }
    if not (measured := {i: x for i, x in measured.items() if _may_be_cut(log, i, x)}):
        return log
    with open_shards(log) as shards:
        whole = Part(log, shards, EVERYTHING)
        part = next((holdout.training for holdout in holdouts(whole)), whole)
        sample = ColumnSample.of(part, SAMPLE_STEPS)
    labels = [list(column.labels) for column in columns.columns]
    for i, numbers in measured.items():
        if edges := _edges(sample, sample.form.observations[i], numbers):
            names = [*bin_labels(edges), None]
            labels[i] = [
                names[b] for b in np.where(np.isnan(numbers), -1, np.digitize(numbers, edges))
            ]
    rows = (
        (own[code] for own, code in zip(labels, codes, strict=True))
        for codes in columns.codes.tolist()
    )
    return relabelled(log, list(map(columns.shape.join, rows)), log.alphabet.observation_names)


def binned_like(log: Log, alphabet: Alphabet) -> Log:
    """The log with its numbers in the bins that a model has, if that has any."""
    own, wanted = log.alphabet.schema.observations, alphabet.schema.observations
    if log.alphabet == alphabet or not any(column.ranges for column in wanted.columns):
        return log
    labels = map(wanted.aligned, map(own.named, log.alphabet.observations))
    return relabelled(log, list(labels), alphabet.observation_names)


def _may_be_cut(log: Log, place: int, numbers: Floats) -> bool:
    labels = log.alphabet.schema.observations.columns[place].labels
    if np.nansum(numbers % 1):
        return why_not_labels(list(map(text, labels)), log.n_steps) is not None
    return len(labels) > FEW_LABELS


def _edges(sample: ColumnSample, column: int, numbers: Floats) -> list[float]:
    """The cuts that best predict the reward, the ending, the next step and the column's next value.

    There are none for whole numbers that are better left as the names of things.
    """
    form, rows = sample.form, sample.rows
    values = np.append(numbers, [np.nan, np.nan])[rows[:, column]]
    at = np.flatnonzero(~np.isnan(values))
    if len(at) < 2 or not np.ptp(values[at]):
        return []
    step = np.where(
        rows[:, form.action] < 0,
        -1,
        rows[:, form.action] * form.size(form.reward) + rows[:, form.reward],
    )
    targets = [step[at + 1], rows[at, form.reward], rows[at, form.ending]]
    shares = np.linspace(0, 1, MARKS + 1)[1:-1]
    low, high = np.quantile(values[at], [TAIL, 1 - TAIL])
    marks = np.append(np.quantile(values[at], shares, method="higher"), low + shares * (high - low))
    spread = np.ptp(np.quantile(values[at], [0.25, 0.75])) or np.ptp(values[at])
    marks = np.unique(marks.round(2 - floor(log10(spread))))
    marks = marks[(marks > values[at].min()) & (marks <= values[at].max())]
    fine = np.digitize(values[at], marks)
    following = values[at + 1].clip(low, high)
    n = len(marks) + 1
    cuts, evidence = _partition(_by_run(fine, targets, following, n))
    if not np.nansum(numbers % 1):
        codes, width = rows[at, column], len(numbers)
        apart = sum(_evidence(_counts(codes, each, width)).sum() for each in targets)
        apart += _of_means(*_moments(codes, following, width, fine)).sum()
        if not cuts or apart > evidence:
            return []
    if len(cuts) + 1 < FEWEST_BINS:
        cuts = sorted({*cuts, *(np.arange(1, FEWEST_BINS) * len(marks) // FEWEST_BINS).tolist()})
    return [float(marks[cut]) + 0.0 for cut in cuts] if len(marks) else [float(values[at].max())]


def _by_run(fine: Ints, targets: Sequence[Ints], following: Floats, n: int) -> Floats:
    """The evidence for making one bin of the fine ones from each start to each stop."""
    starts, stops = np.triu_indices(n + 1, 1)

    def in_runs(tallies: Floats) -> Floats:
        sums = np.concatenate([0 * tallies[:1], tallies.cumsum(axis=0)])
        return np.asarray(sums[stops] - sums[starts])

    scores = np.full((n + 1, n + 1), -np.inf)
    scores[starts, stops] = _of_means(*map(in_runs, _moments(fine, following, n, fine))) - log(n)
    for target in targets:
        scores[starts, stops] += _evidence(in_runs(_counts(fine, target, n)))
    return scores


def _moments(bins: Ints, following: Floats, n: int, fine: Ints) -> tuple[Floats, Floats]:
    """By bin: the next values' number, and their sum in units of the noise within fine bins."""
    known = ~np.isnan(following)
    values = following[known] - following[known].sum() / max(known.sum(), 1)
    means = np.bincount(fine[known], values) / np.maximum(np.bincount(fine[known]), 1)
    noise = np.sqrt(np.sum((values - means[fine[known]]) ** 2) / max(len(values) - len(means), 1))
    noise = max(noise, 1e-3 * np.abs(values).max(initial=0)) or 1
    counts, sums = (np.bincount(bins[known], weights, n) for weights in (None, values / noise))
    return counts.astype(float), sums.astype(float)


def _of_means(sizes: Floats, sums: Floats) -> Floats:
    """The evidence for each bin having a normal mean of its own."""
    return np.asarray(sums**2 / (sizes + 1) - np.log1p(sizes)) / 2


def _partition(scores: Floats) -> tuple[list[int], float]:
    """The cuts with the most evidence, by dynamic programming; and that evidence."""
    n, best, before = len(scores) - 1, [scores[0]], []
    for _ in range(MOST_BINS - 1):
        totals = best[-1][:, None] + scores
        best.append(totals.max(axis=0))
        before.append(totals.argmax(axis=0))
    n_cuts, cuts = int(np.argmax([each[n] for each in best])), [n]
    for choice in reversed(before[:n_cuts]):
        cuts.append(int(choice[cuts[-1]]))
    return [cut - 1 for cut in cuts[:0:-1]], float(best[n_cuts][n])


def _counts(bins: Ints, target: Ints, n: int) -> Floats:
    """By bin and outcome. Those past the first few hundred share places."""
    outcomes = np.unique(target[target >= 0], return_inverse=True)[1] % 256
    width = int(outcomes.max(initial=0)) + 1
    cells = bins[target >= 0].astype(np.int64) * width + outcomes
    return np.bincount(cells, minlength=n * width).reshape(n, width).astype(float)


def _evidence(counts: Floats) -> Floats:
    """Of each row, under a Dirichlet around the frequencies of all."""
    n, width = counts.shape
    prior = np.tile((counts.sum(axis=0) + 1) / (counts.sum() + width), n)
    return log_marginals(counts.ravel(), prior, float(width), np.arange(n + 1) * width)
