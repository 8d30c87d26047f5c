"""Whether an automaton leaves nothing that matters to chance. No search could then improve it."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from langrdp.core.arrays import Ints
from langrdp.episodes.alphabet import Alphabet

LEAST_SAMPLES = 5  # of each choice, for what always followed it to be taken as certain


def is_certain(alphabet: Alphabet, source: Ints, event: Ints, target: Ints, count: Ints) -> bool:
    """Whether the first observation and the actions fix every reward, given each transition.

    If the reward never varies, they must fix every observation.
    """
    steps = event < alphabet.first_event
    if count[~steps].min() < LEAST_SAMPLES:  # few episodes cannot show what a beginning leads to
        return False
    source, event, target, count = source[steps], event[steps], target[steps], count[steps]
    outcome = alphabet.step_reward[event] if len(alphabet.rewards) > 1 else event
    # States that chance alone sets apart are one class, and must then agree in all that follows.
    classes = np.arange(n := int(max(source.max(), target.max())) + 1)
    while True:
        choice = classes[source] * len(alphabet.actions) + alphabet.step_action[event]
        _, firsts, choice = np.unique(choice, return_index=True, return_inverse=True)
        if (outcome != outcome[firsts[choice]]).any():
            return False
        ends = classes[target], classes[target[firsts[choice]]]
        if np.array_equal(*ends):
            own = np.unique(source * len(firsts) + choice) // len(firsts)
            offered = np.bincount(classes[source[firsts]], minlength=n)[classes]
            return bool(
                np.array_equal(np.bincount(own, minlength=n), offered)
                and np.bincount(choice, count).min() >= LEAST_SAMPLES
            )
        links = coo_array((np.ones(len(choice)), ends), (n, n))
        classes = connected_components(links, directed=False)[1][classes].astype(np.int64)
