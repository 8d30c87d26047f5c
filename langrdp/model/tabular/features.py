"""What the ending of a table's transition may depend on."""

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.endings import Features


def event_features(alphabet: Alphabet, censored: bool, event: Ints) -> Features:
    """A censored observation would give the ending away, so then it is left out."""
    columns = {"reward": alphabet.step_reward, "action": alphabet.step_action}
    if not censored:
        columns = {"observation": alphabet.move_observation[alphabet.event_move], **columns}
    return {
        name: np.pad(codes, (0, alphabet.n_events - len(codes)), constant_values=UNKNOWN)[event]
        for name, codes in columns.items()
    }


def transition_features(
    alphabet: Alphabet, censored: bool, source: Ints, event: Ints, target: Ints
) -> Features:
    features = {**event_features(alphabet, censored, event), "source": source}
    return features if censored else {**features, "target": target}
