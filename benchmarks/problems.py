"""Problems of each learner's own kind, for the ablation. Some need the logs in ../shared."""

import importlib
import random
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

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


def world(name, n, seed, generated=False, options=None, **shape):
    made = envs.make(name, **shape, **({"seed": seed} if generated else {}))
    best = cache(made.optimal_return)
    return planned(made.sample(n, seed), lambda plan: made.evaluate(plan) / best(), **options or {})


def generated(name, n, seed, **shape):
    return world(name, n, seed, generated=True, **shape)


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
FEW_STATES = {"max_states": 8}

AUTOMATA = {
    "T-maze": partial(world, "tmaze", 100, length=20),
    "cookie": partial(world, "cookie", 3000),
    "cheese": partial(world, "cheese", 200),
    "mini-hall": partial(world, "minihall", 700),
    "parity": partial(world, "parity", 100),
    "key and door": partial(generated, "key_door", 1000),
    "delayed cue": partial(generated, "delayed_cue", 200),
    "random RDP": partial(generated, "random_rdp", 1000),
    "random maze": partial(generated, "random_maze", 300),
    "count mod 5": partial(words, modulo(5), 300),
    "DFA of 8": partial(words, partial(strings.random_dfa, 8), 3000),
    "MQTT": partial(walks, "mosquitto__two_client_will_retain", 200),
}
COLUMNS = {
    "fetch": partial(arena, judge.errand("fetch"), 30),
    "both": partial(arena, judge.errand("both"), 300),
    "unlabelled": partial(arena, judge.errand("fetch", labelled=False), 300),
    "3 stages": partial(office, 3, 200),
    "5 stages": partial(office, 5, 500),
    "latch": partial(quiz, "a latch"),
    "reset": partial(quiz, "a count with a reset"),
    "lookup": partial(quiz, "a value by its key"),
    "two lags": partial(quiz, "two lags together"),
}
HIDDEN = {
    "tiger": partial(arena, judge.tabular(judge.worlds.tiger(20), 20.39), 300),
    "network": partial(arena, judge.pomdp("noisy/network", 20, 302.0), 1000),
    "4x3": partial(arena, judge.pomdp("noisy/4x3", 20, 2.06), 1000),
    "shuttle": partial(arena, judge.pomdp("pomdp/shuttle", 20, 32.81), 1000),
    "HMM of 20": partial(words, source("HMM", 20, 8), 3000),
    "NFA of 40": partial(words, source("nondeterministic", 40, 10), 10_000),
}
OTHERS = {
    "corridor": partial(world, "corridor", 100),
    "hazards": partial(generated, "hazards", 1000),
    "noisy cheese": partial(arena, judge.tabular(judge.worlds.cheese(), 1.091, [30]), 300),
    "TLS": partial(walks, "OpenSSL_1.0.2_server_regular", 2000),
    "cheese in 8": partial(world, "cheese", 1000, options=FEW_STATES),
    "maze in 8": partial(generated, "random_maze", 300, options=FEW_STATES),
    "mice": partial(real, "mouse_bandit", MICE, of="actions"),
}
