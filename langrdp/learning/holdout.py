"""Learn from one part of a log, and judge on another."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from langrdp.counting.shards import Lightly
from langrdp.counting.stream import Fold
from langrdp.learning.automata.hypothesis import LIGHT_EVENTS, Sample
from langrdp.learning.scoring import Losses, count_losses
from langrdp.model.evidence import Evidence, LogLoss
from langrdp.model.rdp import RDP
from langrdp.model.tabular.replay import can_score

TRAINING_SHARE = 0.8
FEW_EPISODES = 20  # with fewer, the end of every episode is held out, and not whole ones
LEAST_EPISODES = 300  # that a fold of a large log keeps
HELD_OUT_STEPS = 50_000


@dataclass(frozen=True)
class Holdout:
    training: Sample
    held_out: Fold
    after: int  # only the held-out fold's steps after this time are scored
    share: float  # of the log, about, that is learned from

    @classmethod
    def of(cls, whole: Sample, most_steps: float = np.inf) -> Holdout:
        """Learn from four fifths of the log, or from about `most_steps` steps if that is less."""
        log = whole.log
        share = min(most_steps / log.n_steps, TRAINING_SHARE)
        if log.n_episodes < FEW_EPISODES:
            cut = ceil(share * log.horizon)
            training = replace(whole, fold=Fold(steps=cut))
            return cls(training, Fold(steps=cut + HELD_OUT_STEPS), cut, share)
        least = LEAST_EPISODES / log.n_episodes
        share = min(max(share, least), TRAINING_SHARE)
        rest = min(max(HELD_OUT_STEPS / log.n_steps, least), 1 - TRAINING_SHARE)
        shards = Lightly(whole.shards) if share * log.n_steps < LIGHT_EVENTS else whole.shards
        training = replace(whole, shards=shards, fold=Fold(share))
        return cls(training, Fold(rest, turn=rest), 0, share)

    @property
    def by_episode(self) -> bool:
        return self.after == 0

    @property
    def usable(self) -> bool:
        """Whether both parts hold a step."""
        training = self.training.steps.sum()
        held_out = replace(self.training, fold=self.held_out).steps.sum()
        return bool(training > 0 and held_out > (0 if self.by_episode else training))

    def losses_of(self, *models: RDP, of_endings: bool = False) -> Losses:
        replayers = [model.predictor.replayer(self.training.log.alphabet) for model in models]
        query = partial(count_losses, replayers, self.held_out, after=self.after)
        return self.training.shards.ask(partial(query, of_endings=of_endings))

    def evidence(self, model: RDP, reason: str) -> Evidence:
        """How a model that was learned from the training part does, beside two simple ones."""
        alphabet = self.training.log.alphabet
        if not can_score(max(model.n_states, len(alphabet.observations) + 1), alphabet):
            return Evidence(f"{reason} The model is too large to score.", None)
        losses = self.losses_of(model, *(self.training.remembering(k).finished() for k in (1, 0)))
        own, last, nothing = map(losses.loss, range(3))
        error = losses.standard_error(0, min(1, 2, key=losses.loss))
        memory = model.memory.remembers, self._foresees_endings(model)
        return Evidence(
            f"{reason} Held-out figures come from learning on {100 * self.share:.2g}% of the log "
            f"and scoring {'other episodes' if self.by_episode else 'later steps'}.",
            LogLoss(losses.steps, own, last, nothing, error, *memory),
        )

    def _foresees_endings(self, model: RDP) -> bool:
        """Whether its memory tells when episodes end, past what time and the last step tell."""
        if not (self.by_episode and model.memory.remembers and model.mdp.endings.ended.any()):
            return False
        log, simple = self.training.log, [self.training.remembering(k) for k in (0, 1)]
        times = log.horizon + 1
        timed = [f.timed() for f in simple if can_score(len(f.moves) * times, log.alphabet)]
        rivals = (fit.finished() for fit in [*simple, *timed])
        return all(self.losses_of(model, r, of_endings=True).beats(0, 1, errors=3) for r in rivals)


def with_evidence(model: RDP, evidence: Evidence) -> RDP:
    """The model that was refitted on the whole log, with the evidence from a part of it."""
    log_loss = evidence.log_loss and replace(evidence.log_loss, remembers=model.memory.remembers)
    return replace(model, evidence=replace(evidence, log_loss=log_loss))
