"""The logging policy: the action's conditional, with whatever memory that needs."""

from dataclasses import replace

from langrdp.core.progress import quietly
from langrdp.counting.counts import Counts
from langrdp.languages import family
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.search import FEW_ACTIONS, ForestSearch
from langrdp.model.model import Model
from langrdp.model.plan_record import Behaviour
from langrdp.model.registers.registers import Registers
from langrdp.model.trees.features import FeatureValues

GROWN_POSITIONS = 30_000
TREE_WORK = 1e6


def logging_policy(model: Model, log: ColumnSample) -> Behaviour:
    """Grow its tree on the first episodes, and count it on all.

    It reads rewards only if the model does. Otherwise they bear on no outcome, and so cannot
    confound one, and an agent need not be told them.
    """
    form, memory, rows = model.form, model.memory, model.form.of_events(model.alphabet)
    sample = replace(log, of_actions=True, reads_rewards=model.reads_rewards)
    sample = sample.head(GROWN_POSITIONS)
    known = () if memory.hidden_states else tuple(memory.readings)  # beliefs are too many to ask
    held = memory.history(rows, sample.stream).held
    for term in known:
        sample.provide(term, memory.readings[term], held[term])
    kinds = "Waits | Renewals" if len(model.alphabet.actions) <= FEW_ACTIONS else "Waits"
    search = ForestSearch(sample, known, family(kinds), 1.0, quietly)
    search.add_memories(0, 0, TREE_WORK, for_observations=False)
    tree = search.grown[form.action].tree()
    added = (term for term in search.memories if term in tree.memories and term not in known)
    behaviour = Behaviour(Registers(form, tuple(added)), tree, Counts.sum([]))

    joint = behaviour.conditional(memory).memory
    steps = joint.history(rows, log.stream)[log.events < form.alphabet.first_event]
    leaves = tree.leaves(FeatureValues(tree.features, form, joint.readings)(steps))
    keys = leaves * form.size(form.action) + steps.column(form.action)
    return replace(behaviour, at_leaves=Counts.tally(keys))
