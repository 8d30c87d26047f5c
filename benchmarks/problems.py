"""Problems of each learner's own kind, for the ablation. Some need the logs in ../shared."""

import importlib
import random
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import langrdp
from benchmarks import strings
from benchmarks.tasks import Office, Quiz, random_machine
from langrdp import envs

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).parents[2] / "shared" / "judge"))
judge = importlib.import_module("outside")


class Problem(NamedTuple):
    log: Any
    figure: Callable[[Any], float]  # of a model; higher is better
    options: dict[str, Any] = {}  # noqa: RUF012


def planned(log, share, **options):
    """The figure is the plan's true return, as a share of the best."""
    return Problem(log, lambda rdp: share(langrdp.plan(rdp)), options)


def predicted(log, new, **options):
    """The figure is the log-probability of new episodes, in nats a step."""
    return Problem(log, lambda rdp: langrdp.score(rdp, new).by_episode.sum() / new.n_steps, options)


def made_world(name, seed, **shape):
    is_generated = name in ("key_door", "random_rdp", "random_maze", "hazards")
    return envs.make(name, **shape, **({"seed": seed} if is_generated else {}))


def world(name, n, seed, **options):
    made = made_world(name, seed)
    best = cache(made.optimal_return)
    return planned(made.sample(n, seed), lambda plan: made.evaluate(plan) / best(), **options)


def world_fit(name, n, seed, options=None, **shape):
    """Judged by prediction, which shows smaller differences than a return does."""
    made = made_world(name, seed, **shape)
    return predicted(made.sample(n, seed), made.sample(2000, seed + 100), **options or {})


def timed(n, seed):
    """The paying action follows a random schedule, so each time needs a state of its own."""
    rng, horizon = np.random.default_rng(seed), 30
    schedule = rng.integers(3, size=horizon)

    def log(n):
        actions = rng.integers(3, size=(n, horizon))
        paid = (actions == schedule) ^ (rng.random((n, horizon)) < 0.1)
        return langrdp.Episodes.from_arrays(actions, np.zeros((n, horizon + 1), int), 1.0 * paid)

    return predicted(log(n), log(1000))


def arena(make, n, seed):
    made = make(seed)
    log = langrdp.read_episodes(made.log(n, seed), horizon=made.horizon)
    return planned(log, lambda plan: made.earned(plan.agent(), 10_000)[0] / made.best)


def office(stages, n, seed):
    task = Office(random_machine(stages, seed), seed=seed)
    return planned(task.log(n, seed), partial(task.share, n=20))


def quiz(kind, seed):
    task = Quiz(kind, seed)
    return planned(task.log(30, seed), task.share, max_states=None)


def words(make, n, seed):
    source = make(seed)
    return predicted(*(langrdp.read_sequences(source.sample(n, seed + i)) for i in (0, 100)))


def walks(name, n, seed):
    from aalpy.utils import load_automaton_from_file

    machine = load_automaton_from_file(judge.DATA / "machines" / f"{name}.dot", "mealy")
    return predicted(*(langrdp.read_episodes(judge.walks(machine, n, seed + i)) for i in (0, 100)))


def real(name, columns, seed, **options):
    """Two thirds of a real log's episodes, and the rest."""
    log = list(langrdp.read_episodes(judge.DATA / "choices" / f"{name}.csv", **columns))
    random.Random(seed).shuffle(log)
    parts = log[len(log) // 3 :], log[: len(log) // 3]
    return predicted(*map(langrdp.read_episodes, parts), **options)


def source(kind, states, symbols):
    return lambda seed: strings.Source.of(strings.Problem(kind, states, symbols, 0.4, 3, seed))


def modulo(n):
    return lambda _: strings.Source.of_dfa([[q, (q + 1) % n] for q in range(n)], [0])


MICE = {"episode": "day", "step": None, "action": "choice", "observation": None}
TWO_STEP = MICE | {"episode": "subject", "action": ["state", "choice_2"]}
FEW_STATES = {"max_states": 8}

AUTOMATA = {
    "cookie*": partial(world, "cookie", 3000),
    "mini-hall*": partial(world, "minihall", 700),
    "key and door*": partial(world, "key_door", 1000),
    "cheese": partial(world_fit, "cheese", 100),
    "random RDP": partial(world_fit, "random_rdp", 1000),
    "random maze": partial(world_fit, "random_maze", 500, height=3, width=4),
    "count mod 5": partial(words, modulo(5), 300),
    "DFA of 8": partial(words, partial(strings.random_dfa, 8), 3000),
    "PDFA of 30": partial(words, source("deterministic", 30, 8), 5000),
    "MQTT": partial(walks, "mosquitto__two_client_will_retain", 1000),
    "Bluetooth": partial(walks, "CYW43455", 200),
}
COLUMNS = {
    "fetch*": partial(arena, judge.errand("fetch"), 30),
    "both*": partial(arena, judge.errand("both"), 300),
    "unlabelled*": partial(arena, judge.errand("fetch", labelled=False), 300),
    "3 stages*": partial(office, 3, 200),
    "5 stages*": partial(office, 5, 500),
    "latch*": partial(quiz, "a latch"),
    "reset*": partial(quiz, "a count with a reset"),
    "lookup*": partial(quiz, "a value by its key"),
    "two lags*": partial(quiz, "two lags together"),
}
HIDDEN = {
    "tiger*": partial(arena, judge.tabular(judge.worlds.tiger(20), 20.39), 300),
    "network*": partial(arena, judge.pomdp("noisy/network", 20, 302.0), 1000),
    "4x3*": partial(arena, judge.pomdp("noisy/4x3", 20, 2.06), 1000),
    "shuttle*": partial(arena, judge.pomdp("pomdp/shuttle", 20, 32.81), 1000),
    "HMM of 20": partial(words, source("HMM", 20, 8), 3000),
    "NFA of 40": partial(words, source("nondeterministic", 40, 10), 10_000),
    "two-step": partial(real, "two_step", TWO_STEP),
}
WHOLE = {
    **{name: AUTOMATA[name] for name in ("cookie*", "key and door*", "random RDP", "Bluetooth")},
    **{name: COLUMNS[name] for name in ("fetch*", "latch*")},
    **{name: HIDDEN[name] for name in ("tiger*", "HMM of 20")},
    "schedule": partial(timed, 200),
    "long T-maze": partial(world_fit, "tmaze", 100, length=100),
    "noisy cheese*": partial(arena, judge.tabular(judge.worlds.cheese(), 1.091, [30]), 300),
    "MQTT": partial(walks, "mosquitto__two_client_will_retain", 200),
    "cheese in 8": partial(world_fit, "cheese", 1000, options=FEW_STATES),
    "maze in 8": partial(world_fit, "random_maze", 300, options=FEW_STATES),
    "mice": partial(real, "mouse_bandit", MICE, of="actions"),
}
