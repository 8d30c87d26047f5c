"""A chooser's section of the model file."""

from __future__ import annotations

from typing import Annotated

import msgspec
import numpy as np

from langrdp.episodes.alphabet import Alphabet
from langrdp.model.chooser.chooser import Chooser, StandIn
from langrdp.model.chooser.reader import Reader
from langrdp.model.chooser.recoding import Recoding
from langrdp.model.chooser.strategy import Strategy
from langrdp.model.factored.file import FactoredSection
from langrdp.model.factored.predictor import FactoredPredictor
from langrdp.model.hidden.file import BeliefSection
from langrdp.model.hidden.predictor import BeliefTable
from langrdp.model.parts import Count, Memory, Predictor, require
from langrdp.model.tabular.file import TableSection
from langrdp.model.tabular.table import Table


class _State(msgspec.Struct):
    moves: list[Count]
    traffic: list[Count]
    chosen: list[Count]


class ChooserSection(msgspec.Struct, omit_defaults=True):
    pairs: Annotated[tuple[tuple[Count, Count], ...], msgspec.Meta(min_length=1)]
    strategy: Annotated[list[_State], msgspec.Meta(min_length=2)]
    world: TableSection
    share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    beliefs: BeliefSection | None = None
    factored: FactoredSection | None = None

    @classmethod
    def of(cls, predictor: Predictor) -> ChooserSection | None:
        if not isinstance(chooser := predictor, Chooser):
            return None
        sketch, world = chooser.strategy, chooser.world and TableSection.of(chooser.world)
        assert world
        rows = sketch.moves.tolist(), sketch.traffic.tolist(), sketch.chosen.tolist()
        section = cls(chooser.recoding.pairs, list(map(_State, *rows)), world)
        if chooser.sketch and isinstance(chooser.machine, Reader):
            section.share = chooser.sketch.share
            section.beliefs = BeliefSection.of(chooser.machine.inner)
            section.factored = FactoredSection.of(chooser.machine.inner)
        return section

    @property
    def version(self) -> int:
        return 2

    def build(self, alphabet: Alphabet, horizon: int) -> tuple[Memory, Predictor]:
        is_known = (e < alphabet.end_event and a < len(alphabet.actions) for e, a in self.pairs)
        require(all(is_known), "no such step")
        recoding = Recoding(alphabet, self.pairs)
        strategy, world = self._strategy(recoding), self.world.build(alphabet, horizon)[1]
        assert isinstance(world, Table)
        chooser = Chooser(strategy, world)
        if section := self.beliefs or self.factored:
            inner = section.build(recoding.alphabet, horizon)[1]
            assert isinstance(inner, BeliefTable | FactoredPredictor)
            chooser = Chooser(Reader(recoding, inner), world, StandIn(strategy, self.share))
        return chooser, chooser

    def _strategy(self, recoding: Recoding) -> Strategy:
        cues, choices = len(recoding.alphabet.actions), len(recoding.alphabet.observations)
        sizes = {(len(each.moves), len(each.traffic), len(each.chosen)) for each in self.strategy}
        require(sizes == {(cues, cues, choices)}, "a state has too few or too many counts")
        rows = zip(*map(msgspec.structs.astuple, self.strategy), strict=True)
        moves, traffic, chosen = map(np.array, rows)
        require(moves.min() > 0 and moves.max() < len(moves), "no such state")
        require(chosen[1:].any() and traffic[0].any(), "it must have a logged choice")
        return Strategy(recoding, moves, traffic, chosen)
