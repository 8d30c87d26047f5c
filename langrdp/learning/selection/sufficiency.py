"""Whether a model leaves so little to gain that no other kind need be searched for."""

import numpy as np

from langrdp.learning.factored.registers import promises, usual_registers
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.screening import Screen
from langrdp.learning.factored.trees.contexts import Contexts
from langrdp.learning.fitting.certainty import is_certain
from langrdp.learning.options import Options
from langrdp.learning.part import Part
from langrdp.learning.selection.losses import NEGLIGIBLE
from langrdp.model.rdp import RDP

SCREENED_STEPS, MOST_QUERIES = 15_000, 4_000  # to find a gain of a few thousandths of a nat


def suffices(model: RDP, part: Part, options: Options) -> bool:
    """Another learner can do better only by needing fewer samples, or by remembering more."""
    if not _is_counted(model) or model.n_states > options.max_states:
        return False
    if foretells_rewards(model):
        return True
    return _is_ample(model) and is_crisp(model) and not _a_register_helps(model, part, options)


def foretells_rewards(model: RDP) -> bool:
    """Thanks to its memory: a reward that needs none says nothing of what else might."""
    if not _is_counted(model) or not model.memory.remembers:
        return False
    mdp = model.mdp
    return bool(np.isin(mdp.endings.rate, (0, 1)).all()) and is_certain(
        model.alphabet, mdp.source, mdp.event, mdp.target, mdp.count
    )


def _is_counted(model: RDP) -> bool:
    """Whether its MDP is the log's own counts."""
    return model.table is not None and not model.memory.hidden_states


def _is_ample(model: RDP) -> bool:
    """Each frequency that is estimated costs about half a nat in all."""
    return len(model.mdp.source) / 2 < NEGLIGIBLE * model.n_steps


def is_crisp(model: RDP) -> bool:
    """Whether it leaves most steps nothing to chance. Beliefs are then no use."""
    if not _is_counted(model):
        return False
    return bool(model.mdp.count[model.mdp.probability == 1].sum() > model.n_steps / 2)


def _a_register_helps(model: RDP, part: Part, options: Options) -> bool:
    """With some column, among the steps that follow one state and action."""
    sample = ColumnSample.of(part, SCREENED_STEPS * options.effort)
    form, rows = sample.form, sample.rows
    states = model.replayer(form.alphabet)(sample.stream).states
    assert states is not None
    choices = states.astype(np.int64) * form.size(form.action) + rows[:, form.action]
    contexts = {}
    for column in [*form.observations, form.reward, form.ending]:
        steps = sample.steps_with(column)
        unsure = Contexts.of([steps]).divided(choices[steps]).varying(rows[:, column])
        if len(unsure.positions):
            contexts[column] = unsure.before(len(rows), int(MOST_QUERIES * options.effort))
    if not contexts:
        return False
    registers = usual_registers(sample, options.extra)
    found = promises(Screen(sample, registers, len(registers)), contexts, [], 3)
    return any(best.gain > best.cost for best, *_ in found.values())
