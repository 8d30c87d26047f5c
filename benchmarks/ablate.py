"""Turn each search and each of its parts off in turn, and write docs/figures/ablation.md.

    python -m benchmarks.ablate [TABLE ...] [--seeds N]

With a TABLE, such as `merging`, it prints that one and writes nothing. It needs ../shared.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from math import inf
from statistics import fmean
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import langrdp
from benchmarks import problems
from benchmarks.measure import publish, table
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.learning.automata.cycles import Cycles
from langrdp.learning.factored.learner import Factored
from langrdp.learning.hidden.learner import Hidden
from langrdp.learning.options import MAX_STATES, Options
from langrdp.learning.part import Entry, NothingFoundError, Part
from langrdp.learning.portfolio import AUTOMATON_WORK, STAGE_WORK
from langrdp.learning.selection.baselines import LAST_OBSERVATION

SEARCH, FOREST = "automata.search", "factored.search.ForestSearch"
SHOWN = 0.002


def nothing(*_):
    return iter(())


def found_nothing(*_):
    raise NothingFoundError("it is turned off")


def idle_learner(*_):
    """For the portfolio alone, where other code has a use for the real one's search."""
    return SimpleNamespace(name="", search=found_nothing)


def alone(learner, *, twice=False):
    """One learner's model of the whole log, with no contest and no other learner behind it."""

    def learn(problem):
        options = Options(max_states=problem.options.get("max_states", MAX_STATES) or inf)
        with open_shards(problem.log) as shards:
            whole = Part(problem.log, shards, EVERYTHING)
            entry = Entry.of(learner(options), whole)
            entry = Entry.of(entry.learner, whole, entry.structure) if entry and twice else entry
            return entry.model if entry else LAST_OBSERVATION.fit(whole)

    return learn


class Ablation(NamedTuple):
    title: str
    problems: dict[str, Callable[[int], problems.Problem]]
    learn: Callable[[problems.Problem], Any]
    switches: dict[str, tuple[str, Any]]  # a name in langrdp.learning, and what takes its place


TABLES = {
    "merging": Ablation(
        "State merging, alone",
        problems.AUTOMATA,
        alone(lambda options: Cycles(options, AUTOMATON_WORK)),
        {
            "re-clustering": (f"{SEARCH}.Search._reclustered", nothing),
            "redirections": (f"{SEARCH}.redirections", nothing),
            "splits": (f"{SEARCH}.splits", nothing),
            "bits of memory": (f"{SEARCH}.Search._with_a_bit", nothing),
            "annealing": (f"{SEARCH}.Annealer.tables", nothing),
            "the tempered prior": ("automata.posterior.TEMPER", 1.0),
        },
    ),
    "columns": Ablation(
        "Small memories over columns, alone",
        problems.COLUMNS,
        alone(lambda options: Factored(options, STAGE_WORK, STAGE_WORK)),
        {
            "automata of stages": (f"{FOREST}._automata", nothing),
            "marks in the prior": (
                "factored.stages.prior.StagePrior._marks",
                property(lambda prior: np.zeros(len(prior.events))),
            ),
            "registers": (f"{FOREST}._screen", lambda *_: {}),
            "registers in pairs": (f"{FOREST}._pairs", nothing),
            "lowering counters": (f"{FOREST}._smallest", lambda *arguments: arguments[-1]),
            "pruning features": ("factored.trees.growing.DOUBTFUL_SHARE", 0),
        },
    ),
    "hidden": Ablation(
        "Hidden states, alone",
        problems.HIDDEN,
        alone(Hidden, twice=True),
        {
            "many states at once": ("hidden.learner.affordable_size", lambda *_: 0),
            "restarts": ("hidden.learner.RESTARTS", 1),
            "sticky splits": ("hidden.em.STICKINESS", 0.0),
            "finishing EM": ("hidden.learner._finished", lambda fits, *_: fits),
            "rollouts for the grid": ("hidden.learner.rollouts", lambda *_: np.empty(0, np.int32)),
        },
    ),
    "learn": Ablation(
        "Whole searches, within `learn`",
        problems.WHOLE,
        lambda problem: langrdp.learn(problem.log, **problem.options),
        {
            "cycles": ("portfolio.Cycles.search", found_nothing),
            "layers": ("portfolio.Layers.search", found_nothing),
            "small memories": ("portfolio.Factored.search", found_nothing),
            "hidden states": ("portfolio.Hidden.search", found_nothing),
            "merging without noise": ("portfolio.OnTellingColumns.search", found_nothing),
            "sums for choices": ("portfolio.ChoiceSums", idle_learner),
            "sums for outcomes": ("portfolio.OutcomeSums.search", found_nothing),
            "few states": ("portfolio.Small.search", found_nothing),
            "the chooser's automaton": ("portfolio.Strategies", idle_learner),
            "no contradictions": ("portfolio.Deterministic.search", found_nothing),
        },
    ),
}

