"""Every way to learn, and the model file that each gives."""

import tempfile
import warnings
from pathlib import Path

import numpy as np

import langrdp

LEARNERS = {
    "language": lambda log: langrdp.adact_h(log),
    "prefix": lambda log: langrdp.adact_h(log, test=langrdp.PrefixTest()),
    "sketch": lambda log: langrdp.adact_h(log, test=langrdp.SketchTest()),
    "learn": lambda log: langrdp.learn(log),
}


def echo_log():
    """Each step mostly pays for repeating the action before it."""
    rng = np.random.default_rng(0)
    actions = rng.choice(["left", "right"], (1500, 5))
    repeats = np.hstack([np.zeros((1500, 1), bool), actions[:, 1:] == actions[:, :-1]])
    rewards = repeats & (rng.random(repeats.shape) < 0.95)
    return langrdp.Episodes.from_arrays(actions, np.full((1500, 6), "room"), rewards)


def model_file(learner, log):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", langrdp.LangRDPWarning)
        learner(log).save(Path(folder) / "model.json")
        return (Path(folder) / "model.json").read_text("utf-8")
