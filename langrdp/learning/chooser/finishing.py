"""Give the best model of a log's choices a world to act in and, if it is large, a sketch."""

from dataclasses import replace
from functools import partial

import numpy as np

from langrdp.learning.chooser.strategies import Strategies, cues_of
from langrdp.learning.options import Options
from langrdp.learning.part import Part
from langrdp.learning.selection.baselines import LAST_OBSERVATION
from langrdp.learning.selection.holdout import SAMPLE_STEPS, subsample
from langrdp.learning.selection.losses import NEGLIGIBLE, count_losses
from langrdp.model.choosers.chooser import Chooser, Strategy
from langrdp.model.rdp import RDP

SKETCH_STATES = 5  # with the initial one: a picture that is taken in at a glance


def finished_chooser(model: RDP, whole: Part, options: Options, work: float) -> RDP:
    world = LAST_OBSERVATION.fit(whole)
    if model.chooses_by_sum or Strategy.of(model):
        return replace(model, totals=world.totals, chooser=Chooser(world))
    few = Strategies(cues_of(whole), replace(options, max_states=SKETCH_STATES), work)
    sketch = few.search(whole).fit(whole)
    return replace(
        model,
        totals=world.totals,
        memory=replace(model.memory, stand_in=sketch.memory.parts[0]),
        chooser=Chooser(world, sketch, _share(sketch, model, whole)),
    )


def _share(sketch: RDP, model: RDP, whole: Part) -> float:
    alphabet, sample = whole.log.alphabet, subsample(whole, SAMPLE_STEPS)
    replayers = [
        sketch.replayer(alphabet, forgetful=True),
        *(m.replayer(alphabet) for m in (sketch, model)),
    ]
    losses = sample.shards.ask(partial(count_losses, replayers, sample.fold))
    kept, gained = (losses.gain(place, 0).mean for place in (1, 2))
    return round(float(np.clip(kept / max(gained, NEGLIGIBLE), 0, 1)), 3)