INTRODUCTION = """# What each search earns

`make ablate` measures this. The first line of a table has everything on, as the mean of {seeds}
seeds. Each later line turns one thing off, and gives the change where it is {shown} or more. A
starred problem is judged by its plan's true return, as a share of the best. Any other is judged by
the log-probability of new episodes, in nats a step. Higher is better in both. `States` is the
change in the geometric mean of the models' sizes, and `time` is that in the time to learn.

The learners back each other up, so each is first run alone, on problems of its own kind. With so
few seeds, a change of a few hundredths in a return can be chance, and so can a third of the time.
A line with no figure earns nothing on these problems.
"""


def rows(ablation: Ablation, seeds: range):
    problem = cache(lambda name, seed: ablation.problems[name](seed))
    usual, known = None, {}

    def figure(name, seed, model):
        """Most lines leave most models as they were, and judging a plan is slow."""
        made = problem(name, seed)
        key = name, seed, str(model.memory), langrdp.score(model, made.log).log_loss
        if key not in known:
            known[key] = made.figure(model)
        return known[key]

    for switch, (target, stand_in) in {"nothing": ("", None), **ablation.switches}.items():
        figures, sizes, seconds = [], [], 0.0
        for name in ablation.problems:
            began = time.process_time()
            with patch(f"langrdp.learning.{target}", stand_in) if target else nullcontext():
                models = [ablation.learn(problem(name, seed)) for seed in seeds]
            seconds += time.process_time() - began
            figures.append(fmean(figure(name, seed, models[seed]) for seed in seeds))
            sizes += [np.log(float(model.n_states)) for model in models]
        cells = [*(f"{figure:.3f}" for figure in figures), "", f"{seconds:.0f} s"]
        if usual:
            changes = np.subtract(figures, usual[0])
            cells = [f"{change:+.3f}" * bool(abs(change) >= SHOWN) for change in changes]
            cells += [
                f"{np.exp(fmean(sizes) - usual[1]) - 1:+.0%}",
                f"{seconds / usual[2] - 1:+.0%}",
            ]
        usual = usual or (figures, fmean(sizes), seconds)
        print(switch, *cells, sep=" | ", flush=True)
        yield [switch, *cells]


def section(ablation: Ablation, seeds: range) -> str:
    header = [
        "without",
        *(name.replace("*", r"\*") for name in ablation.problems),
        "states",
        "time",
    ]
    print(*header, sep=" | ")
    return f"## {ablation.title}\n\n{table(header, rows(ablation, seeds))}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join(TABLES))
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    langrdp.learn(problems.world("tiger", 100, 0).log)  # so that no line's time includes loading
    sections = [
        section(TABLES[name], range(arguments.seeds)) for name in arguments.tables or TABLES
    ]
    if not arguments.tables:
        introduction = INTRODUCTION.format(seeds=arguments.seeds, shown=SHOWN)
        publish("ablation", "\n".join([introduction, *sections]))


if __name__ == "__main__":
    main()
