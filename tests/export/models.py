"""Small models for the tests of what is shown."""

from functools import cache

import numpy as np

import langrdp

HOSTILE = [
    "<script>document.title = 'run'</script>",
    '"]; x',
    "<b>bold</b>",
    "&amp; {{ 7 * 7 }}",
    "back\\N\\G\\",
    "two\nlines\x1b[31m\x00",
    "<img src=x onerror=alert(1)>",
    "--></svg>é",
]


@cache
def tmaze(length=5):
    return langrdp.adact_h(langrdp.envs.make("tmaze", length=length).sample(2000))


@cache
def minihall():
    return langrdp.adact_h(langrdp.envs.make("minihall").sample(10_000))


@cache
def echo(labels=tuple(HOSTILE)):
    """Each label is a first observation, and the one action that is rewarded after it."""
    cues, actions = np.random.default_rng(0).integers(len(labels), size=(2, 40_000, 1))
    episodes = langrdp.Episodes.from_codes(
        actions,
        np.hstack([cues, cues]),
        cues == actions,
        action_labels=labels,
        observation_labels=labels,
    )
    return langrdp.adact_h(episodes)


def saved(rdp, folder):
    rdp.save(folder / "model.json")
    return folder / "model.json"


def replay(rdp, history):
    first, *steps = history
    state = rdp.start(first)
    for action, observation, _ in steps:
        state, logged = rdp.follow(state, action, observation)
        assert logged
    return state
