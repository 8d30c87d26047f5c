"""What a saved model's counts prove of its log's episodes, even if its states are wrong."""

import numpy as np
from scipy.sparse import coo_array, vstack

from langrdp.core.arrays import Bools, Ints, spans
from langrdp.languages import Language
from langrdp.model.compiled import LabelledMDP
from langrdp.solving.mdp import INITIAL
from langrdp.verification.monitoring import Monitored
from langrdp.verification.witnesses import by_event

MOST_FLOWS = 200_000
INFEASIBLE = 2  # as SciPy numbers that outcome


def is_proved(monitored: Monitored, language: Language, horizon: float, path: list[int]) -> bool:
    """Whether some logged episode must break the property, and under a policy, whether each step
    of the counterexample's `path` must have been logged with the property at the same stage.
    """
    rdp, mdp, dfa = monitored.rdp, monitored.mdp, monitored.dfa
    if horizon < rdp.horizon and len(path) > 1:  # the counts do not say when a step was taken
        return False
    table = by_event(mdp.alphabet, dfa)
    if (stages := _stages(mdp, table, dfa.doomed)) is None:
        return False
    if monitored.has_policy and (stages[mdp.source[path]].sum(axis=1) > 1).any():
        return False
    whole = language.coded(rdp.alphabet)
    if whole.doomed[whole.next].all(axis=0).any():  # one logged step is enough by itself
        return True
    has_counts = rdp.table is not None and not (rdp.memory.hidden_states or rdp.form.censored)
    return has_counts and not _can_all_satisfy(monitored, table, stages, horizon)


def _stages(mdp: LabelledMDP, table: Ints, doomed: Bools) -> Bools | None:
    """By state, the DFA's states that an episode can have there without having failed."""
    if len(mdp.source) * len(table) > 100 * MOST_FLOWS:
        return None
    reached = np.zeros((mdp.n_states, len(table)), bool)
    firsts = mdp.first_transition[mdp.first_choice]
    state, stage = np.array([INITIAL]), np.array([0])
    while len(state):
        reached[state, stage] = True
        taken = spans(firsts[state], firsts[state + 1])
        after = table[np.repeat(stage, np.diff(firsts)[state]), mdp.event[taken]]
        is_new = ~doomed[after] & ~reached[mdp.target[taken], after]
        state, stage = np.unique([mdp.target[taken][is_new], after[is_new]], axis=1)
    return reached


def _can_all_satisfy(monitored: Monitored, table: Ints, stages: Bools, horizon: float) -> bool:
    """Whether the counts are a sum of episodes that do not fail: a flow through the product."""
    from scipy.optimize import linprog

    rdp, mdp, dfa = monitored.rdp, monitored.mdp, monitored.dfa
    taken, stage = np.nonzero(stages[mdp.source])
    after = table[stage, mdp.event[taken]]
    taken, stage, after = np.array([taken, stage, after])[:, ~dfa.doomed[after]]
    if not 0 < len(taken) <= MOST_FLOWS:
        return len(taken) > 0
    cell = np.cumsum(stages).reshape(stages.shape) - 1

    def incidence(rows: Ints, n: int) -> coo_array:
        return coo_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (n, len(rows)))

    arriving = incidence(cell[mdp.target[taken], after], int(stages.sum()))
    stopping = (arriving - incidence(cell[mdp.source[taken], stage], arriving.shape[0])).tocsr()[1:]
    is_open = ~dfa.accepting[np.nonzero(stages)[1][1:]]
    # An episode that was cut off early could still have come to match.
    is_full = rdp.n_steps == rdp.n_episodes * horizon
    cut = 0 if is_full else rdp.n_episodes - mdp.endings.ended.sum()
    limits = vstack([-stopping, coo_array((is_open @ stopping)[None])])
    most = np.append(np.zeros(len(is_open)), max(cut, 0))
    found = linprog(np.zeros(len(taken)), limits, most, incidence(taken, len(mdp.count)), mdp.count)
    return bool(found.status != INFEASIBLE)
