"""Several fits of one size, whose predictions are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.hidden.em import Fit
from langrdp.learning.hidden.hmm import HMM, Singles


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Its beliefs go by position or grid state, then fit, then hidden state."""

    fits: Sequence[Fit]

    @property
    def alphabet(self) -> Alphabet:
        return self.fits[0].alphabet

    @property
    def hmms(self) -> list[HMM]:
        return [fit.hmm for fit in self.fits]

    def beliefs(self, events: Ints) -> Singles:
        """Before each event."""
        return np.stack([hmm.beliefs(events) for hmm in self.hmms], axis=1)

    def after(self, beliefs: Singles, move: int) -> Singles:
        """Bayes' rule."""
        operators = np.array([hmm.move_operators[move] for hmm in self.hmms])
        weights = np.einsum("ifs,fst->ift", beliefs, operators)
        return np.asarray(weights / weights.sum(axis=2, keepdims=True))

    def move_chances(self, beliefs: Singles, move: int) -> Singles:
        chances = np.array([hmm.move_operators[move].sum(axis=1) for hmm in self.hmms])
        return np.asarray(np.einsum("ifs,fs->i", beliefs, chances) / len(self.fits))

    def chances(self, beliefs: Singles, events: Ints) -> Floats:
        """Of one event in each belief."""
        emissions = np.stack([hmm.emissions for hmm in self.hmms], axis=1)[events]
        return np.asarray(np.einsum("ifs,ifs->i", beliefs, emissions) / len(self.fits), float)

    def predictions(self, beliefs: Singles) -> tuple[Floats, Floats]:
        """By belief and step: the step's chance, and then that of its being the episode's last."""
        alphabet = self.alphabet
        steps = np.array([hmm.operators[: alphabet.first_event] for hmm in self.hmms], float)
        endings = np.array([hmm.emissions[alphabet.end_event] for hmm in self.hmms])
        chances = np.einsum("ifs,fes->ie", beliefs, steps.sum(axis=3))
        lasts = np.einsum("ifs,fes->ie", beliefs, np.einsum("fest,ft->fes", steps, endings))
        firsts = np.searchsorted(alphabet.step_action, np.arange(len(alphabet.actions)))
        outcomes, forms = chances * self.fits[0].is_outcome, self.fits[0].forms
        totals = np.add.reduceat(outcomes, firsts, axis=1)
        # Whether its observation is missing must not give a step's ending away.
        told = np.where(forms < 0, np.arange(len(forms)), forms)
        return outcomes / totals[:, alphabet.step_action], (lasts / chances)[:, told]

    def samples(self, beliefs: Singles) -> Floats:
        """By belief and action: the size of a table that would predict with as much variance.

        A prediction mixes those of the hidden states, which rest on their own tries. Splitting a
        state in two leaves this figure as it was, and averaging fits does not raise it.
        """
        tries = np.array([fit.tries for fit in self.fits]) + 0.25
        return np.asarray(len(tries) / np.einsum("ifs,fas->ia", beliefs**2, 1 / tries))
