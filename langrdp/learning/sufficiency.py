"""Whether a model leaves so little to gain that no other kind need be searched for."""

import numpy as np

from langrdp.learning.factored.contexts import Contexts
from langrdp.learning.factored.registers import candidates, promises
from langrdp.learning.factored.sample import Sample
from langrdp.learning.learner import Part
from langrdp.learning.options import Options
from langrdp.learning.scoring import NEGLIGIBLE
from langrdp.model.rdp import RDP
from langrdp.model.tabular.table import Table

SCREENED_STEPS, MOST_QUERIES = 15_000, 4_000  # to find a gain of a few thousandths of a nat
LEAST_SAMPLES = 5  # of each choice, for its one outcome to be taken as certain


def suffices(model: RDP, part: Part, options: Options) -> bool:
    """Another learner can do better only by needing fewer samples, or by remembering more."""
    if not isinstance(model.predictor, Table) or model.n_states > options.max_states:
        return False
    return _is_certain(model) or (_is_ample(model) and not _a_register_helps(model, part, options))


def _is_certain(model: RDP) -> bool:
    """Its memory foretells its own next state and the reward or, with no rewards, everything."""
    mdp, steps = model.mdp, slice(model.mdp.first_transition[1], None)
    told = [mdp.target, mdp.reward] if len(model.alphabet.rewards) > 1 else [mdp.event]
    first = mdp.first_transition[mdp.choice]
    return bool(
        model.memory.remembers
        and all((values == values[first])[steps].all() for values in told)
        and mdp.choice_samples[1:].min() >= LEAST_SAMPLES
        and np.isin(mdp.endings.rate, (0, 1)).all()
    )


def _is_ample(model: RDP) -> bool:
    """Each frequency that is estimated costs about half a nat in all."""
    return len(model.mdp.source) / 2 < NEGLIGIBLE * model.n_steps


def _a_register_helps(model: RDP, part: Part, options: Options) -> bool:
    """With some column, among the steps that follow one state and action."""
    sample = Sample.of(part, SCREENED_STEPS * options.effort)
    form, rows = sample.form, sample.rows
    states = model.predictor.replayer(form.alphabet)(sample.stream).context
    assert states is not None
    choices = states.astype(np.int64) * form.size(form.action) + rows[:, form.action]
    contexts = {}
    for column in [*form.observations, form.reward, form.ending]:
        steps = sample.steps_with(column)
        unsure = Contexts.of([steps]).divided(choices[steps]).varying(rows[:, column])
        if len(unsure.positions):
            contexts[column] = unsure.before(len(rows), int(MOST_QUERIES * options.effort))
    found = promises(sample, candidates(sample, options.extra), contexts, [])
    return any((each.gains > each.costs).any() for each in found.values())
