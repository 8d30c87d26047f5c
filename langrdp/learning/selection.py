"""Choose, on held-out episodes, how far questions look ahead and whether the model has cycles."""

from dataclasses import dataclass, replace
from enum import StrEnum

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.core.progress import Progress
from langrdp.counting.layers import Layer
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages import BoundFamily, Family, family
from langrdp.learning.adact.layers import learn_layers
from langrdp.learning.automata.clustering import recluster
from langrdp.learning.automata.hypothesis import Hypothesis, Sample, by_majority
from langrdp.learning.automata.search import Search, improves, unsettles
from langrdp.learning.holdout import Holdout
from langrdp.learning.merging import States
from langrdp.model.evidence import Evidence
from langrdp.model.rdp import RDP
from langrdp.model.tabular.replay import can_score

REACHES = ((2, 0), (3, 4), (4, 8))  # the arguments of the prelude's Questions, nearest first
FOLDABLE_STATES = 64  # a layered model this small is one more start for the search for cycles


class Shape(StrEnum):
    """Cycles serve any horizon, so layers must predict better, or as well with fewer states."""

    CYCLES = "Cycles were chosen, as layers did not predict clearly better"
    BETTER_LAYERS = "Layers were chosen for predicting better"
    SMALLER_LAYERS = "Layers were chosen for needing fewer states"


@dataclass(frozen=True)
class Choice:
    """The best cyclic automaton on the training part, and how it fared against a layered one."""

    cyclic: Hypothesis
    shape: Shape
    evidence: Evidence


@dataclass(frozen=True)
class Selection:
    extra: Family | None  # the user's own questions and languages
    progress: Progress

    def questions(self, alphabet: Alphabet, reach: tuple[int, int] = REACHES[0]) -> BoundFamily:
        default = family(f"Questions{reach}")
        return (default | self.extra if self.extra else default).bind(alphabet)

    def choose(self, holdout: Holdout, budget: float, *known: Ints) -> Choice:
        sample = holdout.training
        if not holdout.usable:
            evidence = Evidence("The log is too small to choose a shape on.", None)
            return Choice(sample.remembering(0), Shape.CYCLES, evidence)
        layers = self._try_layers(sample) if holdout.by_episode else None
        fit = Search(budget, self.progress).explore(sample, *known, *_as_start(layers))
        reach = REACHES[0]
        for further in REACHES[1:]:
            if not (found := self._look_further(holdout, fit, further, budget)):
                break
            fit, reach = found, further

        model, shape = fit.finished(), Shape.CYCLES
        reason = "Cycles were chosen, as layers would need more episodes."
        if layers:
            shape, reason = _better_shape(holdout, layers, model)
            model = model if shape is Shape.CYCLES else layers
        reason += f" States were compared up to {max(reach) + 1} steps ahead."
        return Choice(fit, shape, holdout.evidence(model, reason))

    def _look_further(
        self, holdout: Holdout, fit: Hypothesis, reach: tuple[int, int], budget: float
    ) -> Hypothesis | None:
        """An automaton that predicts better, if questions that reach further lead to one."""
        try:
            sample = replace(fit.sample, family=self.questions(fit.alphabet, reach))
        except LimitError:  # too many questions to number
            return None
        proposal = recluster(sample.fit(fit.moves))
        if not (improves(proposal, fit) or unsettles(proposal, fit)):
            return None
        found = Search(budget, self.progress).explore(sample, fit.moves, proposal.moves)
        predicts_better = holdout.losses_of(found.finished(), fit.finished()).beats(0, 1, errors=0)
        return found if predicts_better and improves(found, fit) else None

    def _try_layers(self, sample: Sample) -> RDP | None:
        """The layered model, unless it grows too large to score."""
        log = sample.log

        def compare(layer: Layer) -> States:
            if not can_score(layer.edges[-1] // log.alphabet.n_moves, log.alphabet):
                raise LimitError
            return sample.compare(layer)

        try:
            model = learn_layers(log, sample.shards, sample.fold, compare, self.progress)
        except LimitError:
            return None
        return model if can_score(model.n_states, log.alphabet) else None


def _better_shape(holdout: Holdout, layers: RDP, cycles: RDP) -> tuple[Shape, str]:
    losses = holdout.losses_of(layers, cycles, holdout.training.remembering(0).finished())
    shape = Shape.CYCLES
    if losses.beats(0, 2, errors=3):  # or else both are only fitting noise
        if losses.beats(0, 1, errors=1):
            shape = Shape.BETTER_LAYERS
        elif layers.n_states < cycles.n_states and not losses.beats(1, 0, errors=1):
            shape = Shape.SMALLER_LAYERS
    figures = f"{losses.loss(0):.3f} with layers and {losses.loss(1):.3f} with cycles"
    return shape, f"{shape}: held-out log-loss was {figures}."


def _as_start(layers: RDP | None) -> list[Ints]:
    if layers is None or layers.n_states > FOLDABLE_STATES:
        return []
    mdp = layers.mdp
    return [
        by_majority(
            layers.alphabet, mdp.source, mdp.alphabet.event_move[mdp.event], mdp.target, mdp.count
        )
    ]
