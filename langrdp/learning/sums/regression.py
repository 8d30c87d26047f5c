"""A multinomial logit with a Gaussian prior on its weights, and the choice of its terms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from langrdp.core.arrays import Floats, Ints

PRECISION = 1 / 9  # of the prior: a weight is about ±3, on a regressor of about ±1
MOST_ITERATIONS, MOST_ROUNDS, MOST_TERMS = 30, 4, 24
CONVERGED = 1e-3  # nats


class Fit(NamedTuple):
    weights: Floats
    evidence: float  # the log marginal likelihood, by Laplace's approximation
    covariance: Floats
    robust: Floats  # the same, by the sandwich formula over clusters


@dataclass(frozen=True, eq=False)
class Regression:
    design: Floats  # by step, label but the first, and weight
    labels: Ints
    clusters: Ints  # from 0

    def fit(self, columns: Sequence[int], start: Floats | None = None) -> Fit:
        """By Newton's method, with a step that is halved for as long as it loses."""
        x, prior = self.design[:, :, columns].astype(float), PRECISION * np.eye(len(columns))
        weights = np.zeros(len(columns)) if start is None else start
        value = self._posterior(x, weights)
        for _ in range(MOST_ITERATIONS):
            white, residuals = self._whitened(x, x @ weights)
            hessian = white.T @ white + prior
            step = np.linalg.solve(hessian, white.T @ residuals - PRECISION * weights)
            if step @ hessian @ step < CONVERGED:
                break
            while (trial := self._posterior(x, weights + step)) < value - CONVERGED:
                step = step / 2
            weights, value = weights + step, trial
        covariance, owner = np.linalg.inv(hessian), np.repeat(self.clusters, x.shape[1])
        scores = np.transpose([np.bincount(owner, each * residuals) for each in white.T])
        robust = covariance @ scores.T @ scores @ covariance * len(scores) / max(len(scores) - 1, 1)
        evidence = value - np.linalg.slogdet(hessian / PRECISION)[1] / 2
        return Fit(weights + step, float(evidence), np.asarray(covariance, float), robust)

    def select(
        self, terms: Sequence[Ints], prices: Floats, allows: Callable[[list[int]], bool]
    ) -> tuple[list[int], float]:
        """The terms that pay, and their evidence less their prices. Term 0 is the bias.

        Each round takes the likelihood as quadratic about its weights, and searches on that.
        """
        fit = self.fit(terms[0].tolist())
        chosen, best, tried = [0], ([0], fit.evidence, fit), [[0]]
        for _ in range(MOST_ROUNDS):
            logits = self.design[:, :, _columns(terms, chosen)] @ fit.weights
            white, residuals = self._whitened(self.design, logits)
            gram = (white.T @ white).astype(float)
            pull = (
                white.T @ residuals.astype(white.dtype)
                + gram[:, _columns(terms, chosen)] @ fit.weights
            )
            known = dict(zip(_columns(terms, chosen), fit.weights, strict=True))
            chosen = _Quadratic(gram, pull, terms, prices).improved(chosen, allows)
            if chosen in tried:
                break
            columns = _columns(terms, chosen)
            fit = self.fit(columns, np.array([known.get(c, 0.0) for c in columns]) / 2)
            tried.append(chosen)
            if (net := fit.evidence - prices[chosen].sum()) > best[1]:
                best = chosen, net, fit
        chosen, net, fit = best
        owner = np.repeat(chosen, [len(terms[term]) for term in chosen])
        return [t for t in chosen if not t or _held_out_gain(fit, owner == t) > 0], net

    def _posterior(self, x: Floats, weights: Floats) -> float:
        logs = _log_chances(x @ weights)[np.arange(len(x)), self.labels]
        return float(logs.sum() - PRECISION * weights @ weights / 2)

    def _whitened(self, x: Floats, logits: Floats) -> tuple[Floats, Floats]:
        """The design and the residuals, in units in which each step's noise is independent.

        A label is taken as a run of binary choices, each against all later labels and label 0.
        """
        chances = np.roll(np.maximum(np.exp(_log_chances(logits)), 1e-9), -1, axis=1)
        k, place = x.shape[1], (self.labels - 1) % chances.shape[1]
        left = np.cumsum(chances[:, ::-1], axis=1)[:, ::-1]
        white, residuals, later = np.empty_like(x), np.empty((len(x), k)), 0 * x[:1, 0]
        for j in reversed(range(k)):
            share = chances[:, j] / left[:, j]
            scale = np.sqrt(chances[:, j] * left[:, j + 1] / left[:, j])
            white[:, j] = (x[:, j] - later if j < k - 1 else x[:, j]) * scale[:, None].astype(
                x.dtype
            )
            residuals[:, j] = ((place == j) - share * (place >= j)) / scale
            if j:
                later = later + (x[:, j] - later) * share[:, None].astype(x.dtype)
        return white.reshape(-1, x.shape[2]), residuals.ravel()


