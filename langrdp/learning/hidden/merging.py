"""Merge the hidden states that add least."""

from dataclasses import replace

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.learning.hidden.em import Fit
from langrdp.learning.hidden.maximisation import IMPOSSIBLE


def merged(fit: Fit, size: int) -> Fit:
    """With the cheapest pairs made one, down to `size` states: half of them at the least."""
    pairs, kept, used = np.transpose(np.triu_indices(fit.size, 1)), np.arange(fit.size), set[int]()
    for first, second in pairs[np.argsort(_costs(fit)[*pairs.T], kind="stable")].tolist():
        if len(used) == 2 * (fit.size - size):
            break
        if used.isdisjoint((first, second)):
            used.update((first, second))
            kept[second] = first
    order = np.argsort(kept, kind="stable")
    firsts = np.flatnonzero(np.diff(kept[order], prepend=-1))
    counts = np.add.reduceat(fit.counts[:, order], firsts, axis=1)
    return replace(fit, counts=np.add.reduceat(counts[:, :, order], firsts, axis=2))


def _costs(fit: Fit) -> Floats:
    """By pair. Two states are worth keeping apart only if both their pasts and futures differ."""
    alphabet = fit.alphabet
    steps = fit.counts[: alphabet.first_event]
    starts = fit.counts[alphabet.first_event : alphabet.end_event, 0]
    endings = fit.counts[alphabet.end_event : alphabet.cut_event, :, 0]
    futures, pasts = _distances(steps, endings), _distances(steps.transpose(0, 2, 1), starts)
    visits = steps.sum(axis=(0, 2)) + endings[0] + IMPOSSIBLE
    return np.asarray(futures * pasts / np.add.outer(1 / visits, 1 / visits))


def _distances(steps: Floats, edges: Floats) -> Floats:
    """Squared Hellinger distances between the states' next two events. `edges` have no next."""
    one = np.concatenate([steps.sum(axis=2), edges])
    one = one / (one.sum(axis=0) + IMPOSSIBLE)
    two = np.concatenate([np.einsum("est,ft->efs", steps, one).reshape(-1, len(one.T)), edges])
    roots = np.sqrt(two / (two.sum(axis=0) + IMPOSSIBLE))
    return np.asarray(np.clip(1 - np.einsum("is,it->st", roots, roots), 0, 1))
