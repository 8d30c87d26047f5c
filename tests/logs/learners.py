"""Every way to learn, and the model file that each gives."""

import tempfile
import warnings
from pathlib import Path

import langrdp

LEARNERS = {
    "language": lambda log: langrdp.adact_h(log),
    "prefix": lambda log: langrdp.adact_h(log, test=langrdp.PrefixTest()),
    "sketch": lambda log: langrdp.adact_h(log, test=langrdp.SketchTest()),
    "learn": lambda log: langrdp.learn(log),
}


def maze_log():
    return langrdp.envs.make("tmaze").sample(1500, seed=0)


def model_file(learner, log):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", langrdp.LangRDPWarning)
        learner(log).save(Path(folder) / "model.json")
        return (Path(folder) / "model.json").read_text("utf-8")