def _log_chances(logits: Floats) -> Floats:
    return np.asarray(log_softmax(np.vstack([np.zeros(len(logits)), logits.T]), axis=0).T)


def _columns(terms: Sequence[Ints], chosen: Sequence[int]) -> list[int]:
    return [column for term in chosen for column in terms[term].tolist()]


def _held_out_gain(fit: Fit, own: np.ndarray) -> float:
    """What some weights would save on clusters that were left out, by Takeuchi's criterion."""
    precision, weights = np.linalg.inv(fit.covariance[np.ix_(own, own)]), fit.weights[own]
    return float(
        weights @ precision @ weights / 2 - np.sum(precision * fit.robust[np.ix_(own, own)])
    )


class _Quadratic:
    """The evidence of any set of terms, were the log-likelihood `pull·w − w·gram·w / 2`."""

    def __init__(self, gram: Floats, pull: Floats, terms: Sequence[Ints], prices: Floats) -> None:
        self._gram, self._pull = gram + PRECISION * np.eye(len(gram)), pull
        self._terms, self._prices = terms, prices
        sizes = np.array(list(map(len, terms)))
        places = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
        self._by_size = [(own, np.array([terms[term] for term in own.tolist()])) for own in places]

    def improved(self, chosen: list[int], allows: Callable[[list[int]], bool]) -> list[int]:
        """Add the best term, and then drop or replace each, for as long as that gains."""
        for _ in range(2 * MOST_TERMS):
            before = chosen
            if len(chosen) < MOST_TERMS:
                chosen = self._with_best(chosen, allows)
            for term in chosen[1:]:
                chosen = self._with_best([other for other in chosen if other != term], allows)
            if sorted(chosen) == sorted(before):
                break
        return sorted(chosen)

    def _with_best(self, chosen: list[int], allows: Callable[[list[int]], bool]) -> list[int]:
        gram, kept = self._gram, _columns(self._terms, chosen)
        projection = np.linalg.inv(gram[np.ix_(kept, kept)]) @ gram[kept]
        pull, gains = self._pull - self._pull[kept] @ projection, -1.0 * self._prices
        for own, columns in self._by_size:
            explained = np.einsum("sti,stj->tij", gram[kept][:, columns], projection[:, columns])
            blocks = gram[columns[:, :, None], columns[:, None]] - explained
            blocks[np.isin(own, chosen)] = np.eye(columns.shape[1])
            weights = np.linalg.solve(blocks, pull[columns][..., None])[..., 0]
            occam = np.linalg.slogdet(blocks / PRECISION)[1]
            gains[own] += ((weights * pull[columns]).sum(axis=1) - occam) / 2
        gains[chosen] = 0
        paying = (t for t in np.argsort(-gains.round(2), kind="stable").tolist() if gains[t] > 0.01)
        return next(([*chosen, term] for term in paying if allows([*chosen, term])), chosen)
