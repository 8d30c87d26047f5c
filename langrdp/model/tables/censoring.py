"""Last steps whose observation the log lacks. Each could be any with its action and reward."""

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.episodes.alphabet import Alphabet


def censored_forms(alphabet: Alphabet) -> Ints:
    """For each event, the other step that it would be without its observation, or -1."""
    blank = alphabet.observation_code(None)
    forms = {(a, r): code for code, (a, o, r) in enumerate(alphabet.steps) if o == blank}
    found = [-1 if o == blank else forms.get((a, r), -1) for a, o, r in alphabet.steps]
    return np.pad(found, (0, alphabet.n_events - len(found)), constant_values=-1)
